package packet

import (
	"encoding/binary"

	"github.com/tines/tines/wire"
)

// Version numbers the format of packets. A change that a capability can announce leaves it as it is.
const (
	Version = 1
	// OldestVersion is the oldest that this code still speaks.
	OldestVersion = 1
)

// Capabilities has a bit for each optional feature. A node uses one only with a peer that
// has announced it too, and ignores the bits that it does not know.
type Capabilities uint64

// Hello opens a contact, and comes first in its packet. Its encoding and that of the
// Header never change, so any two versions can tell what they have in common.
type Hello struct {
	// A Nonce that differs from the last says that the sender has forgotten the exchange so far.
	Nonce uint16
	// Unanswered says that the sender has had no Hello from the receiver.
	Unanswered bool
	// Afresh says that it has forgotten the exchange on hearing a new nonce.
	Afresh bool
	// The sender speaks every version from Oldest to Version.
	Oldest, Version uint8
	Capabilities    Capabilities
}

// Append appends the item.
func (h Hello) Append(b []byte) []byte {
	several := h.Oldest != h.Version
	b = append(b, byte(KindHello)|flag(h.Unanswered, flagA)|flag(h.Afresh, flagB)|flag(several, flagC))
	b = append(appendFixed(b, uint64(h.Nonce), 2), h.Version)
	if several {
		b = append(b, h.Oldest)
	}
	return binary.AppendUvarint(b, uint64(h.Capabilities))
}

func (h *Hello) read(r *wire.Reader, flags byte) {
	*h = Hello{Unanswered: flags&flagA != 0, Afresh: flags&flagB != 0, Nonce: uint16(r.Fixed(2)), Version: r.Byte()}
	h.Oldest = h.Version
	if flags&flagC != 0 {
		h.Oldest = r.Byte()
	}
	h.Capabilities = Capabilities(r.Uvarint())
}

// Peek sets h from the Hello that items start with, and reports whether they do.
func (h *Hello) Peek(items []byte) bool {
	r := wire.NewReader(items)
	first := r.Byte()
	if Kind(first&0xf) != KindHello {
		return false
	}
	h.read(&r, first)
	return r.OK()
}

// Check sums up all the broadcasts that the sender holds.
type Check struct {
	Root  uint64
	Count uint32
}

// Append appends the item.
func (c Check) Append(b []byte) []byte {
	return binary.AppendUvarint(appendFixed(append(b, byte(KindCheck)), c.Root, 8), uint64(c.Count))
}

func (c *Check) read(r *wire.Reader) { *c = Check{Root: r.Fixed(8), Count: r.Uvarint32()} }

// PieceOverhead is the length of a Piece beside its data.
const PieceOverhead = 4

// Piece is part of a stamp and an item that do not fit a packet. It ends its packet.
type Piece struct {
	// Number counts the sender's cut items.
	Number, Index, Count uint8
	// Final says that the sender will repeat no piece, so the packet counts as lost unless
	// it completes the item.
	Final bool
	Data  []byte
}

// Append appends the item.
func (p Piece) Append(b []byte) []byte {
	return append(append(b, byte(KindPiece)|flag(p.Final, flagA), p.Number, p.Index, p.Count), p.Data...)
}

func (p *Piece) read(r *wire.Reader, flags byte) {
	*p = Piece{Final: flags&flagA != 0, Number: r.Byte(), Index: r.Byte(), Count: r.Byte()}
	p.Data = r.Take(r.Len())
	r.Require(p.Index < p.Count && p.Count <= wire.MaxFragments)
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

func (a *Ask) read(r *wire.Reader, flags byte) {
	*a = Ask{Number: flags >> 4 % MaxAsks, Source: uint32(r.Fixed(4)), Pos: readPos(r)}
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
		b = a.Doubt.append(binary.AppendUvarint(appendFixed(b, a.Prefix, 8), a.AgeMS))
	}
	return b
}

func (a *Answer) read(r *wire.Reader, flags byte) {
	*a = Answer{Number: flags >> 4 % MaxAsks, Held: flags&flagC != 0}
	if a.Held {
		a.Prefix, a.AgeMS, a.Doubt = r.Fixed(8), r.Uvarint(), readDoubt(r, flags&flagD != 0)
	}
}

// SaltMark, in the top half of the salt of a wire v1 summary, says that the sender speaks
// packets too. A classic node's salts count up from 0 and never get there.
const SaltMark = 0xfa57
