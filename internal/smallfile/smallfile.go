// Package smallfile reads and replaces whole files at paths that users give, where
// a device or an endless pipe must not fill the program's memory.
package smallfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// Limit is the most bytes that Read takes.
const Limit = 1 << 20

// ErrUnfit wraps the refusal of a file for its kind or its size.
var ErrUnfit = errors.New("cannot be read")

// Check refuses a path at which there is something other than a regular file or a pipe.
// It comes before opening, which can reset a modem on a serial port.
func Check(path string) error {
	info, err := os.Stat(path)
	if err == nil && info.Mode().Type()&^fs.ModeNamedPipe != 0 {
		return fmt.Errorf("%s %w: it is a folder, device or socket, and not a regular file or a pipe", path, ErrUnfit)
	}
	return nil
}

// CheckRegular refuses a pipe too, for a file that the program keeps or that it came upon by itself.
func CheckRegular(path string) error {
	info, err := os.Stat(path)
	if err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s %w: it is a folder, device, pipe or socket, and not a regular file", path, ErrUnfit)
	}
	return nil
}

// Open opens a regular file or a pipe for reading. A named pipe waits for its writer.
func Open(path string) (*os.File, error) {
	if err := Check(path); err != nil {
		return nil, err
	}
	return os.Open(path)
}

// Read returns up to Limit bytes from a regular file or a pipe.
func Read(path string) ([]byte, error) { return read(path, Limit) }

// ReadRegular is Read for a file that must pass CheckRegular.
func ReadRegular(path string) ([]byte, error) { return ReadRegularUpTo(path, Limit) }

// ReadRegularUpTo is ReadRegular with another limit.
func ReadRegularUpTo(path string, limit int) ([]byte, error) {
	if err := CheckRegular(path); err != nil {
		return nil, err
	}
	return read(path, limit)
}

func read(path string, limit int) ([]byte, error) {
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
