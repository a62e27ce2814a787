package logstore

import (
	"bytes"
	"io"
	"maps"
	"slices"
	"sync"
	"syscall"
	"time"
)

// memDisk is a disk that can fail any call, fill up and lose power.
type memDisk struct {
	mu             sync.Mutex
	names, durable map[string]*memFile
	calls          int
	// fail, if set, gives the outcome of each call that changes something.
	fail func(call int) error
	full bool
}

type memFile struct {
	disk          *memDisk
	data, durable []byte
	dirty         [][2]int64
	reserved      int64
}

func newMemDisk(log []byte) *memDisk {
	d := &memDisk{names: map[string]*memFile{}}
	if log != nil {
		d.names["log"] = &memFile{disk: d, data: bytes.Clone(log), durable: bytes.Clone(log)}
	}
	d.durable = maps.Clone(d.names)
	return d
}

// powerCut returns what the next boot finds: only what was synced or, if lucky, everything.
func (d *memDisk) powerCut(lucky bool) *memDisk {
	d.mu.Lock()
	defer d.mu.Unlock()
	next, names := newMemDisk(nil), d.durable
	if lucky {
		names = d.names
	}
	for name, f := range names {
		data := f.durable
		if lucky {
			data = f.data
		}
		next.names[name] = &memFile{disk: next, data: bytes.Clone(data), durable: bytes.Clone(data)}
	}
	next.durable = maps.Clone(next.names)
	return next
}

func (d *memDisk) call(do func() error) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := d.outcome(); err != nil {
		return err
	}
	return do()
}

func (d *memDisk) outcome() error {
	if d.calls++; d.fail != nil {
		return d.fail(d.calls)
	}
	return nil
}

func (d *memDisk) Open(path string, _ bool) (f file, err error) {
	err = d.call(func() error {
		if d.names[path] == nil {
			d.names[path] = &memFile{disk: d}
		}
		f = d.names[path]
		return nil
	})
	return f, err
}

func (d *memDisk) Rename(from, to string) error {
	return d.call(func() error { d.names[to] = d.names[from]; delete(d.names, from); return nil })
}

func (d *memDisk) Remove(path string) { _ = d.call(func() error { delete(d.names, path); return nil }) }

func (d *memDisk) SyncDir(string) error {
	return d.call(func() error { d.durable = maps.Clone(d.names); return nil })
}

func (f *memFile) Close() error         { return nil }
func (f *memFile) Size() (int64, error) { return int64(len(f.data)), nil }

func (f *memFile) ReadAt(b []byte, offset int64) (int, error) {
	f.disk.mu.Lock()
	defer f.disk.mu.Unlock()
	if n := copy(b, f.data[min(offset, int64(len(f.data))):]); n < len(b) {
		return n, io.EOF
	}
	return len(b), nil
}

// WriteAt writes a part when it fails.
func (f *memFile) WriteAt(b []byte, offset int64) (int, error) {
	f.disk.mu.Lock()
	defer f.disk.mu.Unlock()
	err := f.disk.outcome()
	if f.disk.full && offset+int64(len(b)) > max(f.reserved, int64(len(f.data))) {
		return 0, syscall.ENOSPC
	}
	if err != nil {
		b = b[:min(len(b)/2, 14+len(b)%50)]
	}
	end := offset + int64(len(b))
	f.data = resize(f.data, max(end, int64(len(f.data))))
	f.dirty = append(f.dirty, [2]int64{offset, end})
	return copy(f.data[offset:], b), err
}

func (f *memFile) Truncate(size int64) error {
	return f.disk.call(func() error { f.data, f.dirty = resize(f.data, size), nil; return nil })
}

func (f *memFile) Reserve(offset, n int64) error {
	return f.disk.call(func() error {
		if f.disk.full {
			return syscall.ENOSPC
		}
		f.reserved = offset + n
		return nil
	})
}

// Sync forgets what was dirty even when it fails, as Linux does.
func (f *memFile) Sync() error {
	f.disk.mu.Lock()
	defer f.disk.mu.Unlock()
	dirty := f.dirty
	f.dirty = nil
	if err := f.disk.outcome(); err != nil {
		return err
	}
	f.durable = resize(f.durable, int64(len(f.data)))
	for _, span := range dirty {
		copy(f.durable[span[0]:], f.data[span[0]:span[1]])
	}
	return nil
}

func resize(b []byte, n int64) []byte {
	if int(n) <= len(b) {
		return slices.Clip(b[:n])
	}
	return append(b, make([]byte, int(n)-len(b))...)
}

type fakeClock struct {
	boot   byte
	uptime time.Duration
	wall   time.Time // zero if untrusted
}

func (c *fakeClock) BootID() [16]byte        { return [16]byte{1, c.boot} }
func (c *fakeClock) Uptime() time.Duration   { return c.uptime }
func (c *fakeClock) Wall() (time.Time, bool) { return c.wall, !c.wall.IsZero() }
