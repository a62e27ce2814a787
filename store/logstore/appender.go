package logstore

import (
	"errors"
	"fmt"
	"syscall"

	"github.com/tines/tines/store"
)

const (
	maxUnsynced = 16 << 20

	pageSize   = 8 << 10
	cachePages = 2048
)

// appender is the file and the bytes on their way to it. It keeps them until
// they are synced, because a kernel drops what it failed to write and then
// reports the next sync a success.
type appender struct {
	File
	synced  int64  // the file is durable up to here
	tail    []byte // what follows
	flushed int    // how much of tail the kernel has
	// renamed says that a power cut could bring back the file that this one replaced,
	// and so lose the tail and as many bytes again as were inherited unsynced.
	renamed   bool
	inherited int
	// holed says that the file may have holes, and so cannot serve as a spare.
	holed bool

	fault error
	cache [cachePages]page
}

type page struct {
	start int64
	data  []byte
}

func (a *appender) end() int64 { return a.synced + int64(len(a.tail)) }

// add takes the tail with one more record, and seals that.
func (a *appender) add(h header, tail []byte) extent {
	offset, record := a.end(), tail[len(a.tail):]
	h.seal(record, offset)
	a.tail = withRoom(tail, maxRecord)
	return extentOf(offset, len(record))
}

// withRoom doubles a slice that has no room for n more. On a long slice, append grows by a
// quarter, and so copies everything five times.
func withRoom[T any](s []T, n int) []T {
	if cap(s)-len(s) >= n {
		return s
	}
	return append(make([]T, 0, 2*len(s)+n), s...)
}

func (a *appender) unsynced() int { return len(a.tail) + a.inherited }

// release forgets the tail up to end, which is now durable.
func (a *appender) release(end int64) {
	n := int(end - a.synced)
	a.synced, a.flushed = end, a.flushed-n
	a.renamed, a.inherited = false, 0
	if cap(a.tail) > maxUnsynced/4 && n < cap(a.tail)/16 {
		a.tail = append([]byte(nil), a.tail[n:]...) // give back what a burst took, once it is over
	} else {
		a.tail = append(a.tail[:0], a.tail[n:]...)
	}
}

// read fills b, which lies wholly on one side of a.synced.
func (a *appender) read(b []byte, offset int64) error {
	if offset >= a.synced {
		copy(b, a.tail[offset-a.synced:])
		return nil
	}
	for len(b) > 0 {
		within := offset % pageSize
		p, start := &a.cache[offset/pageSize%cachePages], offset-within
		if p.start != start || int64(len(p.data)) < min(within+int64(len(b)), pageSize) {
			if err := a.load(p, start); err != nil {
				return err
			}
		}
		n := copy(b, p.data[within:])
		b, offset = b[n:], offset+int64(n)
	}
	return nil
}

func (a *appender) load(p *page, start int64) error {
	if p.data == nil {
		p.data = make([]byte, pageSize)
	}
	p.start, p.data = start, p.data[:min(pageSize, a.synced-start)]
	in := reader{file: a.File, size: a.synced}
	_, err := in.ReadAt(p.data, start)
	if err != nil {
		p.data = p.data[:0]
	}
	return err
}

// explain makes a full disk a store.ErrFull.
func explain(err error) error {
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EFBIG) {
		return fmt.Errorf("%w: %w", store.ErrFull, err)
	}
	return err
}
