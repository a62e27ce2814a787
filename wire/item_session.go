package wire

// Hello opens a contact. A nonce that differs from the last one says that the
// sender has forgotten the exchange so far.
type Hello struct {
	Nonce uint16
	// Unanswered says that the sender has had no Hello from the receiver.
	Unanswered bool
	// Afresh says that it has forgotten the exchange on hearing a new nonce.
	Afresh bool
}

// Append appends the item.
func (h Hello) Append(b []byte) []byte {
	return appendFixed(append(b, byte(KindHello)|flag(h.Unanswered, flagA)|flag(h.Afresh, flagB)), uint64(h.Nonce), 2)
}

func (h *Hello) read(r *Reader, flags byte) {
	*h = Hello{Nonce: uint16(r.Fixed(2)), Unanswered: flags&flagA != 0, Afresh: flags&flagB != 0}
}

// Check sums up all the broadcasts that the sender holds.
type Check struct {
	Root  uint64
	Count uint32
}

// Append appends the item.
func (c Check) Append(b []byte) []byte {
	return appendUvarint(appendFixed(append(b, byte(KindCheck)), c.Root, 8), uint64(c.Count))
}

func (c *Check) read(r *Reader) { *c = Check{Root: r.Fixed(8), Count: r.Uvarint32()} }

// PieceOverhead is the length of a Piece beside its data.
const PieceOverhead = 4

// Piece is part of a stamp and an item that do not fit a packet. It ends its packet.
type Piece struct {
	// Stream counts the sender's cut items.
	Stream, Index, Count uint8
	Data                 []byte
}

// Append appends the item.
func (p Piece) Append(b []byte) []byte {
	return append(append(b, byte(KindPiece), p.Stream, p.Index, p.Count), p.Data...)
}

func (p *Piece) read(r *Reader) {
	*p = Piece{Stream: r.Byte(), Index: r.Byte(), Count: r.Byte()}
	p.Data = r.Take(r.Len())
	r.Require(p.Index < p.Count && p.Count <= MaxFragments)
}

// MaxAsks is how many questions a node may have open with one peer.
const MaxAsks = 4

// Ask wants the age of the last fact of a source at or below Pos.
type Ask struct {
	Number uint8
	Source uint32
	Pos    uint64
}

// Append appends the item.
func (a Ask) Append(b []byte) []byte {
	return appendPos(appendFixed(append(b, byte(KindAsk)|a.Number<<4), uint64(a.Source), 4), a.Pos)
}

func (a *Ask) read(r *Reader, flags byte) {
	*a = Ask{Number: flags >> 4 % MaxAsks, Source: uint32(r.Fixed(4)), Pos: r.pos()}
}

// Answer gives the age of the fact that an Ask wanted, if one is held. It may also come unasked.
type Answer struct {
	Number uint8
	Held   bool
	Doubt  Doubt
	Prefix uint64
	AgeMS  uint64
}

// Append appends the item.
func (a Answer) Append(b []byte) []byte {
	b = append(b, byte(KindAnswer)|a.Number<<4|flag(a.Held, flagC)|flag(a.Held && a.Doubt != 0, flagD))
	if a.Held {
		b = a.Doubt.append(appendUvarint(appendFixed(b, a.Prefix, 8), a.AgeMS))
	}
	return b
}

func (a *Answer) read(r *Reader, flags byte) {
	*a = Answer{Number: flags >> 4 % MaxAsks, Held: flags&flagC != 0}
	if a.Held {
		a.Prefix, a.AgeMS, a.Doubt = r.Fixed(8), r.Uvarint(), r.doubt(flags&flagD != 0)
	}
}
