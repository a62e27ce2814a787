package exchange

import (
	"github.com/tines/tines/internal/classic"
	"github.com/tines/tines/internal/custody"
	"github.com/tines/tines/internal/index"
	"github.com/tines/tines/internal/reconcile"
	"github.com/tines/tines/internal/table"
	"github.com/tines/tines/transport"
	"github.com/tines/tines/wire"
)

type mode uint8

const (
	modeOpening mode = iota // sending Hello, with nothing heard yet
	modeFast
	modeClassic
)

// peer is one contact.
type peer struct {
	x *Exchange
	contact
	session

	flight  flight
	queue   queue
	agenda  reconcile.Agenda
	desk    custody.Desk
	outbox  outbox
	stream  stream
	partial classic.Partial
	// knows is the sources whose short name the peer can resolve.
	knows   table.Set
	classic classicState
}

// contact is what lasts from Contact to Lost.
type contact struct {
	addr    transport.Addr
	id      wire.NodeID
	known   bool
	vouched bool // the link reported the contact, and so will report its end
	profile transport.Profile
	mtu     int
	mode    mode
	nonce   uint16
	// hellos counts those sent to a peer that may be classic.
	hellos    uint8
	lastHeard Tick
	// wake is when compose should next be tried, unless the link was busy.
	wake Tick
	busy bool
}

func newPeer(x *Exchange) *peer {
	l := x.ledger
	p := &peer{
		x: x, flight: flight{packets: make([]cargo, x.cfg.Window)},
		queue: newQueue(l.Index, l.Sizes, x.cfg.Queue), desk: custody.NewDesk(l, &x.encounters, x.Expecting, &x.Traffic.Transfers),
		outbox: outbox{items: make([]smallItem, 0, x.cfg.Outbox.Reserve()), limit: x.cfg.Outbox.Max},
		knows:  table.NewSet(l.Sizes.Sources), classic: newClassicState(l.Sizes.Entries, x.cfg.Queue),
	}
	if p.stream.buffer = x.sharedStream; !x.cfg.Peers.Fixed {
		p.stream.buffer = new(streamBuffer)
	}
	p.agenda = reconcile.NewAgenda(l.Index, reconcile.Peer{
		Offer: p.Offer, Knows: p.Knows, Claim: p.Claim, ClaimAll: p.ClaimAll, HasRoom: p.HasRoom,
	}, x.cfg.Jobs)
	return p
}

func (p *peer) open(addr transport.Addr) {
	x := p.x
	x.counter++
	p.contact = contact{
		addr: addr, mtu: min(x.cfg.Transport.MTU(addr), x.cfg.MaxFrame), lastHeard: x.now,
		nonce: uint16(wire.Mix(uint64(x.counter)<<32 ^ uint64(x.now))),
	}
	if profiler, ok := x.cfg.Transport.(transport.Profiler); ok {
		p.profile = profiler.Profile(addr)
	}
	p.flight.next = p.nonce
	if x.ledger.Classic || p.mtu < minPacketMTU {
		p.restart(modeClassic)
	} else {
		p.restart(modeOpening)
	}
}

// shrink follows a frame that the link found too large. What was cut to fit the
// old MTU is of no use, so the exchange starts afresh.
func (p *peer) shrink(refused int) {
	if p.mtu = p.x.cfg.Transport.MTU(p.addr); p.mtu >= refused {
		p.mtu = refused * 3 / 4
	}
	if p.nonce, p.hellos = p.nonce+1, 0; p.mode == modeClassic || p.mtu < minPacketMTU {
		p.restart(modeClassic)
	} else {
		p.restart(modeOpening)
	}
}

// forget drops everything that is owed or under way.
func (p *peer) forget() {
	p.queue.reset()
	p.agenda.Reset()
	p.desk.Close()
	p.knows.Clear()
	p.classic.reset()
	p.partial.Reset()
	p.outbox.items, p.stream.unsent, p.stream.unacked = p.outbox.items[:0], 0, 0
}

// restart begins the exchange afresh, within a contact.
func (p *peer) restart(m mode) {
	p.forget()
	p.flight.reset(p.flight.next, p.profile.Rate, p.mtu)
	p.session = session{} // a filled-in literal this large would go on TinyGo's heap
	p.mode, p.helloDue, p.roundAt, p.mailAt = m, true, wire.Never, wire.Never
}

func (p *peer) compose() []byte {
	if p.mode == modeOpening && p.hellos >= maxHellos && !p.profile.NoClassic && p.x.now >= p.flight.deadline() {
		p.restart(modeClassic)
	}
	p.retryMail()
	if p.mode == modeClassic {
		return p.composeClassic()
	}
	return p.composePacket()
}

// commit and rollBack follow a compose that returned a frame.
func (p *peer) commit() {
	if p.x.draft.letterCount > 0 {
		p.armMail()
	}
	if p.mode == modeClassic {
		p.commitClassic()
	} else {
		p.commitPacket()
	}
}

func (p *peer) rollBack() {
	d := &p.x.draft
	for _, s := range d.letters[:d.letterCount] {
		p.desk.Unsend(s)
	}
	if p.mode != modeClassic {
		p.settle(&d.cargo, p.flight.mark(p.flight.next), false, false)
	}
}

// nextTimer returns when there may be something to send, if nothing else happens.
func (p *peer) nextTimer() Tick {
	if p.mode == modeClassic {
		return min(p.mailAt, p.classic.summaryAt, p.classic.resendAt)
	}
	return min(p.mailAt, p.nextPacketTimer())
}

// passes reports whether the link carries an observation.
func (p *peer) passes(o *wire.Observation) bool {
	filter := &p.profile.Filter
	return (filter.MaxPayload == 0 || len(o.Payload) <= filter.MaxPayload) && p.passesTopic(o.Topic)
}

func (p *peer) passesTopic(topic []byte) bool {
	for _, prefix := range p.profile.Filter.Prefixes {
		if index.HasPrefix(topic, prefix) {
			return true
		}
	}
	return len(p.profile.Filter.Prefixes) == 0
}

// carries reports whether the link may carry a broadcast, as far as the index can tell.
func (p *peer) carries(e *index.Entry) bool {
	return (e.Latest || !p.profile.Filter.LatestOnly) &&
		(len(p.profile.Filter.Prefixes) == 0 || p.passesTopic(p.x.ledger.Topic(e.Topic).Name))
}

// PeerInfo describes a contact.
type PeerInfo struct {
	// ID counts only once Known, which is from the peer's first frame.
	ID    wire.NodeID
	Known bool
	Addr  transport.Addr
	// Classic says that the peer speaks only wire v1.
	Classic bool
	// InSync says that neither side has anything left to send.
	InSync bool
	// Queued is the facts owed to the peer, and Facts those it last said it holds.
	Queued    int
	Facts     uint64
	LastHeard Tick
}

// AppendPeers appends the contacts.
func (x *Exchange) AppendPeers(dst []PeerInfo) []PeerInfo {
	for _, p := range x.peers {
		info := PeerInfo{
			ID: p.id, Known: p.known, Addr: p.addr, Classic: p.mode == modeClassic, LastHeard: p.lastHeard,
			Queued: p.queue.pending.Len(), Facts: uint64(p.theirs.Count),
			InSync: p.mode == modeFast && p.begun && p.idle() && !p.theirsFull && !x.wasFull && p.roundAt == wire.Never,
		}
		if info.Classic {
			info.Queued = len(p.classic.queue) - p.classic.sent
			info.InSync = p.classic.summarised && info.Queued == 0
		}
		dst = append(dst, info)
	}
	return dst
}

// draft is the frame that has been composed and not yet sent.
type draft struct {
	cargo
	header      wire.Packet
	letters     [16]Slot
	letterCount int
	// The bytes of items, by purpose.
	findBytes, factBytes, mailBytes int
	transit, told, history, probe   bool
	// crowded says that something did not fit. If an ack is all that is in its way,
	// the ack goes alone.
	crowded bool
	// streamEnded says that a stream was given up, so something else may go now.
	streamEnded bool
	classic     classicDraft
}

func (d *draft) reset() { *d = draft{} }

func (t *Traffic) count(d *draft, size int) {
	t.FramesSent++
	t.FindBytes += uint64(d.findBytes)
	t.FactBytes += uint64(d.factBytes)
	t.MailBytes += uint64(d.mailBytes)
	rest := uint64(size - d.findBytes - d.factBytes - d.mailBytes)
	switch most := max(d.findBytes, d.factBytes, d.mailBytes); most {
	case 0:
		t.OtherBytes += rest
	case d.findBytes:
		t.FindBytes += rest
	case d.factBytes:
		t.FactBytes += rest
	default:
		t.MailBytes += rest
	}
}
