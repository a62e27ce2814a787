package tines

import (
	"github.com/tines/tines/internal/exchange"
	"github.com/tines/tines/internal/ledger"
)

type (
	// Event is something that happened in the exchange. Losing one loses no data.
	Event = exchange.Event
	// EventKind says what an Event is about.
	EventKind = exchange.EventKind
	// DropReason says why frames were dropped.
	DropReason = exchange.DropReason
	// Peer describes a contact.
	Peer = exchange.PeerInfo
)

const (
	// Delivered says that Peer has stored the broadcast ID that this node sent it.
	Delivered = exchange.Delivered
	// Dropped counts the frames from Addr that could not be used.
	Dropped = exchange.Dropped
	// Joined and Left say that a contact with Peer began or ended.
	Joined = exchange.Joined
	Left   = exchange.Left
	// MailChanged says that the state of this node's mail ID has changed.
	MailChanged = exchange.MailChanged
)

const (
	// Malformed frames do not decode.
	Malformed = exchange.Malformed
	// VersionMismatch frames are not wire v1, or are packets of the first release.
	VersionMismatch = exchange.VersionMismatch
	// IdentityChanged frames name another sender than the contact's first did.
	IdentityChanged = exchange.IdentityChanged
	// OwnID frames come from a node with this node's id.
	OwnID = exchange.OwnID
	// Untrusted observations failed Config.Trust.
	Untrusted = exchange.Untrusted
)

// NextEvent takes the oldest event. The counts of dropped frames come last.
func (n *Node) NextEvent() (Event, bool) { return n.exchange.Events.Next() }

// AppendPeers appends the contacts.
func (n *Node) AppendPeers(dst []Peer) []Peer { return n.exchange.AppendPeers(dst) }

// Stats is what a node has done since NewNode.
type Stats struct {
	// Stored and Duplicates count observations from peers; Refused and Trimmed, all.
	// Damaged counts the records given up, and Forks the times that the node found its
	// store to be a copy, and moved to a new incarnation.
	ledger.Counts
	// The bytes sent are split by purpose, and a frame's header goes to its main one.
	// OtherBytes is acks and probes. The transfers count mail that was sent.
	exchange.Traffic
}

// Stats returns the node's counters.
func (n *Node) Stats() Stats { return Stats{n.ledger.Counts, n.exchange.Traffic} }
