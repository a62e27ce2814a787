package packet

import (
	"encoding/binary"

	"github.com/tines/tines/wire"
)

// NeverMet is the Offer.MetS of a holder that has not met the recipient.
const NeverMet = ^uint32(0)

// MaxOffer is the length of the longest Offer.
const MaxOffer = 1 + 8 + 10 + maxDoubtLen + 4 + 5

// Offer asks whether the receiver wants a message.
type Offer struct {
	Prefix uint64
	AgeMS  uint64
	Doubt  Doubt
	Signed bool
	// Last offers the last copy, which only a better carrier should take. It
	// comes with the recipient, and the seconds since the sender met it.
	Last      bool
	Recipient uint32
	MetS      uint32
	// Toward says that the sender hears of the recipient through the receiver.
	Toward bool
}

// Append appends the item.
func (o Offer) Append(b []byte) []byte {
	b = append(b, byte(KindOffer)|flag(o.Doubt != 0, flagA)|flag(o.Signed, flagB)|flag(o.Last, flagC)|flag(o.Toward, flagD))
	b = o.Doubt.append(binary.AppendUvarint(appendFixed(b, o.Prefix, 8), o.AgeMS))
	if o.Last {
		b = binary.AppendUvarint(appendFixed(b, uint64(o.Recipient), 4), uint64(o.MetS+1))
	}
	return b
}

func (o *Offer) read(r *wire.Reader, flags byte) {
	*o = Offer{
		Signed: flags&flagB != 0, Last: flags&flagC != 0, Toward: flags&flagD != 0,
		Prefix: r.Fixed(8), AgeMS: r.Uvarint(), Doubt: readDoubt(r, flags&flagA != 0),
	}
	if o.Last {
		o.Recipient, o.MetS = uint32(r.Fixed(4)), r.Uvarint32()-1
	}
}

// Verdict is the answer to an Offer or to Mail.
type Verdict uint8

// The verdicts. Only Took lets a holder give up its last copy.
const (
	Want   Verdict = iota // send it
	Took                  // stored from you, and synced
	Have                  // held already, or finished
	Pass                  // not wanted
	NoRoom                // ask again later
	Early                 // the order that it follows has not come
)

// Reply gives the verdict on one message.
type Reply struct {
	Prefix  uint64
	Verdict Verdict
}

// Append appends the item.
func (v Reply) Append(b []byte) []byte {
	return appendFixed(append(b, byte(KindReply)|byte(v.Verdict)<<4), v.Prefix, 8)
}

func (v *Reply) read(r *wire.Reader, flags byte) {
	*v = Reply{Verdict: Verdict(flags >> 4), Prefix: r.Fixed(8)}
	r.Require(v.Verdict <= Early)
}

// maxMailOverhead is the most that Mail spends beside its observation.
const maxMailOverhead = 2 + maxDoubtLen + 8

// Mail is a message and the part of the copy budget that goes with it.
type Mail struct {
	Obs    wire.Observation
	Copies uint8
	Doubt  Doubt
	// After, if not 0, is the prefix of an earlier order that is on its way too, and
	// must be taken first.
	After uint64
}

// Len returns the number of bytes that Append adds.
func (m *Mail) Len() int {
	n := 2 + m.Obs.Len()
	if m.Doubt != 0 {
		n += wire.UvarintLen(uint64(m.Doubt % Unbounded))
	}
	if m.After != 0 {
		n += 8
	}
	return n
}

// Append appends the item.
func (m *Mail) Append(b []byte) []byte {
	b = m.Doubt.append(append(b, byte(KindMail)|flag(m.Doubt != 0, flagA)|flag(m.After != 0, flagB), m.Copies))
	if m.After != 0 {
		b = appendFixed(b, m.After, 8)
	}
	return m.Obs.Append(b)
}

func (m *Mail) read(r *wire.Reader, flags byte) {
	m.Copies, m.Doubt, m.After = r.Byte(), readDoubt(r, flags&flagA != 0), 0
	if flags&flagB != 0 {
		m.After = r.Fixed(8)
	}
	m.Obs.Read(r)
	r.Require(m.Obs.Addressed)
}

// Met says that the sender has just met a node, so it may now want a last copy
// that it passed over.
type Met struct{ Recipient uint32 }

// Append appends the item.
func (m Met) Append(b []byte) []byte {
	return appendFixed(append(b, byte(KindMet)), uint64(m.Recipient), 4)
}

func (m *Met) read(r *wire.Reader) { m.Recipient = uint32(r.Fixed(4)) }

// RecipientOf returns the 32 bits by which an Offer names a node.
func RecipientOf(id *wire.NodeID) uint32 { return NameOf(id, 0).Source() }
