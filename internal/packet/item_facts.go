package packet

import "github.com/tines/tines/wire"

// A Facts item is a list of packed facts, each coded against a base. That is the fact before it,
// unless it has a Link to a better one. A Packer builds the item, and an Unpacker reads it.

// Each packed fact starts with a byte that says how it differs from the one before it.
const (
	factTopic       = 0x07 // so many bytes at the end of the base's topic, or one of:
	factLinkedTopic = 0x04 // a link, whose topic it is
	factEditedTopic = 0x05 // a mask, then the bytes that it marks as changed
	factWholeTopic  = 0x06
	factAnyTopic    = 0x07 // the bytes shared and the bytes added follow
	factNewName     = 0x08
	factJump        = 0x10 // the position is not one less
	factAnchored    = factNewName | factJump
	factNewForm     = 0x20
	factBrief       = 0x40 // the six bits below are a link instead, and nothing else is new
	factSeconds     = 0x80 // the age difference is in seconds

	// extrasMark comes before a fact whose extras are new. No fact starts so.
	extrasMark = factAnchored | factLinkedTopic

	// A fact with none of these follows the one before in its series.
	factOutOfStep = factTopic | factNewName | factJump
)

// The extras byte, and the doubt that follows it, hold until they are next given.
const (
	extraObservedAt = 1 << iota
	extraSignature
	extraUncertain
	extraFullName
)

// A payload's form is formCoded, or else 1 + its length. It too holds until it is next given.
const formCoded = 0

// MaxItem is the length of the longest item, one fact or message, with a stamp.
const MaxItem = StampLen + wire.MaxObservation + maxMailOverhead

// Facts is an item for an Unpacker.
type Facts struct {
	// Checked says that it links to facts which the receiver must already hold.
	Checked bool
	Bytes   []byte
}

// LinkKind says how a fact names its base.
type LinkKind uint8

// The kinds of link. With the last three, the base is a fact that the receiver holds.
const (
	Unlinked LinkKind = iota // the base is the fact before
	Recent                   // an earlier fact of the item, on the same topic
	Near                     // a fact of the same source and topic, by its position
	Far                      // a fact on the same topic, by its id
	Anchor                   // a fact of the same source, by its id, in place of the source's name
)

// MaxBack is how far back a Recent link can reach.
const MaxBack = 32

// A link's number is how far back a Recent one reaches, or else one of these.
const (
	linkFar = 0
	// linkNear is followed by the zigzag form of the distance.
	linkNear = MaxBack + 1
)

// A brief link is 1 less than how far back a Recent one reaches, or from briefNear on, than how far
// above the fact a Near base is.
const briefNear, briefLinks = MaxBack, 64

// Link names a fact's base.
type Link struct {
	// Prefix is that of a held base's id. Only its low half is sent as such, for Far and Anchor.
	// The high half goes into the item's check.
	Prefix uint64
	// Pos is the base's position, for Near and Anchor.
	Pos uint64
	// Back is for Recent, and is 1 for the fact before.
	Back uint8
	Kind LinkKind
}

// Held reports whether the receiver must hold the base already.
func (l *Link) Held() bool { return l.Kind >= Near }

// LinkCheck sums up the held bases of an item. It shows that the receiver has found the very
// facts that the sender meant, and not others at a reused seq.
type LinkCheck uint32

// With returns the check after one more base, whose id has that prefix.
func (c LinkCheck) With(prefix uint64) LinkCheck { return c*0x9e3779b1 + LinkCheck(prefix>>32) }

const (
	checkLen    = 4
	shortPrefix = 4
)

// previous is what a packed fact is coded against. The base's payload is in a delta.Coder.
type previous struct {
	pos, age uint64
	// pace is how much older the last fact was than the one before, if they were in step.
	pace       uint64
	observedAt uint64
	form       int
	topic      [wire.MaxTopic]byte
	topicLen   int
	extras     byte
	doubt      Doubt
	started    bool
	// check is there from the first held link on.
	check   LinkCheck
	checked bool
}

func (p *previous) reset() { *p = previous{form: 1} }

// likelyAge is what a fact's age is coded against.
func (p *previous) likelyAge(first byte) uint64 {
	if first&factOutOfStep == 0 {
		return p.age + p.pace
	}
	return p.age
}

func (p *previous) setAge(first byte, age uint64) {
	p.pace = 0
	if first&factOutOfStep == 0 {
		p.pace = age - p.age
	}
	p.age = age
}
