package table

import "math/bits"

// Set is a set of slots, one bit each.
type Set struct {
	words Column[uint32]
	count int
}

// NewSet returns an empty set for a pool of that size.
func NewSet(size Size) Set {
	size.Max /= 32
	return Set{words: NewColumn[uint32](size)}
}

// Len returns the number of members.
func (s *Set) Len() int { return s.count }

// Has reports whether slot is a member.
func (s *Set) Has(slot Slot) bool {
	return int(slot/32) < len(s.words) && s.words[slot/32]&(1<<(slot%32)) != 0
}

// Add makes slot a member.
func (s *Set) Add(slot Slot) {
	if !s.Has(slot) {
		*s.words.At(slot / 32) |= 1 << (slot % 32)
		s.count++
	}
}

// Remove makes slot no member.
func (s *Set) Remove(slot Slot) {
	if s.Has(slot) {
		s.words[slot/32] &^= 1 << (slot % 32)
		s.count--
	}
}

// Put adds or removes slot.
func (s *Set) Put(slot Slot, member bool) {
	if member {
		s.Add(slot)
	} else {
		s.Remove(slot)
	}
}

// After returns the least member above slot, or 0.
func (s *Set) After(slot Slot) Slot {
	slot++
	mask := ^uint32(0) << (slot % 32)
	for i := int(slot / 32); s.count > 0 && i < len(s.words); i++ {
		if word := s.words[i] & mask; word != 0 {
			return Slot(i*32 + bits.TrailingZeros32(word))
		}
		mask = ^uint32(0)
	}
	return 0
}

// Clear removes every member.
func (s *Set) Clear() {
	if s.count > 0 {
		clear(s.words)
		s.count = 0
	}
}
