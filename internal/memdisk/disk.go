// Package memdisk is a disk in memory that can fill up, rot, fail any call and
// lose power. It is a logstore.Disk, but takes no locks on files.
package memdisk

import (
	"bytes"
	"io/fs"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sync"

	"github.com/tines/tines/store/logstore/vfs"
)

// Disk is a file system. Its methods may be called at once from several goroutines.
type Disk struct {
	mu             sync.Mutex
	size, ballast  int64
	names, durable map[string]*inode
	unsynced       []nameChange
	open           map[*file]bool

	fail               func(call int) error
	calls, failedReads int
}

var _ vfs.Disk = (*Disk)(nil)

// nameChange is a rename. A creation has no from, and a removal no to.
type nameChange struct {
	from, to string
	inode    *inode
	other    *inode // in an exchange, what gets the name from
}

func (c nameChange) apply(names map[string]*inode) {
	if names[c.from] == c.inode {
		delete(names, c.from)
	}
	if c.to != "" {
		names[c.to] = c.inode
	}
	if c.other != nil {
		names[c.from] = c.other
	}
}

// New returns an empty disk of size bytes. Files take whole pages of 4 kB.
func New(size int64) *Disk {
	return &Disk{size: size, names: map[string]*inode{}, durable: map[string]*inode{}, open: map[*file]bool{}}
}

// Open implements vfs.Disk.
func (d *Disk) Open(path string, readOnly bool) (vfs.File, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := d.outcome(); err != nil {
		return nil, err
	}
	if d.names[path] == nil {
		if readOnly {
			return nil, &fs.PathError{Op: "open", Path: path, Err: fs.ErrNotExist}
		}
		d.changeName(nameChange{to: path, inode: &inode{}})
	}
	f := &file{disk: d, inode: d.names[path], readOnly: readOnly}
	d.open[f] = true
	return f, nil
}

// Rename implements vfs.Disk.
func (d *Disk) Rename(from, to string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := d.outcome(); err != nil {
		return err
	}
	if d.names[from] == nil {
		return &fs.PathError{Op: "rename", Path: from, Err: fs.ErrNotExist}
	}
	d.changeName(nameChange{from: from, to: to, inode: d.names[from]})
	return nil
}

// Exchange implements vfs.Disk.
func (d *Disk) Exchange(a, b string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := d.outcome(); err != nil {
		return err
	}
	if d.names[a] == nil || d.names[b] == nil {
		return fs.ErrNotExist
	}
	d.changeName(nameChange{from: a, to: b, inode: d.names[a], other: d.names[b]})
	return nil
}

// Remove implements vfs.Disk. The space comes free once the file is closed.
func (d *Disk) Remove(path string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.outcome() == nil && d.names[path] != nil {
		d.changeName(nameChange{from: path, inode: d.names[path]})
	}
}

func (d *Disk) changeName(c nameChange) {
	c.apply(d.names)
	d.unsynced = append(d.unsynced, c)
}

// CopyOwner implements vfs.Disk. Files have no owners here.
func (d *Disk) CopyOwner(_, _ string) error { return nil }

// SyncDir implements vfs.Disk.
func (d *Disk) SyncDir(path string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := d.outcome(); err != nil {
		return err
	}
	inDir := func(name string) bool { return name != "" && filepath.Dir(name) == filepath.Dir(path) }
	var rest []nameChange
	for _, c := range d.unsynced {
		if inDir(c.from) || inDir(c.to) {
			c.apply(d.durable)
		} else {
			rest = append(rest, c)
		}
	}
	d.unsynced = rest
	return nil
}

// Space implements vfs.Disk.
func (d *Disk) Space(string) (size, free int64, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.size, d.free(), nil
}

// Used returns the bytes allocated to files, reservations included.
func (d *Disk) Used() int64 {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.used()
}

func (d *Disk) used() (total int64) {
	inodes := slices.Collect(maps.Values(d.names))
	for f := range d.open {
		if !slices.Contains(inodes, f.inode) {
			inodes = append(inodes, f.inode)
		}
	}
	for _, n := range inodes {
		total += n.held()
	}
	return total
}

func (d *Disk) free() int64 { return max(d.size-d.ballast-d.used(), 0) }

// Fill has another program take all that is free now. What comes free later stays
// free until the next Fill.
func (d *Disk) Fill() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.ballast += d.free()
}

// Unfill gives back all that Fill took.
func (d *Disk) Unfill() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.ballast = 0
}

// Kill ends the process: open files go dead, and the kernel keeps all that it was given.
func (d *Disk) Kill() {
	d.mu.Lock()
	defer d.mu.Unlock()
	clear(d.open)
}

// PowerCut is Kill, after which each unsynced page, change of size, reservation and
// change of name survives or not at random. A source of zeros loses them all.
func (d *Disk) PowerCut(rng *rand.Rand) {
	d.mu.Lock()
	defer d.mu.Unlock()
	clear(d.open)
	survives := func() bool { return rng.Uint64()&1 == 1 }
	for _, c := range d.unsynced {
		if survives() {
			c.apply(d.durable)
		}
	}
	d.names, d.unsynced = maps.Clone(d.durable), nil
	for _, name := range slices.Sorted(maps.Keys(d.names)) {
		d.names[name].powerCut(survives)
	}
}

// Clone returns a new disk of the same size with a synced copy of each file, as cp
// would make of a running system. Reservations and faults are not copied.
func (d *Disk) Clone() *Disk {
	d.mu.Lock()
	defer d.mu.Unlock()
	c := New(d.size)
	for name, n := range d.names {
		allocated := wholePages(int64(len(n.data)))
		c.names[name] = &inode{data: bytes.Clone(n.data), durable: bytes.Clone(n.data), allocated: allocated, durablyAllocated: allocated}
	}
	c.durable = maps.Clone(c.names)
	return c
}

// Bytes returns a copy of a file, or nil if there is none.
func (d *Disk) Bytes(path string) []byte {
	d.mu.Lock()
	defer d.mu.Unlock()
	if n := d.names[path]; n != nil {
		return append([]byte{}, n.data...)
	}
	return nil
}

// FlipBit flips one bit of the byte at offset, if the file has such a byte.
func (d *Disk) FlipBit(path string, offset int64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if n := d.names[path]; n != nil {
		for _, b := range [][]byte{n.data, n.durable} {
			if offset < int64(len(b)) {
				b[offset] ^= 1 << (offset % 8)
			}
		}
	}
}

// BadSector fails each read of the 512 bytes around offset, until they are written to.
func (d *Disk) BadSector(path string, offset int64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if n := d.names[path]; n != nil {
		start := offset - offset%sectorSize
		n.bad = append(n.bad, span{start, start + sectorSize})
	}
}

// FailReads fails the next n reads with EIO.
func (d *Disk) FailReads(n int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.failedReads = n
}

// FailCalls lets fail give the outcome of each call that changes something, counted
// from 1. It must not call the disk. Nil ends this.
func (d *Disk) FailCalls(fail func(call int) error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.fail, d.calls = fail, 0
}

func (d *Disk) outcome() error {
	if d.fail == nil {
		return nil
	}
	d.calls++
	return d.fail(d.calls)
}
