package tines

import "github.com/tines/tines/internal/session"

// Event is something that happened in the exchange. Losing one loses no data.
type Event struct {
	Kind EventKind
	// Peer and Addr say who it is about, and ID which observation.
	Peer NodeID
	Addr Addr
	ID   ID

	// Count is the number of frames Dropped, and Reason why. For a VersionMismatch,
	// Version is their first byte.
	Count   uint64
	Reason  DropReason
	Version uint8
	// Overflow marks the count of drops from more addresses than can be listed.
	Overflow bool
}

// EventKind says what an Event is about.
type EventKind uint8

const (
	// Delivered says that Peer has stored the broadcast ID that this node sent it.
	Delivered = EventKind(session.Delivered)
	// Dropped counts the frames from Addr that could not be used.
	Dropped = EventKind(session.Dropped)
	// Joined and Left say that a contact with Peer began or ended.
	Joined = EventKind(session.Joined)
	Left   = EventKind(session.Left)
	// MailChanged says that the state of this node's mail ID has changed.
	MailChanged = EventKind(session.MailChanged)
)

// DropReason says why frames were dropped.
type DropReason uint8

const (
	// Malformed frames do not decode.
	Malformed = DropReason(session.Malformed)
	// VersionMismatch frames are not wire v1.
	VersionMismatch = DropReason(session.VersionMismatch)
	// IdentityChanged frames name another sender than the contact's first did.
	IdentityChanged = DropReason(session.IdentityChanged)
	// OwnID frames come from a node with this node's id.
	OwnID = DropReason(session.OwnID)
	// Untrusted observations failed Config.Trust.
	Untrusted = DropReason(session.Untrusted)
	// TooOld and TooNew frames come from a release of tines that shares no version of
	// the packet format with this one.
	TooOld = DropReason(session.TooOld)
	TooNew = DropReason(session.TooNew)
)

func (r DropReason) String() string {
	return [...]string{"", "Malformed", "VersionMismatch", "IdentityChanged", "OwnID", "Untrusted", "TooOld", "TooNew"}[min(r, TooNew)]
}

// NextEvent takes the oldest event. The counts of dropped frames come last.
func (n *Node) NextEvent() (Event, bool) {
	e, ok := n.exchange.NextEvent()
	return Event{
		Kind: EventKind(e.Kind), Peer: e.Peer, Addr: e.Addr, ID: e.ID,
		Count: e.Count, Reason: DropReason(e.Reason), Version: e.Version, Overflow: e.Overflow,
	}, ok
}
