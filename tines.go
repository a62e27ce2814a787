// Package tines is shared memory for robots that are mostly offline.
//
// A Node keeps observations in a Store and swaps them with whichever nodes its
// Transport can reach, for as long as each contact lasts. Stores converge by set
// union, and each node derives its own beliefs from what it holds.
//
// The package does no I/O, reads no clock and starts no goroutine. The caller
// passes the time to each call and drives the exchange with Node.Poll, so the
// same code runs in the simulator, in the service and on a microcontroller.
package tines

import (
	"github.com/tines/tines/store"
	"github.com/tines/tines/transport"
	"github.com/tines/tines/wire"
)

type (
	// NodeID names a robot. See [wire.NodeID].
	NodeID = wire.NodeID
	// ID names an observation by its content. See [wire.ID].
	ID = wire.ID
	// Tick is a reading of the host's monotonic clock, in milliseconds. It starts
	// near 0 in each run.
	Tick = wire.Tick
	// Observation is a broadcast fact, or mail for one robot. [wire.Observation] has its fields.
	Observation = wire.Observation
	// Signature is the slot of an observation that relays carry unchanged. [wire.Signature] has its fields.
	Signature = wire.Signature

	// Store keeps a node's records. [store.Store] has its methods.
	Store = store.Store
	// Cursor is a place in a node's stream. It stays valid across restarts.
	Cursor = store.Key

	// Transport moves datagrams and says who is in range. [transport.Transport] has its methods.
	Transport = transport.Transport
	// Addr is a transport's handle for a peer.
	Addr = transport.Addr
	// LinkEvent is something that a transport noticed. [transport.Event] has its fields.
	LinkEvent = transport.Event
	// LinkEventKind says what a transport noticed.
	LinkEventKind = transport.EventKind
)

// The kinds of LinkEvent.
const (
	LinkContact = transport.Contact
	LinkLost    = transport.Lost
	LinkFrame   = transport.Frame
)

const (
	// Never is later than every tick.
	Never = wire.Never
	// MaxTopic and MaxPayload are the limits of an observation, in bytes.
	MaxTopic   = wire.MaxTopic
	MaxPayload = wire.MaxPayload
	// Flood is the copy budget that gives mail to every robot met.
	Flood = wire.Flood
)

// NewMemStore returns a store in RAM that grows as needed.
func NewMemStore() *store.Memory { return store.NewMemory() }

// NewFixedStore returns a store in RAM for up to records observations, whose
// encodings total at most bytes. A node on it allocates nothing after NewNode.
func NewFixedStore(records, bytes int) *store.Memory { return store.NewFixed(records, bytes) }
