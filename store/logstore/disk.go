package logstore

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/tines/tines/store/logstore/vfs"
)

// Disk is all that a log asks of the file system.
type Disk = vfs.Disk

// File is an open file on a Disk.
type File = vfs.File

type osDisk struct{}

func (osDisk) Open(path string, readOnly bool) (File, error) {
	flags := os.O_RDWR | os.O_CREATE
	if readOnly {
		flags = os.O_RDONLY
	}
	f, err := os.OpenFile(path, flags|unix.O_NONBLOCK, 0o600) // a named pipe must not hang us
	if err != nil {
		return nil, err
	}
	if err := claim(f, readOnly); err != nil {
		f.Close()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return osFile{f}, nil
}

func claim(f *os.File, readOnly bool) error {
	opened, err := f.Stat()
	switch {
	case err != nil:
		return err
	case !opened.Mode().IsRegular():
		return ErrNotALog
	case readOnly:
		return nil
	}
	if err := unix.Flock(int(f.Fd()), unix.LOCK_EX|unix.LOCK_NB); errors.Is(err, unix.EWOULDBLOCK) {
		return ErrLocked
	} else if err != nil {
		return err
	}
	// The owner may have compacted, and so let go of this file for another.
	if named, err := os.Stat(f.Name()); err != nil || !os.SameFile(opened, named) {
		return ErrLocked
	}
	return nil
}

func (osDisk) Rename(from, to string) error { return os.Rename(from, to) }

func (osDisk) Remove(path string) { os.Remove(path) }

func (osDisk) SyncDir(path string) error {
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Sync()
}

func (osDisk) Space(path string) (size, free int64, err error) {
	var fs unix.Statfs_t
	if err := unix.Statfs(path, &fs); err != nil {
		return 0, 0, err
	}
	block := uint64(fs.Bsize)
	return int64(fs.Blocks * block), int64(fs.Bavail * block), nil
}

type osFile struct{ *os.File }

func (f osFile) Size() (int64, error) { return f.Seek(0, io.SeekEnd) }
