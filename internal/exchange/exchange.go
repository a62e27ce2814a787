// Package exchange runs a node's contacts: it keeps the peers in range, takes
// their frames, and chooses the next frame to send.
package exchange

import (
	"errors"

	"github.com/tines/tines/internal/classic"
	"github.com/tines/tines/internal/custody"
	"github.com/tines/tines/internal/ledger"
	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/internal/table"
	"github.com/tines/tines/transport"
	"github.com/tines/tines/wire"
)

// Slot is a place in one of the ledger's tables.
type Slot = table.Slot

// Tick is the node's time in ms.
type Tick = wire.Tick

const (
	// eventsPerPoll keeps a flood of frames from starving the caller.
	eventsPerPoll = 256
	// busyRetry serves hosts whose link has no wake-up call.
	busyRetry = 250
	// A silent peer gives way to a new one after yieldAfter. Unless the link vouches
	// for it, it is dropped after dropAfter.
	yieldAfter = 30_000
	dropAfter  = 150_000
	// fullRetry is how often a full store is tried again.
	fullRetry = 600_000
)

// Config sizes the exchange's tables.
type Config struct {
	Transport         transport.Transport
	Peers, Encounters table.Size
	// Queue, Jobs and Outbox are for each peer.
	Queue, Jobs, Outbox table.Size
	// Window is the packets in flight to a peer: a power of two, at most 64.
	Window           int
	Events, MaxFrame int
}

// Exchange is all of a node's contacts. It must not be copied.
type Exchange struct {
	Events  Events
	Traffic Traffic

	cfg        Config
	ledger     *ledger.Ledger
	peers      []*peer // in range
	idle       []*peer // ready for use
	encounters custody.Encounters
	turn       int
	now        Tick
	// moreEvents says that the last Poll left some waiting.
	moreEvents bool
	// hearing is the peer whose frame is being taken.
	hearing *peer
	// wasFull is the fullness that peers were last told, and fullSince when.
	wasFull   bool
	fullSince Tick
	counter   uint32 // for salts and nonces

	// Working space, shared by all peers.
	in           wire.Frame
	header       packet.Header
	item         packet.Item
	unpacker     packet.Unpacker
	packer       packet.Packer
	draft        draft
	buffer       []byte
	scratch      [packet.MaxRunsBytes]byte
	asking       [packet.MaxAsks]packet.Ask
	summary      summary
	differ       differ
	sharedStream *streamBuffer
}

// New returns an exchange, and makes it the ledger's listener.
func New(cfg Config, l *ledger.Ledger) *Exchange {
	x := &Exchange{
		cfg: cfg, ledger: l, Events: newEvents(cfg.Events, cfg.Peers.Fixed), encounters: custody.NewEncounters(cfg.Encounters),
		peers: make([]*peer, 0, cfg.Peers.Reserve()), idle: make([]*peer, 0, cfg.Peers.Reserve()),
		buffer: make([]byte, cfg.MaxFrame+packet.StampLen), summary: summary{bits: make([]byte, classic.FilterLen(cfg.MaxFrame))},
		counter: uint32(wire.Mix(l.FirstSeq ^ uint64(packet.NameOf(&l.ID, 0)))),
	}
	if cfg.Peers.Fixed {
		x.sharedStream = new(streamBuffer)
	}
	for range cfg.Peers.Reserve() {
		x.idle = append(x.idle, newPeer(x))
	}
	l.Listener = ledger.Listener{Added: x.Added, Removing: x.Removing, LetterChanged: x.LetterChanged, OutcomeChanged: x.OutcomeChanged, Missing: x.Missing}
	return x
}

// SetTime tells the exchange the time, before the ledger is changed.
func (x *Exchange) SetTime(now Tick) { x.now = now }

// Poll takes the waiting events, then sends at most one frame.
func (x *Exchange) Poll() {
	if x.cfg.Transport == nil {
		return
	}
	for range eventsPerPoll {
		var event transport.Event
		event, x.moreEvents = x.cfg.Transport.Poll()
		if !x.moreEvents {
			break
		}
		x.take(event)
	}
	x.noticeRoom()
	for i := len(x.peers) - 1; i >= 0; i-- {
		if p := x.peers[i]; !p.vouched && x.now > p.lastHeard+dropAfter {
			x.remove(p)
		}
	}
	for range x.peers {
		x.turn = (x.turn + 1) % len(x.peers)
		if p := x.peers[x.turn]; (p.busy || p.wake <= x.now) && x.send(p) {
			return
		}
	}
}

// NextPoll returns when Poll next has work of its own.
func (x *Exchange) NextPoll() Tick {
	next := wire.Never
	for _, p := range x.peers {
		next = min(next, p.wake)
		if !p.vouched {
			next = min(next, p.lastHeard+dropAfter+1)
		}
	}
	if x.moreEvents || x.wasFull != x.ledger.Full() && len(x.peers) > 0 {
		return 0
	}
	return next
}

// send gives a peer its turn, and reports whether a frame went.
func (x *Exchange) send(p *peer) bool {
	x.draft.reset()
	frame := p.compose()
	p.busy = false
	if frame == nil {
		p.wake = max(p.nextTimer(), x.now+1)
		if x.draft.streamEnded {
			p.wake = 0
		}
		return false
	}
	// A debit must be on disk before the copies leave. One sync covers the frame.
	if x.draft.mailBytes > 0 && !x.ledger.SyncMail(x.now) {
		p.withholdMail()
		return false
	}
	err := x.cfg.Transport.Send(p.addr, frame)
	if e, _ := errors.AsType[transport.Error](err); err != nil && e != transport.ErrTooLarge {
		p.rollBack()
		p.busy, p.wake = true, x.now+busyRetry
		return false
	}
	p.commit()
	if err != nil {
		p.shrink(len(frame))
	} else {
		x.Traffic.count(&x.draft, len(frame))
	}
	p.wake = 0
	return true
}

// noticeRoom tells the peers when the store has filled up, or has room again.
func (x *Exchange) noticeRoom() {
	if x.wasFull && x.now > x.fullSince+fullRetry {
		x.ledger.RetryFull()
	}
	if full := x.ledger.Full(); full != x.wasFull {
		x.wasFull, x.fullSince = full, x.now
		for _, p := range x.peers {
			p.wake = 0
			if !full {
				p.retryRound()
			}
		}
	}
}

func (x *Exchange) take(event transport.Event) {
	p := x.find(event.Addr)
	switch event.Kind {
	case transport.Contact:
		if p != nil {
			x.remove(p)
		}
		if p = x.add(event.Addr); p != nil {
			p.vouched = true
		}
	case transport.Lost:
		if p != nil {
			x.remove(p)
		}
	case transport.Frame:
		x.takeFrame(p, event)
	}
}

func (x *Exchange) takeFrame(p *peer, event transport.Event) {
	f := &x.in
	err := f.Parse(event.Frame)
	r := wire.NewReader(f.Packet)
	if err == nil && f.Tag == wire.TagPacket {
		x.header.Read(&r)
		if x.ledger.Classic || !r.OK() || !packet.ValidItems(r.Rest(), &x.item, &x.unpacker) {
			err = wire.ErrMalformed
		}
	}
	switch cause, _ := errors.AsType[wire.Error](err); {
	case cause == wire.ErrVersion:
		x.drop(event.Addr, VersionMismatch, event.Frame[0])
		return
	case err != nil:
		x.drop(event.Addr, Malformed, 0)
		return
	case f.From.Is(&x.ledger.ID):
		x.drop(event.Addr, OwnID, 0)
		return
	case p != nil && p.known && !p.id.Is(&f.From):
		x.drop(event.Addr, IdentityChanged, 0)
		return
	case p == nil:
		if p = x.add(event.Addr); p == nil {
			return
		}
	}
	x.Traffic.FramesReceived++
	p.lastHeard, p.wake = x.now, 0
	if !p.known {
		x.identify(p, &f.From)
	}
	x.hearing = p
	if f.Tag == wire.TagPacket {
		p.hearPacket(&x.header, r.Rest())
	} else {
		p.hearClassic(f)
	}
	x.hearing = nil
}

func (x *Exchange) drop(addr transport.Addr, reason DropReason, version uint8) {
	x.Traffic.Dropped++
	dropped := Event{Kind: Dropped, Addr: addr, Reason: reason, Version: version, Count: 1}
	if p := x.find(addr); p != nil && p.known {
		dropped.Peer = p.id
	}
	x.Events.drop(&dropped)
}
