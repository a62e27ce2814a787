package memdisk

import (
	"bytes"
	"iter"
	"maps"
	"slices"
)

const (
	pageSize   = 4096
	sectorSize = 512
)

// inode is a file's content, as the kernel has it and as the medium does.
type inode struct {
	data, durable               []byte
	allocated, durablyAllocated int64
	dirty                       []span  // written since the last sync
	sizes                       []int64 // each size since the last sync
	bad                         []span
	holes                       map[int64]bool // by the start of the page
}

type span struct{ start, end int64 }

func (s span) overlaps(t span) bool   { return max(s.start, t.start) < min(s.end, t.end) }
func (s span) within(size int64) span { return span{min(s.start, size), min(s.end, size)} }

// pages yields the start of each page that s touches.
func (s span) pages() iter.Seq[int64] {
	return func(yield func(int64) bool) {
		for start := s.start - s.start%pageSize; start < s.end; start += pageSize {
			if !yield(start) {
				return
			}
		}
	}
}

func wholePages(n int64) int64 { return (n + pageSize - 1) / pageSize * pageSize }

func (n *inode) size() int64 { return int64(len(n.data)) }

func (n *inode) held() int64 { return n.allocated - int64(len(n.holes))*pageSize }

func (n *inode) punch(s span) {
	clear(n.data[s.start:s.end])
	n.touch(s)
	if n.holes == nil {
		n.holes = map[int64]bool{}
	}
	for page := range s.pages() {
		if page >= s.start && page+pageSize <= s.end {
			n.holes[page] = true
		}
	}
}

// trimHoles forgets the holes that were cut off, or that a power cut undid.
func (n *inode) trimHoles() {
	maps.DeleteFunc(n.holes, func(page int64, _ bool) bool {
		return page+pageSize > n.size() || bytes.Count(n.data[page:page+pageSize], []byte{0}) < pageSize
	})
}

func (n *inode) write(b []byte, offset int64) {
	if len(b) == 0 {
		return
	}
	end := offset + int64(len(b))
	if end > n.size() {
		n.setSize(end)
	}
	copy(n.data[offset:], b)
	n.touch(span{offset, end})
}

func (n *inode) truncate(size int64) {
	if size < n.size() {
		n.touch(span{size, n.size()})
	}
	n.setSize(size)
	n.allocated = wholePages(size)
	n.trimHoles()
}

func (n *inode) touch(s span) {
	n.dirty = append(n.dirty, s)
	n.bad = slices.DeleteFunc(n.bad, s.overlaps)
}

func (n *inode) setSize(size int64) {
	n.data = resize(n.data, size)
	n.sizes = append(n.sizes, size)
}

func (n *inode) sync() {
	n.durable, n.durablyAllocated = resize(n.durable, n.size()), n.allocated
	for _, s := range n.dirty {
		n.persist(s)
	}
}

func (n *inode) persist(s span) {
	s = s.within(min(n.size(), int64(len(n.durable))))
	copy(n.durable[s.start:s.end], n.data[s.start:s.end])
}

func (n *inode) powerCut(survives func() bool) {
	for _, size := range n.sizes {
		if survives() {
			n.durable = resize(n.durable, size)
		}
	}
	var pages []int64
	for _, s := range n.dirty {
		pages = slices.AppendSeq(pages, s.pages())
	}
	slices.Sort(pages)
	for _, start := range slices.Compact(pages) {
		if survives() {
			n.persist(span{start, start + pageSize})
		}
	}
	if !survives() {
		n.allocated = n.durablyAllocated
	}
	n.data, n.dirty, n.sizes = bytes.Clone(n.durable), nil, nil
	n.allocated = max(n.allocated, wholePages(n.size()))
	n.durablyAllocated = n.allocated
	n.trimHoles()
}

func resize(b []byte, size int64) []byte {
	if int(size) <= len(b) {
		return b[:size]
	}
	return append(b, make([]byte, int(size)-len(b))...)
}
