// Package smallfile reads and replaces whole files at paths that users give, where
// a device or a pipe must not hang the program or fill its memory.
package smallfile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"

	"github.com/google/renameio/v2"
)

// Limit is the most bytes that Read takes.
const Limit = 1 << 20

// ErrUnfit wraps the refusal of a file for its kind or its size.
var ErrUnfit = errors.New("cannot be read")

// Check refuses a path at which there is something other than a regular file.
func Check(path string) error {
	info, err := os.Stat(path)
	if err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s %w: it is a folder, device, pipe or socket, and not a regular file", path, ErrUnfit)
	}
	return nil
}

// Open opens a regular file for reading.
func Open(path string) (*os.File, error) {
	// Merely opening a pipe waits for a writer, and opening a serial port can reset a modem.
	if err := Check(path); err != nil {
		return nil, err
	}
	return os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

// Read returns a regular file of up to Limit bytes.
func Read(path string) ([]byte, error) { return ReadUpTo(path, Limit) }

// ReadUpTo is Read with another limit.
func ReadUpTo(path string, limit int) ([]byte, error) {
	f, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, int64(limit)+1))
	if len(data) > limit {
		return nil, fmt.Errorf("%s %w: it is over the limit of %d bytes", path, ErrUnfit, limit)
	}
	return data, err
}

// Replace writes a file so that a power cut leaves the old one or the new, and the
// new once it has returned. A file that was not there is made private.
func Replace(path string, data []byte) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer dir.Close()
	if err := renameio.WriteFile(path, data, 0o600, renameio.WithTempDir(dir.Name())); err != nil {
		return err
	}
	return dir.Sync()
}
