package table

import "math/bits"

// Hash finds slots by a 32-bit hash. The caller checks each candidate:
//
//	at := h.Probe(hash) // as a loop's own variable, TinyGo would put it on the heap
//	for at.Next() { ... at.Slot ... }
type Hash struct {
	cells []cell
	count int
}

type cell struct {
	hash uint32
	slot Slot
}

// NewHash returns an empty table for a pool of that size.
func NewHash(size Size) Hash {
	return Hash{cells: make([]cell, 1<<bits.Len(uint(size.Reserve()*4/3+3)))}
}

func (h *Hash) wrap(i uint32) uint32 { return i & uint32(len(h.cells)-1) }

// Add files slot under hash.
func (h *Hash) Add(hash uint32, slot Slot) {
	h.count++
	if h.count > len(h.cells)/4*3 {
		old := h.cells
		h.cells = make([]cell, 2*len(old))
		for _, c := range old {
			if c.slot != 0 {
				h.place(c)
			}
		}
	}
	h.place(cell{hash, slot})
}

func (h *Hash) place(c cell) {
	i := h.wrap(c.hash)
	for h.cells[i].slot != 0 {
		i = h.wrap(i + 1)
	}
	h.cells[i] = c
}

// Remove takes out slot, which must be filed under hash.
func (h *Hash) Remove(hash uint32, slot Slot) {
	hole := h.wrap(hash)
	for h.cells[hole].slot != slot {
		hole = h.wrap(hole + 1)
	}
	// Move up each later cell that could not be found past the hole.
	for i := h.wrap(hole + 1); h.cells[i].slot != 0; i = h.wrap(i + 1) {
		if h.wrap(i-h.cells[i].hash) >= h.wrap(i-hole) {
			h.cells[hole], hole = h.cells[i], i
		}
	}
	h.cells[hole] = cell{}
	h.count--
}

// Cursor walks the slots filed under one hash.
type Cursor struct {
	Slot       Slot
	table      *Hash
	hash, next uint32
}

// Probe starts a search.
func (h *Hash) Probe(hash uint32) Cursor { return Cursor{table: h, hash: hash, next: hash} }

// Next moves to the next candidate.
func (c *Cursor) Next() bool {
	for {
		cell := c.table.cells[c.table.wrap(c.next)]
		c.next++
		if cell.slot == 0 || cell.hash == c.hash {
			c.Slot = cell.slot
			return cell.slot != 0
		}
	}
}
