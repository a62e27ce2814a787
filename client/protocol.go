package client

import (
	"encoding/hex"
	"fmt"
	"strconv"

	"github.com/tines/tines/wire"
)

// The kinds of request. A response has the kind of its request, or KindError.
const (
	KindObserve      = "Observe"
	KindObserveBatch = "ObserveBatch"
	KindBelief       = "Belief"
	KindEvents       = "Events"
	KindStatus       = "Status"
	KindList         = "List"
	KindWatch        = "Watch"
	KindMessage      = "Message"
	KindCancel       = "Cancel"
	KindResolve      = "Resolve"
	KindTakeName     = "TakeName"
	KindError        = "Error"
)

// Request is any request, as docs/socket.md describes it. Each kind reads only
// the fields that concern it.
type Request struct {
	Kind string `json:"kind"`
	Draft
	Observations []Draft `json:"observations,omitzero"`
	// NoSync answers a write before it would survive a power cut.
	NoSync bool `json:"no_sync,omitzero"`
	// Detail asks Belief and Status for more than the original's fields.
	Detail    bool `json:"detail,omitzero"`
	SelfFirst bool `json:"self_first,omitzero"`
	// Subtree matches the topic itself and what lies below it at a slash. Without it
	// the topic is a prefix of bytes, as in the original.
	Subtree bool `json:"subtree,omitzero"`
	Filter
	After Cursor `json:"after,omitzero"`
	// FromNow and Once make Watch start at the end of the stream, or stop there.
	FromNow bool    `json:"from_now,omitzero"`
	Once    bool    `json:"once,omitzero"`
	ID      wire.ID `json:"id,omitzero"`
	Wait    bool    `json:"wait,omitzero"`
	Name    string  `json:"name,omitzero"`
}

// Draft is an observation to be written: a broadcast, or mail if it has a recipient.
type Draft struct {
	Topic   Hex `json:"topic"`
	Payload Hex `json:"payload"`
	// To is the recipient's id. ToName may stand in for it, and takes a name too.
	To         Hex     `json:"to,omitzero"`
	ToName     string  `json:"to_name,omitzero"`
	LifetimeMS *uint64 `json:"lifetime_ms,omitzero"`
	// Copies is the budget of mail: 0 for the service's default, 255 to flood.
	Copies uint8 `json:"copies,omitzero"`
}

// Filter is the part of a Query that applies beside its topic.
type Filter struct {
	// A topic stands for itself and what lies below it at a slash. Exact leaves out what
	// lies below, and Prefix takes every topic that starts with the same bytes.
	Exact  bool      `json:"exact,omitzero"`
	Prefix bool      `json:"-"`
	Select Selection `json:"select,omitzero"`
	// Observer, a name or an id, passes only that robot's facts.
	Observer string `json:"observer,omitzero"`
	// Latest passes only what is still its observer's latest on its topic.
	Latest bool `json:"latest,omitzero"`
}

// Selection is a class of facts.
type Selection string

// The selections.
const (
	// Facts is what an application acts on: Broadcasts and Inbox together.
	Facts      Selection = ""
	Broadcasts Selection = "broadcasts"
	// Inbox is mail for this robot that is live, and neither cancelled nor held back.
	Inbox Selection = "inbox"
	// Mail is all mail in any state: received, sent and carried.
	Mail Selection = "mail"
	// Archive is Broadcasts and Mail together.
	Archive Selection = "archive"
	// Everything adds the service's own facts, whose topics start "$tines/".
	Everything Selection = "everything"
)

// Fact is a stored observation.
type Fact struct {
	ID       wire.ID     `json:"id"`
	Observer wire.NodeID `json:"observer"`
	// Name is the observer's, if it is known and stands for no other robot.
	Name string `json:"name,omitzero"`
	Seq  uint64 `json:"seq"`
	// SeqHex is Seq as 16 hex digits, for readers that round large numbers. It sorts as Seq does.
	SeqHex  string `json:"seq_hex"`
	Topic   Hex    `json:"topic"`
	Payload Hex    `json:"payload"`
	AgeMS   uint64 `json:"age_ms"`
	// Uncertain says that the age leaves out a downtime of unknown length.
	Uncertain bool `json:"uncertain,omitzero"`
	// ObservedAt is Unix time in milliseconds, or 0 if the observer had no trusted clock.
	ObservedAt uint64 `json:"observed_at,omitzero"`
	// Latest says that its observer has no later fact on the topic here.
	Latest bool `json:"latest,omitzero"`
	// Verified says that a signer whom the config lists for the topic signed it.
	Verified   bool         `json:"verified,omitzero"`
	To         *wire.NodeID `json:"to,omitzero"`
	ToName     string       `json:"to_name,omitzero"`
	LifetimeMS uint64       `json:"lifetime_ms,omitzero"`
	State      State        `json:"state,omitzero"`
	// Late marks an order that comes after a later one of its sender on its topic.
	Late   bool   `json:"late,omitzero"`
	Cursor Cursor `json:"cursor"`
}

// State is where a message stands. A broadcast has none.
type State string

// The states of received mail, of mail for others, and of mail sent from here.
const (
	Ready    State = "ready"
	HeldBack State = "held_back"
	Expired  State = "expired"

	Carried State = "carried"

	Waiting     State = "waiting"
	HandedOn    State = "handed_on"
	Delivered   State = "delivered"
	Unconfirmed State = "unconfirmed"
	Cancelling  State = "cancelling"
	Cancelled   State = "cancelled"
	TooLate     State = "too_late"
)

// Events is what has happened since any client last asked.
type Events struct {
	// Events are broadcasts that a peer confirmed.
	Events   []Confirmation `json:"events"`
	Contacts []Contact      `json:"contacts"`
	Drops    []Drop         `json:"drops"`
}

// Confirmation says that a peer stored a broadcast.
type Confirmation struct {
	ID   wire.ID     `json:"id"`
	Peer wire.NodeID `json:"peer"`
}

// Contact says that a peer came into range, or left it.
type Contact struct {
	Peer   wire.NodeID `json:"peer"`
	Joined bool        `json:"joined"`
}

// Drop counts unusable frames. Peer is nil if their sender is unknown.
type Drop struct {
	Peer   *wire.NodeID `json:"peer"`
	Reason string       `json:"reason"`
	Count  uint64       `json:"count"`
}

// Cursor is a place in the stream of facts, valid across restarts and compaction.
// Zero is the beginning, and so is a cursor from another log. It is opaque: a later
// cursor need not be a greater number.
type Cursor uint64

func (c Cursor) String() string { return strconv.FormatUint(uint64(c), 10) }

// MarshalText makes a cursor a JSON string, since many readers round large numbers.
func (c Cursor) MarshalText() ([]byte, error) { return strconv.AppendUint(nil, uint64(c), 10), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (c *Cursor) UnmarshalText(text []byte) error {
	n, err := strconv.ParseUint(string(text), 10, 64)
	if err != nil {
		return fmt.Errorf("%.40q is not a cursor", text)
	}
	*c = Cursor(n)
	return nil
}

// Hex is bytes, written as hex digits.
type Hex []byte

// HexError is text that is not hex, worded as in the original.
type HexError string

func (e HexError) Error() string { return string(e) }

// AppendText implements encoding.TextAppender.
func (h Hex) AppendText(b []byte) ([]byte, error) { return hex.AppendEncode(b, h), nil }

// MarshalText implements encoding.TextMarshaler.
func (h Hex) MarshalText() ([]byte, error) { return h.AppendText(nil) }

// UnmarshalText reads either case. The result is not nil, even if it is empty.
func (h *Hex) UnmarshalText(text []byte) error {
	if len(text)%2 != 0 {
		return HexError(fmt.Sprintf("odd-length hex string: %d", len(text)))
	}
	*h = make(Hex, len(text)/2)
	if _, err := hex.Decode(*h, text); err != nil {
		bad, _ := err.(hex.InvalidByteError) //nolint:errorlint // Decode wraps nothing
		return HexError(fmt.Sprintf("invalid hex char: %02x", byte(bad)))
	}
	return nil
}
