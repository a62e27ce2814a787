package logstore

import (
	"slices"
	"sort"

	"github.com/tines/tines/store"
)

// slot is all that memory holds of a record: 32 bytes.
type slot struct {
	key    store.Key
	marks  store.Marks // in log time
	extent extent
}

// extent is a record's offset and size in one word, or 0 once it is deleted.
type extent uint64

func extentOf(offset int64, size int) extent { return extent(offset)<<16 | extent(size) }
func (p extent) offset() int64               { return int64(p >> 16) }
func (p extent) size() int                   { return int(p & 0xffff) }

// directory finds records by key.
type directory struct {
	slots     []slot // in key order
	hint      int    // where the last search ended
	live      int
	liveBytes int64
	// growth is at least what the records will gain when they are rewritten with their new marks.
	growth int64
}

func (d *directory) add(s slot) {
	d.slots = append(withRoom(d.slots, 1), s)
	d.live++
	d.liveBytes += int64(s.extent.size())
}

func (d *directory) mark(s *slot, m store.Marks) {
	d.growth += int64(max(marksLen(m)-marksLen(s.marks), 0))
	s.marks = m
}

func (d *directory) remove(s *slot) {
	d.forget(s)
	if d.live < len(d.slots)*3/4 {
		d.slots = slices.DeleteFunc(d.slots, func(s slot) bool { return s.extent == 0 })
		d.hint = 0
	}
}

// forget is remove that moves no other slot.
func (d *directory) forget(s *slot) {
	d.live--
	d.liveBytes -= int64(s.extent.size())
	s.extent = 0
}

func (d *directory) find(key store.Key) *slot {
	if i := d.search(key); i < len(d.slots) && d.slots[i].key == key && d.slots[i].extent != 0 {
		return &d.slots[i]
	}
	return nil
}

// after returns the first live slot above key.
func (d *directory) after(key store.Key) *slot {
	for i := d.search(key); i < len(d.slots); i++ {
		if s := &d.slots[i]; s.key > key && s.extent != 0 {
			d.hint = i
			return s
		}
	}
	return nil
}

// search returns the first slot at or above key. Keys are mostly consecutive,
// so the distance from the last one found usually leads straight to it.
func (d *directory) search(key store.Key) int {
	n := len(d.slots)
	if n == 0 || key > d.slots[n-1].key {
		return n
	}
	if guess := uint64(d.hint) + uint64(key-d.slots[d.hint].key); guess < uint64(n) && d.slots[guess].key == key {
		d.hint = int(guess)
	} else {
		d.hint = sort.Search(n, func(i int) bool { return d.slots[i].key >= key })
	}
	return d.hint
}
