package logstore

import (
	"errors"
	"fmt"
	"io"
	"syscall"

	"github.com/tines/tines/store"
)

const (
	maxUnsynced = 16 << 20
	// Room is claimed ahead, so that a full disk refuses a record at once, not
	// when it is written. The headroom is for marks, deletions and clock records.
	reserveStep = 256 << 10
	headroom    = 64 << 10

	pageSize   = 8 << 10
	cachePages = 2048
)

// appender is the file and the bytes on their way to it. It keeps them until
// they are synced, because a kernel drops what it failed to write and then
// reports the next sync a success.
type appender struct {
	File
	synced   int64  // the file is durable up to here
	tail     []byte // what follows
	flushed  int    // how much of tail the kernel has
	reserved int64
	// syncName, if set, is a step still needed to make the file's name durable.
	syncName func() error

	fault, noRoom error
	bytesWritten  uint64
	cache         [cachePages]page
}

type page struct {
	start int64
	data  []byte
}

func (a *appender) end() int64 { return a.synced + int64(len(a.tail)) }

// add takes the tail with one more record, and seals that.
func (a *appender) add(h header, tail []byte) place {
	offset, record := a.end(), tail[len(a.tail):]
	h.seal(record, offset)
	a.tail = tail
	return placeOf(offset, len(record))
}

func (a *appender) reserve() error {
	if end := a.end(); end+maxRecord+headroom > a.reserved {
		if a.noRoom = explain(a.Reserve(end, reserveStep+headroom)); a.noRoom != nil {
			return a.noRoom
		}
		a.reserved = end + reserveStep + headroom
	}
	return nil
}

func (a *appender) flush() error {
	if a.flushed == len(a.tail) {
		return nil
	}
	n, err := a.WriteAt(a.tail[a.flushed:], a.synced+int64(a.flushed))
	a.bytesWritten += uint64(n)
	if err != nil {
		a.fault = explain(err)
		return a.fault
	}
	a.flushed = len(a.tail)
	return nil
}

// sync needs only Log.syncing held.
func (a *appender) sync() error {
	if err := a.Sync(); err != nil || a.syncName == nil {
		return err
	}
	return a.syncName()
}

// settle takes the outcome of a sync that began when the file ended at end.
func (a *appender) settle(end int64, err error) error {
	if a.fault = explain(err); err != nil {
		a.flushed = 0
		return a.fault
	}
	n := int(end - a.synced)
	a.synced, a.flushed, a.syncName = end, a.flushed-n, nil
	if cap(a.tail) > maxUnsynced/4 {
		a.tail = append([]byte(nil), a.tail[n:]...) // give back what a burst took
	} else {
		a.tail = append(a.tail[:0], a.tail[n:]...)
	}
	return nil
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
	_, err := a.ReadAt(p.data, start)
	if err != nil {
		p.data = p.data[:0]
	}
	if errors.Is(err, io.EOF) {
		return fmt.Errorf("%w: the file has been cut short", ErrDamaged)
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
