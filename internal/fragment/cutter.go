// Package fragment cuts up what no frame can hold, and joins it again.
package fragment

import (
	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/wire"
)

// Buffer holds the bytes that a Cutter cuts. Where RAM is fixed all share one, and a
// Cutter that finds it taken is filled again from the store.
type Buffer struct {
	owner *Cutter
	bytes [packet.MaxItem]byte
}

// Cutter cuts one encoded observation at a time. It must not be copied once in use.
type Cutter struct {
	Buffer      *Buffer
	size, chunk int
	// Count is the number of fragments.
	Count uint8
}

// Space returns an empty slice to encode into, and then give to Fill.
func (c *Cutter) Space() []byte { return c.Buffer.bytes[:0] }

// Fill takes what was appended to Space.
func (c *Cutter) Fill(encoded []byte) { c.size, c.Buffer.owner = len(encoded), c }

// Filled reports whether the buffer still holds what Fill took.
func (c *Cutter) Filled() bool { return c.Buffer.owner == c }

// Len returns the length of what Fill took.
func (c *Cutter) Len() int { return c.size }

// Cut divides that into fragments of chunk bytes, and reports whether it can.
func (c *Cutter) Cut(chunk int) bool {
	c.chunk, c.Count = chunk, uint8(Count(c.size, chunk))
	return c.Count > 0
}

// Fragment returns fragment i.
func (c *Cutter) Fragment(i int) []byte {
	return c.Buffer.bytes[i*c.chunk : min((i+1)*c.chunk, c.size)]
}

// Count returns how many fragments of chunk bytes carry size bytes, or 0 if that is too many.
func Count(size, chunk int) int {
	if chunk < 1 || size > chunk*wire.MaxFragments {
		return 0
	}
	return (size + chunk - 1) / chunk
}
