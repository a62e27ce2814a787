// Package downtime keeps track of the gaps during which a node was off and could
// not count, and of what it has since learnt about their length.
package downtime

import (
	"encoding/binary"

	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/wire"
)

// MaxEras is how many eras are told apart. When they run out, the older half is
// folded away, so a record is rewritten once in many boots, not at each.
const MaxEras = 16

// MaxAge caps ages in signed arithmetic. It is over a thousand years.
const MaxAge = 1 << 45

// era is a stretch of time without an unmeasured gap.
type era struct {
	// shift is what the gaps since then are known to add to an age.
	shift int64
	// Eras share a group once the gaps between them are known.
	group uint32
	// doubt is how much more than shift the gaps may add. It is not stored.
	doubt int64
	// own is the positions of the node's own broadcasts, in source.
	source uint32
	own    packet.Range
}

// Eras is the eras that records are stamped with. The zero value has just era 0.
type Eras struct {
	first uint32
	last  int
	list  [MaxEras]era
}

// Set is an assignment that takes far less flash.
func (t *Eras) Set(from *Eras) {
	t.first, t.last = from.first, from.last
	copy(t.list[:], from.list[:])
}

// Current returns the era of new records.
func (t *Eras) Current() uint32 { return t.first + uint32(t.last) }

// Expand returns the era in the table whose low bits are given.
func (t *Eras) Expand(low uint8) uint32 { return t.Current() - uint32(uint8(t.Current())-low) }

// Has reports whether e is in the table.
func (t *Eras) Has(e uint32) bool { return e-t.first <= uint32(t.last) }

func (t *Eras) at(e uint32) *era { return &t.list[e-t.first] }

// Shift returns what to add to the age of a record of era e.
func (t *Eras) Shift(e uint32) int64 { return t.at(e).shift }

// Certain reports whether every gap since era e is known.
func (t *Eras) Certain(e uint32) bool { return t.at(e).group == t.list[t.last].group }

// Doubt returns how much older than Shift says a record of era e may be.
func (t *Eras) Doubt(e uint32) packet.Doubt {
	if t.Certain(e) {
		return 0
	}
	return max(packet.DoubtOf(t.at(e).doubt), 1)
}

// Restart forgets all but era e, for a store whose table was lost.
func (t *Eras) Restart(e uint32) { *t = Eras{first: e, list: [MaxEras]era{{group: e}}} }

// AddGap starts a new era.
func (t *Eras) AddGap() {
	if t.last == MaxEras-1 {
		t.last = copy(t.list[:], t.list[MaxEras/2:]) - 1
		t.first += MaxEras / 2
	}
	t.last++
	t.list[t.last] = era{group: t.Current()}
	for i := range t.last {
		t.list[i].doubt = MaxAge
	}
}

// Fold says how to restamp a record whose era e is only in the earlier table
// old: its new era, what to add to its age, and whether that age is now beyond
// learning from this node's own gaps.
func (t *Eras) Fold(old *Eras, e uint32) (to uint32, older int64, doubt bool) {
	if !old.Has(e) {
		return t.first, 0, true
	}
	for to = t.first; t.Has(to); to++ {
		if t.at(to).group == old.at(e).group {
			return to, old.Shift(e) - t.Shift(to), false
		}
	}
	return t.first, old.Shift(e) - t.Shift(t.first), true
}

// AddOwn notes one of the node's own broadcasts.
func (t *Eras) AddOwn(e, source uint32, pos uint64) {
	at := t.at(e)
	if at.own.End == 0 {
		at.source, at.own.Lo = source, pos
	}
	if source == at.source {
		at.own = packet.Range{Lo: min(at.own.Lo, pos), End: max(at.own.End, pos+1)}
	}
}

// Questions appends Asks for own facts whose age would tell of a gap: the last fact of an
// era, and its first, which has spread furthest. Gaps with no bound come first, and of
// those the latest.
func (t *Eras) Questions(asks []packet.Ask) []packet.Ask {
	for _, unbounded := range [...]bool{true, false} {
		for i := t.last - 1; i >= 0 && len(asks)+2 <= cap(asks); i-- {
			e, doubt := &t.list[i], t.Doubt(t.first+uint32(i))
			if e.own.End == 0 || doubt == 0 || unbounded != (doubt == packet.Unbounded) {
				continue
			}
			asks = append(asks, packet.Ask{Number: uint8(len(asks)), Source: e.source, Pos: e.own.End - 1})
			if e.own.Lo < e.own.End-1 {
				asks = append(asks, packet.Ask{Number: uint8(len(asks)), Source: e.source, Pos: e.own.Lo})
			}
		}
	}
	return asks
}

// Learn records that a fact of era e is older than it seems, and whether that
// accounts for every gap since.
func (t *Eras) Learn(e uint32, older int64, certain bool) {
	group := t.at(e).group
	t.raise(group, older)
	// What was held even earlier has slept at least as long.
	for i := int(e-t.first) - 1; i >= 0; i-- {
		if lag := t.list[i+1].shift - t.list[i].shift; lag > 0 && !t.Certain(t.first+uint32(i)) {
			t.raise(t.list[i].group, lag)
		}
	}
	for i := range t.last {
		if certain && t.list[i].group == group {
			t.list[i].group = t.list[t.last].group
		}
	}
	t.passOnBounds()
}

// Bound records that the gaps since era e add at most so much more than Shift.
func (t *Eras) Bound(e uint32, doubt int64) {
	t.bound(t.at(e).group, doubt)
	t.passOnBounds()
}

func (t *Eras) bound(group uint32, doubt int64) {
	for i := range t.last {
		if e := &t.list[i]; e.group == group {
			e.doubt = min(e.doubt, max(doubt, 0))
		}
	}
}

// passOnBounds uses that what was stored later has slept no longer.
func (t *Eras) passOnBounds() {
	t.bound(t.list[t.last].group, 0)
	for i := 1; i < t.last; i++ {
		earlier, e := &t.list[i-1], &t.list[i]
		t.bound(e.group, earlier.shift+earlier.doubt-e.shift)
	}
}

func (t *Eras) raise(group uint32, by int64) {
	for i := range t.last {
		if e := &t.list[i]; e.group == group {
			e.shift, e.doubt = min(e.shift+by, MaxAge), max(e.doubt-by, 0)
		}
	}
}

// Append appends the stored form of the table.
func (t *Eras) Append(b []byte) []byte {
	b = binary.AppendUvarint(b, uint64(t.first))
	for _, e := range t.list[:t.last+1] {
		b = binary.AppendUvarint(binary.AppendUvarint(b, uint64(e.shift)), uint64(e.group))
	}
	return b
}

// Parse sets the table from its stored form, or leaves it as it was.
func (t *Eras) Parse(b []byte) {
	r := wire.NewReader(b)
	parsed := Eras{first: r.Uvarint32(), last: -1}
	for r.Len() > 0 && parsed.last < MaxEras-1 {
		parsed.last++
		parsed.list[parsed.last] = era{shift: int64(r.Upto(MaxAge)), group: r.Uvarint32(), doubt: MaxAge}
	}
	if r.Finish() == nil && parsed.last >= 0 {
		t.Set(&parsed)
		t.passOnBounds()
	}
}
