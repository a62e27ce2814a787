// Package store is the contract between a node and whatever keeps its records,
// and a store that keeps them in memory.
//
// A store is dumb: it keeps, returns, marks, deletes, scans and syncs. Ordering,
// beliefs, mail and trimming live in the node, so any store gets every feature.
// Package storetest checks an implementation.
package store

import "github.com/tines/tines/wire"

// Key names a record. Keys are above zero and rise in the order of Put. One that
// was handed out is never handed out again, even after a power cut that lost its
// record, because applications keep keys as cursors.
type Key uint64

// Marks is the part of a record that changes. A store interprets only At.
type Marks struct {
	// At is the tick at which the observation was AgeMS old. Ticks restart at 0
	// with each run, so a store that outlives a run subtracts from At the time
	// that it knows has passed since that run's tick 0.
	At     int64
	Era    uint32
	Flags  uint16
	Copies uint8
}

// FlagNote marks a record that is no observation. The node keeps notes whose topic is one
// byte long, and leaves any other to its host.
const FlagNote = 1

// IsNote reports whether FlagNote is set.
func (m Marks) IsNote() bool { return m.Flags&FlagNote != 0 }

// Record is an observation and the node's marks on it.
type Record struct {
	Obs   wire.Observation
	Marks Marks
}

// Store keeps one node's records. The node calls it from one goroutine.
type Store interface {
	// Put keeps a copy of r, or returns ErrFull. It does not look for duplicates.
	Put(r *Record) (Key, error)
	// Get sets r, or returns ErrNotFound. The slices in r are read-only, and
	// valid until the next call on the store.
	Get(key Key, r *Record) error
	// Mark replaces a record's marks, or returns ErrNotFound.
	Mark(key Key, m Marks) error
	// Delete removes a record, or returns ErrNotFound.
	Delete(key Key) error
	// Next returns the least key above after, which need not be in the store.
	Next(after Key) (Key, bool)
	// Sync returns once every earlier change would survive a power cut.
	Sync(now wire.Tick) error
	// Cap returns the most records that the store can hold, or 0 for no bound.
	// A node sizes its tables from it, and then never allocates.
	Cap() int
}

// MarkReader is a Store that can give a record's marks more cheaply than Get.
// It spares the node one of two passes over the records at start.
type MarkReader interface {
	// Marks returns the marks of a record that is held.
	Marks(key Key) Marks
}

// Error is a constant error, which costs a microcontroller no heap.
type Error uint8

// The errors that a Store shares with the node. They may be wrapped.
const (
	ErrFull Error = iota + 1
	ErrNotFound
	// ErrDamaged says that a record will never be read again, so the node should get
	// it afresh from a peer. After any other error of Get, the node tries again.
	ErrDamaged
	// ErrRationed says that the room that is left is kept for other records.
	ErrRationed
)

func (e Error) Error() string {
	switch e {
	case ErrFull:
		return "store is full"
	case ErrDamaged:
		return "a record is damaged"
	case ErrRationed:
		return "the last of the room is kept for other records"
	}
	return "no such record"
}
