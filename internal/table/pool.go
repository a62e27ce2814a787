// Package table holds the core's containers. Each is either fixed, and never
// allocates once made, or grows on demand; the code that uses it is the same.
//
// Items refer to each other by Slot, not by pointer, which halves their size and
// hides them from the garbage collector.
package table

// Slot is an item's place in a Pool. Zero means none.
type Slot uint32

// Size is how large a container may become, and whether it starts that large.
type Size struct {
	Max   int
	Fixed bool
}

// Reserve returns how much to allocate at once.
func (s Size) Reserve() int {
	if s.Fixed {
		return s.Max
	}
	return 0
}

const pageShift = 7

// Pool holds items at stable addresses.
type Pool[T any] struct {
	pages [][]T
	free  []Slot
	top   Slot
	max   Slot
	shift uint8
}

// NewPool returns an empty pool.
func NewPool[T any](size Size) Pool[T] {
	if size.Fixed {
		return Pool[T]{pages: [][]T{make([]T, size.Max)}, free: make([]Slot, 0, size.Max), max: Slot(size.Max), shift: 31}
	}
	return Pool[T]{max: Slot(size.Max), shift: pageShift}
}

// At returns the item in s.
func (p *Pool[T]) At(s Slot) *T {
	s--
	return &p.pages[s>>(p.shift&31)][s&(1<<(p.shift&31)-1)]
}

// Len returns the number of slots in use.
func (p *Pool[T]) Len() int { return int(p.top) - len(p.free) }

// Top returns the greatest slot that was ever taken.
func (p *Pool[T]) Top() Slot { return p.top }

// Room returns the number of slots left.
func (p *Pool[T]) Room() int { return int(p.max) - p.Len() }

// Take returns a free slot, whose item is as it was left, or 0 if there is none.
func (p *Pool[T]) Take() Slot {
	if n := len(p.free); n > 0 {
		s := p.free[n-1]
		p.free = p.free[:n-1]
		return s
	}
	if p.top == p.max {
		return 0
	}
	if int(p.top>>p.shift) == len(p.pages) {
		p.pages = append(p.pages, make([]T, 1<<pageShift))
	}
	p.top++
	return p.top
}

// Release frees s.
func (p *Pool[T]) Release(s Slot) { p.free = append(p.free, s) }

// Reset frees every slot, and a growing pool's memory.
func (p *Pool[T]) Reset() {
	p.top, p.free = 0, p.free[:0]
	if len(p.pages) > 1 {
		p.pages, p.free = nil, nil
	}
}

// Column is a value for each slot of some pool, zero until set.
type Column[T any] []T

// NewColumn returns a column for a pool of that size.
func NewColumn[T any](size Size) Column[T] { return make([]T, size.Reserve()+1) }

// At returns the value for s, which stays put until a greater slot is asked for.
func (c *Column[T]) At(s Slot) *T {
	for int(s) >= len(*c) {
		var zero T
		*c = append(*c, zero)
	}
	return &(*c)[s]
}
