package exchange

import (
	"github.com/tines/tines/internal/classic"
	"github.com/tines/tines/internal/custody"
	"github.com/tines/tines/internal/packet"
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
	vouched bool // the link will report the end of the contact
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
	p.stream.buffer = x.sharedStream
	if !x.cfg.Peers.Fixed {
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
	// Silence is no sign of absence there, even if the link's first word was a frame.
	p.vouched = p.profile.Quiet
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
	p.mtu = p.x.cfg.Transport.MTU(p.addr)
	if p.mtu >= refused {
		p.mtu = refused * 3 / 4
	}
	p.nonce, p.hellos = p.nonce+1, 0
	if p.mode == modeClassic || p.mtu < minPacketMTU {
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
	// A stream that has stood for hours has a stamp that would soon read as recent.
	if p.mode == modeFast && p.stream.active() && p.x.now > p.stream.form.at+packet.StampWrap/4 {
		p.nonce, p.hellos = p.nonce+1, 0
		p.restart(modeOpening)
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
