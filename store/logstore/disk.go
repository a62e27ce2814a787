package logstore

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/tines/tines/store/logstore/vfs"
)

// Disk is a [vfs.Disk]: all that a log asks of the file system.
type Disk = vfs.Disk

// File is a [vfs.File]: an open file on a Disk.
type File = vfs.File

type osDisk struct{}

func (d osDisk) Open(path string, readOnly bool) (File, error) {
	flags := os.O_RDWR | os.O_CREATE
	if readOnly {
		flags = os.O_RDONLY
	} else if err := d.makeFolder(filepath.Dir(path)); err != nil {
		return nil, err
	}
	if !readOnly && strings.HasSuffix(path, spareSuffix) {
		flags |= unix.O_NOFOLLOW // it gets emptied, which a link's target must not be
	}
	f, err := os.OpenFile(path, flags|unix.O_NONBLOCK, 0o600) // a named pipe must not hang us
	if err != nil {
		return nil, err
	}
	opened := osFile{File: f}
	if opened.info, err = f.Stat(); err == nil {
		err = opened.lock(readOnly)
	}
	if err != nil {
		f.Close()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return opened, nil
}

// makeFolder is os.MkdirAll whose work survives a power cut.
func (d osDisk) makeFolder(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := d.makeFolder(filepath.Dir(dir)); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return d.SyncDir(dir)
}

func (f osFile) lock(readOnly bool) error {
	switch {
	case !f.info.Mode().IsRegular():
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
	if named, _ := f.IsAt(f.Name()); !named {
		return ErrLocked
	}
	return nil
}

func (osDisk) Rename(from, to string) error { return os.Rename(from, to) }

func (osDisk) Remove(path string) { os.Remove(path) }

func (osDisk) CopyOwner(from, to string) error {
	model, err := os.Stat(from)
	if err != nil {
		return err
	}
	f, err := os.OpenFile(to, os.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	owner := model.Sys().(*syscall.Stat_t)
	// Only root may give a file away, but any member may give it to a group.
	// A container may not know the owner at all, which is EINVAL.
	for _, err := range []error{f.Chown(-1, int(owner.Gid)), f.Chmod(model.Mode().Perm()), f.Chown(int(owner.Uid), -1)} {
		if err != nil && !errors.Is(err, fs.ErrPermission) && !errors.Is(err, errors.ErrUnsupported) && !errors.Is(err, unix.EINVAL) {
			return err
		}
	}
	return nil
}

func (osDisk) SyncDir(path string) error {
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Sync()
}

func (osDisk) Space(path string) (size, free int64, err error) {
	var stat unix.Statfs_t
	if err := unix.Statfs(filepath.Dir(path), &stat); err != nil {
		return 0, 0, err
	}
	block := uint64(stat.Bsize)
	return int64(stat.Blocks * block), int64(stat.Bavail * block), nil
}

type osFile struct {
	*os.File
	info fs.FileInfo // as it was opened
}

func (f osFile) IsAt(path string) (bool, error) {
	named, err := os.Stat(path)
	return err == nil && os.SameFile(f.info, named), err
}

func (f osFile) Allocated() (int64, error) {
	info, err := f.Stat()
	if err != nil {
		return 0, err
	}
	return info.Sys().(*syscall.Stat_t).Blocks * 512, nil
}

func (f osFile) Size() (int64, error) { return f.Seek(0, io.SeekEnd) }
