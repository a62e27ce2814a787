package store

import (
	"slices"

	"github.com/tines/tines/wire"
)

// Memory is a Store in RAM: observations packed end to end, under a directory
// in key order.
type Memory struct {
	slots     []slot
	arena     []byte
	lastKey   Key
	live      int
	liveBytes int
	capacity  int
}

type slot struct {
	key    Key
	marks  Marks
	offset int
	size   uint16 // 0 once deleted
}

// NewMemory returns a store that grows as needed.
func NewMemory() *Memory { return &Memory{} }

// NewFixed returns a store that never allocates again. It holds up to records
// observations whose encodings total at most bytes.
func NewFixed(records, bytes int) *Memory {
	records = max(records, 1)
	return &Memory{slots: make([]slot, 0, records), arena: make([]byte, 0, bytes), capacity: records}
}

// Cap implements Store.
func (m *Memory) Cap() int { return m.capacity }

// Sync implements Store.
func (m *Memory) Sync(wire.Tick) error { return nil }

// Put implements Store.
func (m *Memory) Put(r *Record) (Key, error) {
	size := r.Obs.Len()
	if m.capacity > 0 && (m.live == m.capacity || m.liveBytes+size > cap(m.arena)) {
		return 0, ErrFull
	}
	outOfRoom := len(m.slots) == cap(m.slots) || len(m.arena)+size > cap(m.arena)
	if outOfRoom && (m.capacity > 0 || m.liveBytes < len(m.arena)*3/4) {
		m.compact()
	}
	if len(m.arena)+size > cap(m.arena) {
		m.arena = slices.Grow(m.arena, len(m.arena)+size) // append alone would copy it far more often
	}
	m.lastKey++
	m.slots = append(m.slots, slot{key: m.lastKey, marks: r.Marks, offset: len(m.arena), size: uint16(size)})
	m.arena = r.Obs.Append(m.arena)
	m.live++
	m.liveBytes += size
	return m.lastKey, nil
}

// Get implements Store.
func (m *Memory) Get(key Key, r *Record) error {
	s := m.find(key)
	if s == nil {
		return ErrNotFound
	}
	r.Marks = s.marks
	return r.Obs.Parse(m.bytes(s))
}

// Mark implements Store.
func (m *Memory) Mark(key Key, marks Marks) error {
	s := m.find(key)
	if s == nil {
		return ErrNotFound
	}
	s.marks = marks
	return nil
}

// Delete implements Store.
func (m *Memory) Delete(key Key) error {
	s := m.find(key)
	if s == nil {
		return ErrNotFound
	}
	m.live--
	m.liveBytes -= int(s.size)
	s.size = 0
	if m.live < len(m.slots)/2 {
		m.compact()
	}
	return nil
}

// Next implements Store.
func (m *Memory) Next(after Key) (Key, bool) {
	if after >= m.lastKey {
		return 0, false
	}
	for i := m.search(after + 1); i < len(m.slots); i++ {
		if m.slots[i].size > 0 {
			return m.slots[i].key, true
		}
	}
	return 0, false
}

func (m *Memory) bytes(s *slot) []byte { return m.arena[s.offset : s.offset+int(s.size)] }

func (m *Memory) find(key Key) *slot {
	if i := m.search(key); i < len(m.slots) && m.slots[i].key == key && m.slots[i].size > 0 {
		return &m.slots[i]
	}
	return nil
}

// search returns the first slot at or above key. Keys are consecutive but for
// those compacted away, which bounds the search from both ends.
func (m *Memory) search(key Key) int {
	n := len(m.slots)
	if key > m.lastKey {
		return n
	}
	lo, hi := n-int(min(m.lastKey-key+1, Key(n))), int(min(key, Key(n)))
	for lo < hi {
		if mid := int(uint(lo+hi) / 2); m.slots[mid].key < key {
			lo = mid + 1
		} else {
			hi = mid
		}
	}
	return lo
}

func (m *Memory) compact() {
	slots, arena := m.slots[:0], m.arena[:0]
	for _, s := range m.slots {
		if s.size > 0 {
			data := m.bytes(&s)
			s.offset = len(arena)
			slots, arena = append(slots, s), append(arena, data...)
		}
	}
	m.slots, m.arena = slots, arena
}
