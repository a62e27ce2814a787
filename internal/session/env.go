package session

import (
	"github.com/tines/tines/internal/custody"
	"github.com/tines/tines/internal/ledger"
	"github.com/tines/tines/transport"
	"github.com/tines/tines/wire"
)

// Env is what all of a node's sessions share. It must not be copied.
type Env struct {
	Ledger *ledger.Ledger
	Now    Tick
	// Peers is the contacts.
	Peers      []*Peer
	Encounters custody.Encounters
	Events     Events
	Traffic    Traffic
	// Counter varies salts and nonces.
	Counter uint32

	// MustAck is a peer that is owed an ack before any more frames are taken, or nil.
	MustAck *Peer

	// Buffer and Cost are for the frame that is being composed.
	Buffer []byte
	Cost   Cost
}

// ReviewMail has every contact look again at the mail that it put off for another's sake.
func (e *Env) ReviewMail() {
	for _, p := range e.Peers {
		p.Mail.Resume()
		p.Wake = 0
	}
}

// Drop counts a frame that could not be used, from a node whose id may be unknown and zero.
func (e *Env) Drop(addr transport.Addr, from *wire.NodeID, reason DropReason, version uint8) {
	e.Traffic.Dropped++
	e.Events.countDrop(&Event{Kind: Dropped, Addr: addr, Peer: *from, Reason: reason, Version: version, Count: 1})
}
