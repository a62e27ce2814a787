package memdisk

import (
	"io"
	"io/fs"
	"slices"
	"syscall"
)

// file is an open file. It is dead once the disk no longer lists it.
type file struct {
	disk     *Disk
	inode    *inode
	readOnly bool
}

// do runs a call on a live file, with the disk locked.
func (f *file) do(call func() error) error {
	f.disk.mu.Lock()
	defer f.disk.mu.Unlock()
	if !f.disk.open[f] {
		return fs.ErrClosed
	}
	return call()
}

// change is do for a call that changes the file, which is told whether to fail.
func (f *file) change(call func(failure error) error) error {
	return f.do(func() error {
		if f.readOnly {
			return syscall.EBADF
		}
		return call(f.disk.outcome())
	})
}

func (f *file) Close() error {
	return f.do(func() error {
		delete(f.disk.open, f)
		return nil
	})
}

func (f *file) Size() (size int64, err error) {
	err = f.do(func() error {
		size = f.inode.size()
		return nil
	})
	return size, err
}

func (f *file) Allocated() (allocated int64, err error) {
	err = f.do(func() error {
		allocated = f.inode.held()
		return nil
	})
	return allocated, err
}

func (f *file) ReadAt(b []byte, offset int64) (n int, err error) {
	err = f.do(func() error {
		if f.disk.failedReads > 0 {
			f.disk.failedReads--
			return syscall.EIO
		}
		read := span{offset, offset + int64(len(b))}.within(f.inode.size())
		if slices.ContainsFunc(f.inode.bad, read.overlaps) {
			return syscall.EIO
		}
		n = copy(b, f.inode.data[read.start:read.end])
		if n < len(b) {
			return io.EOF
		}
		return nil
	})
	return n, err
}

// WriteAt writes a part when it fails.
func (f *file) WriteAt(b []byte, offset int64) (n int, err error) {
	err = f.change(func(failure error) error {
		if failure != nil {
			b = b[:min(len(b)/2, 14+len(b)%50)]
		}
		if err := f.fillHoles(span{offset, offset + int64(len(b))}); err != nil {
			return err
		}
		if err := f.allocate(offset + int64(len(b))); err != nil {
			b, failure = b[:max(f.inode.allocated-offset, 0)], err
		}
		f.inode.write(b, offset)
		n = len(b)
		return failure
	})
	return n, err
}

// allocate takes the pages up to end, or none. Only Punch makes holes.
func (f *file) allocate(end int64) error {
	more := wholePages(end) - f.inode.allocated
	if more <= 0 {
		return nil
	}
	if more > f.disk.free() {
		return syscall.ENOSPC
	}
	f.inode.allocated += more
	return nil
}

// fillHoles takes the punched pages in s again.
func (f *file) fillHoles(s span) error {
	for page := range s.pages() {
		if f.inode.holes[page] && f.disk.free() < pageSize {
			return syscall.ENOSPC
		}
		delete(f.inode.holes, page)
	}
	return nil
}

func (f *file) Punch(offset, n int64) error {
	return f.change(func(failure error) error {
		if failure == nil {
			f.inode.punch(span{offset, offset + n}.within(f.inode.size()))
		}
		return failure
	})
}

func (f *file) IsAt(path string) (named bool, err error) {
	err = f.do(func() error {
		if f.disk.names[path] == nil {
			return &fs.PathError{Op: "stat", Path: path, Err: fs.ErrNotExist}
		}
		named = f.disk.names[path] == f.inode
		return nil
	})
	return named, err
}

func (f *file) Truncate(size int64) error {
	return f.change(func(failure error) error {
		if failure != nil {
			return failure
		}
		if err := f.allocate(size); err != nil {
			return err
		}
		f.inode.truncate(size)
		return nil
	})
}

func (f *file) Reserve(offset, n int64) error {
	return f.change(func(failure error) error {
		if failure != nil {
			return failure
		}
		if err := f.fillHoles(span{offset, offset + n}); err != nil {
			return err
		}
		return f.allocate(offset + n)
	})
}

// Sync forgets what was dirty even when it fails, as Linux does.
func (f *file) Sync() error {
	return f.change(func(failure error) error {
		if failure == nil {
			f.inode.sync()
		}
		f.inode.dirty, f.inode.sizes = nil, nil
		return failure
	})
}
