package packet

import (
	"encoding/binary"
	"math/bits"

	"github.com/tines/tines/wire"
)

// The most that a Runs spends before its lengths, and on them.
const (
	MaxRunsHeader = 22
	MaxRunsBytes  = 255
)

// Runs says which positions in a range of one source the sender has seen.
type Runs struct {
	Source uint32
	// Invite asks for the facts that the sender has not seen.
	Invite bool
	// Tell lets the receiver ask for what it has not seen itself.
	Tell bool
	// Differs says that the range's fingerprints differed, and that the sender
	// has trimmed nothing in it. Equal runs then mean a reused seq.
	Differs bool
	// Lo starts the range. Nothing from there up to First was seen.
	Lo, First uint64
	// Lengths holds the lengths from First on, seen and unseen by turns.
	Lengths Lengths
	unseen  bool
}

// Append appends the item.
func (u *Runs) Append(b []byte) []byte {
	b = append(b, byte(KindRuns)|flag(u.Invite, flagA)|flag(u.Tell, flagB)|flag(u.Differs, flagC))
	b = appendPos(appendFixed(b, uint64(u.Source), 4), u.Lo)
	skip := u.First - u.Lo
	b = binary.AppendUvarint(binary.AppendUvarint(b, skip>>wire.BootShift), uint64(uint32(skip)))
	return append(append(b, byte(len(u.Lengths.Bytes))), u.Lengths.Bytes...)
}

// Next reads the next stretch of a parsed item, lowest first.
func (u *Runs) Next() (part Range, seen, ok bool) {
	if u.Lo < u.First {
		part, u.Lo = Range{u.Lo, u.First}, u.First
		return part, false, true
	}
	n := u.Lengths.next()
	if n == 0 {
		return part, false, false
	}
	part, seen = Range{u.Lo, u.Lo + n}, !u.unseen
	u.Lo, u.unseen = part.End, seen
	return part, seen, true
}

func (u *Runs) read(r *wire.Reader, flags byte) {
	*u = Runs{
		Invite: flags&flagA != 0, Tell: flags&flagB != 0, Differs: flags&flagC != 0,
		Source: uint32(r.Fixed(4)), Lo: readPos(r),
	}
	u.First = u.Lo + r.Upto(1<<(wire.LaneShift-wire.BootShift))<<wire.BootShift + uint64(r.Uvarint32())
	u.Lengths.Bytes = r.Take(int(r.Byte()))
	rest := *u
	for _, _, ok := rest.Next(); ok; _, _, ok = rest.Next() {
	}
	r.Require(rest.Lo <= wire.MaxPos+1)
}

// Lengths is a list of positive numbers in about 2·log2(n) bits each, so that
// one format suits both long runs and a ragged history. With k the bit length of
// n-1, a number is k ones, a zero, and the bits of n-1 below its highest. The
// last byte is padded with ones.
type Lengths struct {
	Bytes []byte
	used  int // bits
}

// Add appends n, unless the list would then be longer than limit bytes.
func (l *Lengths) Add(n uint64, limit int) bool {
	k := bits.Len64(n - 1)
	if l.used+max(2*k, 1) > 8*limit {
		return false
	}
	l.put(1<<k-1, k+1)
	l.put(n-1, k-1)
	return true
}

func (l *Lengths) put(v uint64, count int) {
	for i := range count {
		if l.used%8 == 0 {
			l.Bytes = append(l.Bytes, 0xff)
		}
		l.Bytes[l.used/8] &^= byte(^v>>i&1) << (l.used % 8)
		l.used++
	}
}

// next returns the next number, or 0 at the end.
func (l *Lengths) next() uint64 {
	total, k := 8*len(l.Bytes), 0
	for ; ; k++ {
		if l.used == total || k > wire.LaneShift {
			return 0
		}
		if l.bit() == 0 {
			break
		}
	}
	if k == 0 {
		return 1
	}
	if l.used+k-1 > total {
		return 0
	}
	v := uint64(1) << (k - 1)
	for i := range k - 1 {
		v |= l.bit() << i
	}
	return v + 1
}

func (l *Lengths) bit() uint64 {
	b := l.Bytes[l.used/8] >> (l.used % 8) & 1
	l.used++
	return uint64(b)
}
