package packet

import (
	"encoding/binary"
	"math"

	"github.com/tines/tines/wire"
)

// Span is a range of sources, both ends included.
type Span struct{ Lo, Hi uint32 }

// AllSources is the widest span.
func AllSources() Span { return Span{Hi: math.MaxUint32} }

// MaxSpanHeader is the most that a Groups or Tops spends before its list.
const MaxSpanHeader = 10

func (s Span) append(b []byte, first byte) []byte {
	b = append(b, first|flag(s.Lo != 0, flagA)|flag(s.Hi != math.MaxUint32, flagB))
	if s.Lo != 0 {
		b = appendFixed(b, uint64(s.Lo), 4)
	}
	if s.Hi != math.MaxUint32 {
		b = appendFixed(b, uint64(s.Hi), 4)
	}
	return b
}

func (s *Span) read(r *wire.Reader, flags byte) {
	*s = AllSources()
	if flags&flagA != 0 {
		s.Lo = uint32(r.Fixed(4))
	}
	if flags&flagB != 0 {
		s.Hi = uint32(r.Fixed(4))
	}
	r.Require(s.Lo <= s.Hi)
}

// GroupCount is how many equal parts a Groups cuts its span into.
const GroupCount = 8

// Part returns part i of the span.
func (s Span) Part(i int) Span {
	width := uint64(s.Hi-s.Lo) + 1
	return Span{s.Lo + uint32(width*uint64(i)/GroupCount), s.Lo + uint32(width*uint64(i+1)/GroupCount) - 1}
}

// Groups fingerprints each part of a span of sources.
type Groups struct {
	Span Span
	Sums [GroupCount]uint32
	// Brief asks for brief heads.
	Brief bool
}

// Append appends the item.
func (g *Groups) Append(b []byte) []byte {
	b = g.Span.append(b, byte(KindGroups)|flag(g.Brief, flagD))
	for _, sum := range g.Sums {
		b = appendFixed(b, uint64(sum), 4)
	}
	return b
}

func (g *Groups) read(r *wire.Reader, flags byte) {
	g.Span.read(r, flags)
	g.Brief = flags&flagD != 0
	r.Require(g.Span.Hi-g.Span.Lo >= GroupCount)
	for i := range g.Sums {
		g.Sums[i] = uint32(r.Fixed(4))
	}
}

// Head is how far a node has got with one source.
type Head struct {
	Source uint32
	// End is one past the last position seen, or 0 if none was.
	End uint64
	// Sum is the fingerprint of the facts held. A brief head has only its low byte.
	Sum   uint32
	Brief bool
}

// Append appends h as part of a Top or Tops.
func (h Head) Append(b []byte) []byte {
	return appendFixed(appendPos(appendFixed(b, uint64(h.Source), 4), h.End-1), uint64(h.Sum), h.sumLen())
}

func (h Head) sumLen() int {
	if h.Brief {
		return 1
	}
	return 4
}

// Len returns the number of bytes that Append adds.
func (h Head) Len() int { return 4 + posLen((h.End-1)&wire.MaxPos) + h.sumLen() }

func (h *Head) read(r *wire.Reader, brief bool) {
	*h = Head{Source: uint32(r.Fixed(4)), End: readPos(r) + 1, Brief: brief}
	h.Sum = uint32(r.Fixed(h.sumLen()))
}

// Top is the sender's Head for one source.
type Top struct {
	Head Head
	// Invite asks for the facts above the head.
	Invite bool
}

// Append appends the item.
func (t Top) Append(b []byte) []byte {
	b = append(b, byte(KindTop)|flag(t.Invite, flagA)|flag(t.Head.End == 0, flagB)|flag(t.Head.Brief, flagD))
	if t.Head.End == 0 {
		return appendFixed(b, uint64(t.Head.Source), 4)
	}
	return t.Head.Append(b)
}

func (t *Top) read(r *wire.Reader, flags byte) {
	t.Invite = flags&flagA != 0
	if flags&flagB != 0 {
		t.Head = Head{Source: uint32(r.Fixed(4))}
	} else {
		t.Head.read(r, flags&flagD != 0)
	}
}

// Tops lists the sender's Head for every source that it knows in a span.
type Tops struct {
	Span Span
	// Brief holds for each of its heads.
	Invite, Brief bool
	Count         uint8
	heads         wire.Reader
}

// Append starts the item. Count heads must follow, in ascending order.
func (t *Tops) Append(b []byte) []byte {
	return append(t.Span.append(b, byte(KindTops)|flag(t.Invite, flagC)|flag(t.Brief, flagD)), t.Count)
}

// Next reads the next head of a parsed item.
func (t *Tops) Next() (h Head, ok bool) {
	if t.Count == 0 {
		return h, false
	}
	t.Count--
	h.read(&t.heads, t.Brief)
	return h, true
}

func (t *Tops) read(r *wire.Reader, flags byte) {
	t.Span.read(r, flags)
	t.Invite, t.Brief, t.Count = flags&flagC != 0, flags&flagD != 0, r.Byte()
	t.heads = *r
	next := uint64(t.Span.Lo)
	for range t.Count {
		var h Head
		h.read(r, t.Brief)
		r.Require(uint64(h.Source) >= next && h.Source <= t.Span.Hi)
		next = uint64(h.Source) + 1
	}
}

// Range is the positions from Lo up to but not including End.
type Range struct{ Lo, End uint64 }

// The most that a Sums spends before its parts, and on each of them.
const (
	MaxSumsHeader = 14
	MaxSumsPart   = 11
)

// Sums fingerprints consecutive ranges of one source.
type Sums struct {
	Source uint32
	Lo     uint64
	Count  uint8
	parts  wire.Reader
}

// Append starts the item. Count calls of AppendPart must follow.
func (s *Sums) Append(b []byte) []byte {
	return append(appendPos(appendFixed(append(b, byte(KindSums)), uint64(s.Source), 4), s.Lo), s.Count)
}

// AppendPart adds the range that ends at end, which must not be empty.
func (s *Sums) AppendPart(b []byte, end uint64, sum uint32) []byte {
	b = appendFixed(binary.AppendUvarint(b, end-s.Lo-1), uint64(sum), 4)
	s.Lo = end
	return b
}

// Next reads the next part of a parsed item.
func (s *Sums) Next() (part Range, sum uint32, ok bool) {
	if s.Count == 0 {
		return part, 0, false
	}
	part = Range{s.Lo, s.Lo + s.parts.Upto(wire.MaxPos) + 1}
	s.Count--
	s.Lo = part.End
	return part, uint32(s.parts.Fixed(4)), true
}

func (s *Sums) read(r *wire.Reader) {
	*s = Sums{Source: uint32(r.Fixed(4)), Lo: readPos(r), Count: r.Byte()}
	s.parts = *r
	rest := *s
	for _, _, ok := rest.Next(); ok; _, _, ok = rest.Next() {
	}
	*r = rest.parts
	r.Require(rest.Lo <= wire.MaxPos+1)
}
