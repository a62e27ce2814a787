package fragment

import (
	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/wire"
)

// Joiner joins the fragments of one observation, of any sizes and in any order.
type Joiner struct {
	id    wire.ID
	count uint8
	sizes [wire.MaxFragments]uint16
	have  uint64
	used  int
	data  [packet.MaxItem]byte
}

// Reset discards what has come.
func (j *Joiner) Reset() { j.count = 0 }

// Add takes a fragment, and returns the whole once every one has come. A
// fragment of something else starts afresh.
func (j *Joiner) Add(f *wire.Frag) (whole []byte, done bool) {
	if f.Index >= f.Count || f.Count > wire.MaxFragments {
		return nil, false
	}
	if !f.ID.Is(&j.id) || f.Count != j.count {
		j.id, j.count, j.have, j.used = f.ID, f.Count, 0, 0
		clear(j.sizes[:])
	}
	start := 0
	for _, size := range j.sizes[:f.Index] {
		start += int(size)
	}
	oldEnd, end := start+int(j.sizes[f.Index]), start+len(f.Data)
	if j.used+end-oldEnd > len(j.data) {
		j.Reset()
		return nil, false
	}
	copy(j.data[end:], j.data[oldEnd:j.used])
	copy(j.data[start:], f.Data)
	j.used += end - oldEnd
	j.sizes[f.Index] = uint16(len(f.Data))
	j.have |= 1 << f.Index
	if j.have != 1<<f.Count-1 {
		return nil, false
	}
	j.Reset()
	return j.data[:j.used], true
}
