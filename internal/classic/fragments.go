package classic

import (
	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/wire"
)

// Cut returns how many fragments of chunk bytes carry size bytes, or 0 if that
// cannot be done.
func Cut(size, chunk int) int {
	if chunk < 1 || size > chunk*wire.MaxFragments {
		return 0
	}
	return (size + chunk - 1) / chunk
}

// Fragment returns fragment i of data.
func Fragment(data []byte, chunk, i int) []byte {
	return data[i*chunk : min((i+1)*chunk, len(data))]
}

// Partial joins the fragments of one observation, of any sizes and in any order.
type Partial struct {
	id    wire.ID
	count uint8
	sizes [wire.MaxFragments]uint16
	have  uint64
	used  int
	data  [packet.MaxItem]byte
}

// Reset discards what has come.
func (p *Partial) Reset() { p.count = 0 }

// Add takes a fragment, and returns the whole once every one has come. A
// fragment of something else starts afresh.
func (p *Partial) Add(f *wire.Frag) (whole []byte, done bool) {
	if f.Index >= f.Count || f.Count > wire.MaxFragments {
		return nil, false
	}
	if !f.ID.Is(&p.id) || f.Count != p.count {
		p.id, p.count, p.have, p.used = f.ID, f.Count, 0, 0
		clear(p.sizes[:])
	}
	start := 0
	for _, size := range p.sizes[:f.Index] {
		start += int(size)
	}
	oldEnd, end := start+int(p.sizes[f.Index]), start+len(f.Data)
	if p.used+end-oldEnd > len(p.data) {
		p.Reset()
		return nil, false
	}
	copy(p.data[end:], p.data[oldEnd:p.used])
	copy(p.data[start:], f.Data)
	p.used += end - oldEnd
	p.sizes[f.Index] = uint16(len(f.Data))
	p.have |= 1 << f.Index
	if p.have != 1<<f.Count-1 {
		return nil, false
	}
	p.Reset()
	return p.data[:p.used], true
}
