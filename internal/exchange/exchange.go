// Package exchange runs a node's contacts. It keeps the peers in range, gives each frame to
// the right session, and gives the sessions turns on the link. What is said to a peer is up
// to its session: see packages fast and classic.
//
// # States
//
// A contact lasts from the link's Contact, or a first frame, to its Lost, or a long silence.
// One session runs in it at a time, and negotiate.go has the moves:
//
//	fast, opening      -> fast, established  on a packet
//	fast, opening      -> classic            on a wire v1 frame, or after three unanswered Hellos
//	fast, established  -> classic            on a classic node's summary
//	classic            -> fast, opening      on a packet, or a summary from a node that speaks them
//
// Whichever runs, the contact is in one of the states of send.go: asleep until a timer or an
// event, waiting for the link, or holding a frame that the link refused.
//
// # Invariants
//
//   - A frame that is malformed, or from the wrong sender, changes nothing.
//   - Poll sends at most one frame, and the contacts take turns.
//   - A frame is composed only when the link is ready, and is never taken back. If the link
//     refuses it all the same, it is held and offered again. After 10 s it counts as lost.
//   - Nothing that a frame says of mail can be undone by a power cut.
//   - With fixed tables, nothing is allocated after New.
package exchange

import (
	"github.com/tines/tines/internal/custody"
	"github.com/tines/tines/internal/fast"
	"github.com/tines/tines/internal/fragment"
	"github.com/tines/tines/internal/ledger"
	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/internal/session"
	"github.com/tines/tines/internal/table"
	"github.com/tines/tines/transport"
	"github.com/tines/tines/wire"
)

type (
	// Slot is a place in one of the ledger's tables.
	Slot = session.Slot
	// Tick is the node's time in ms.
	Tick = session.Tick
)

const (
	// eventsPerPoll keeps a flood of frames from starving the caller.
	eventsPerPoll = 256
	// fullRetry is how often a full store is tried again, in ms.
	fullRetry = 600_000
)

// Config describes an exchange.
type Config struct {
	Transport         transport.Transport
	Peers, Encounters table.Size
	Sizes             session.Sizes
	Events, MaxFrame  int
	// NewClassic makes a classic session. If it is nil, the node speaks only packets.
	NewClassic func(*session.Peer) *session.Session
	// ClassicOnly has it speak none.
	ClassicOnly bool
}

// Exchange is all of a node's contacts. It must not be copied.
type Exchange struct {
	env    session.Env
	cfg    Config
	ledger *ledger.Ledger
	fast   *fast.Group
	// contacts is those in range, in the order of env.Peers, and spare those ready for use.
	contacts, spare []*contact
	// sharedBuffer is every contact's CutBuffer, where RAM is fixed.
	sharedBuffer *fragment.Buffer

	turn int
	// moreEvents says that the last Poll left some waiting.
	moreEvents bool
	// in is the frame being taken, and hearing its sender.
	in      wire.Frame
	hearing *session.Peer
	// wasFull is the fullness that peers were last told, and fullSince when.
	wasFull   bool
	fullSince Tick
}

// New returns an exchange, and makes it the ledger's listener.
func New(cfg Config, l *ledger.Ledger) *Exchange {
	x, reserve := new(Exchange), cfg.Peers.Reserve()
	x.cfg, x.ledger, x.fast = cfg, l, fast.NewGroup(cfg.Sizes)
	x.env = session.Env{
		Ledger: l, Peers: make([]*session.Peer, 0, reserve), Encounters: custody.NewEncounters(cfg.Encounters),
		Events: session.NewEvents(cfg.Events, cfg.Peers.Fixed), Buffer: make([]byte, cfg.MaxFrame+packet.StampLen),
		Counter: uint32(wire.Mix(l.NextSeq() ^ uint64(packet.NameOf(&l.ID, 0)))),
	}
	if cfg.Peers.Fixed {
		x.sharedBuffer = new(fragment.Buffer)
	}
	x.contacts, x.spare = make([]*contact, 0, reserve), make([]*contact, 0, reserve)
	for range reserve {
		x.spare = append(x.spare, x.newContact())
	}
	l.Listener = ledger.Listener{
		Added: x.added, Removing: x.removing, MessageChanged: x.messageChanged, OutcomeChanged: x.outcomeChanged, Missing: x.missing,
	}
	return x
}

// SetTime tells the exchange the time, before the ledger is changed.
func (x *Exchange) SetTime(now Tick) { x.env.Now = now }

// NextEvent takes the oldest event.
func (x *Exchange) NextEvent() (session.Event, bool) { return x.env.Events.Next() }

// Traffic returns the counters.
func (x *Exchange) Traffic() *session.Traffic { return &x.env.Traffic }

// Poll takes the waiting events, then sends at most one frame.
func (x *Exchange) Poll() {
	if x.cfg.Transport == nil {
		return
	}
	for i := 0; i < eventsPerPoll && x.env.MustAck == nil; i++ {
		var event transport.Event
		event, x.moreEvents = x.cfg.Transport.Poll()
		if !x.moreEvents {
			break
		}
		x.take(event)
	}
	x.noticeRoom()
	x.dropSilent()
	for range x.contacts {
		x.turn = (x.turn + 1) % len(x.contacts)
		if x.serve(x.contacts[x.turn]) {
			return
		}
	}
}

// NextPoll returns when Poll next has work of its own.
func (x *Exchange) NextPoll() Tick {
	if x.moreEvents || x.wasFull != x.ledger.Full() && len(x.contacts) > 0 {
		return 0
	}
	next := wire.Never
	for _, c := range x.contacts {
		next = min(next, c.Wake, c.dropAt())
	}
	return next
}

// noticeRoom tells the peers when the store has filled up, or has room again.
func (x *Exchange) noticeRoom() {
	if x.wasFull && x.env.Now > x.fullSince+fullRetry {
		x.ledger.RetryFull()
	}
	if x.wasFull == x.ledger.Full() {
		return
	}
	x.wasFull, x.fullSince = x.ledger.Full(), x.env.Now
	for _, c := range x.contacts {
		c.Wake = 0
	}
	if !x.wasFull {
		x.missing()
	}
}
