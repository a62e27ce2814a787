// Package session is the contract between the exchange and the two protocols that it can
// run with a peer, packages fast and classic, and the state that those have in common.
package session

import (
	"github.com/tines/tines/internal/table"
	"github.com/tines/tines/wire"
)

// Slot is a place in one of the ledger's tables.
type Slot = table.Slot

// Tick is the node's time in ms.
type Tick = wire.Tick

// Session is one protocol's side of a contact. It may lower Peer.Wake in any call.
//
// It is not an interface, for the reason given at ledger.Listener.
type Session struct {
	// Start begins afresh, and Stop drops everything that is owed or under way.
	Start, Stop func()

	// Hear takes a well-formed frame of the session's own protocol.
	Hear func(*wire.Frame)
	// Advance runs the timers that are due, and reports whether there may be a frame to send.
	Advance func() bool
	// Compose follows an Advance that reported true. It returns a frame in Env.Buffer and
	// adds to Env.Cost, or returns nil. The frame counts as sent: if it never leaves, it is lost.
	Compose func() []byte
	// NextTimer returns when Advance next has work, if nothing else happens.
	NextTimer func() Tick

	// Added follows a new entry, which came from a peer or else from this node. Removing
	// comes before an entry goes.
	Added    func(entry Slot, from *Peer)
	Removing func(entry Slot)
	// MessageChanged says that a message may be worth sending again.
	MessageChanged func(message Slot)
	// Missing says that the node may lack facts that it has not asked for.
	Missing func()

	Status func() Status
}

// Status is how far a session has got. The root package documents the fields.
type Status struct {
	Classic, InSync bool
	Queued          int
	Facts           uint64
	UnansweredSince Tick
}

// Sizes bounds the tables that a session keeps for its peer.
type Sizes struct {
	// Entries, Sources, Topics and Messages are those of the ledger.
	Entries, Sources, Topics, Messages table.Size
	Queue, Jobs, Control               table.Size
	// Window is the packets in flight, a power of two.
	Window table.Size
}
