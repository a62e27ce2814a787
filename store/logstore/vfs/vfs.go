// Package vfs is all that a log asks of a file system, so that a test or a
// simulator can stand in for one.
package vfs

import "io"

// Disk is a file system. Several goroutines may call it at once.
type Disk interface {
	// Open creates the file and its folder and locks the file, unless readOnly.
	Open(path string, readOnly bool) (File, error)
	Rename(from, to string) error
	// Exchange swaps the names of two files in one step, or returns errors.ErrUnsupported.
	Exchange(a, b string) error
	// Remove is best effort.
	Remove(path string)
	// CopyOwner gives the file at to the owner, group and mode of the one at from, as far as it may.
	CopyOwner(from, to string) error
	// SyncDir makes the name of the file at path durable.
	SyncDir(path string) error
	// Space returns the size of the file system that holds path, and its free bytes.
	Space(path string) (size, free int64, err error)
}

// File is an open file. Several goroutines may call it at once.
type File interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	Size() (int64, error)
	// Truncate also gives back whatever was reserved beyond size.
	Truncate(size int64) error
	// Reserve preallocates disk space without changing the size, or returns errors.ErrUnsupported.
	Reserve(offset, n int64) error
	// Punch gives back the space of whole pages, which then read as zeros, or returns errors.ErrUnsupported.
	Punch(offset, n int64) error
	// IsAt reports whether path names this file. If it names none, the error is fs.ErrNotExist.
	IsAt(path string) (bool, error)
	// Allocated returns the disk space that the file holds, reservations included.
	Allocated() (int64, error)
	Sync() error
}
