package wire

// Flood is the copy budget that never runs out.
const Flood = 255

// NeverMet is the Offer.MetS of a holder that has not met the recipient.
const NeverMet = ^uint32(0)

// MaxOffer is the length of the longest Offer.
const MaxOffer = 1 + 8 + 10 + 4 + 5

// Offer asks whether the receiver wants a message.
type Offer struct {
	Prefix            uint64
	AgeMS             uint64
	Uncertain, Signed bool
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
	b = append(b, byte(KindOffer)|flag(o.Uncertain, flagA)|flag(o.Signed, flagB)|flag(o.Last, flagC)|flag(o.Toward, flagD))
	b = appendUvarint(appendFixed(b, o.Prefix, 8), o.AgeMS)
	if o.Last {
		b = appendUvarint(appendFixed(b, uint64(o.Recipient), 4), uint64(o.MetS+1))
	}
	return b
}

func (o *Offer) read(r *Reader, flags byte) {
	*o = Offer{
		Uncertain: flags&flagA != 0, Signed: flags&flagB != 0, Last: flags&flagC != 0, Toward: flags&flagD != 0,
		Prefix: r.Fixed(8), AgeMS: r.Uvarint(),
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

func (v *Reply) read(r *Reader, flags byte) {
	*v = Reply{Verdict: Verdict(flags >> 4), Prefix: r.Fixed(8)}
	r.Require(v.Verdict <= NoRoom)
}

// MailOverhead is the length of Mail beside its observation.
const MailOverhead = 2

// Mail is a message and the part of the copy budget that goes with it.
type Mail struct {
	Obs       Observation
	Copies    uint8
	Uncertain bool
}

// Append appends the item.
func (m *Mail) Append(b []byte) []byte {
	return m.Obs.Append(append(b, byte(KindMail)|flag(m.Uncertain, flagA), m.Copies))
}

func (m *Mail) read(r *Reader, flags byte) {
	m.Uncertain, m.Copies = flags&flagA != 0, r.Byte()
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

func (m *Met) read(r *Reader) { m.Recipient = uint32(r.Fixed(4)) }

// RecipientOf returns the 32 bits by which an Offer names a node.
func RecipientOf(id *NodeID) uint32 { return NameOf(id, 0).Source() }
