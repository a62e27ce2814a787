// Package ipc is what both ends of the service's socket share: the framing of
// messages, and where the socket is by default.
package ipc

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"
)

// MaxMessage is the most bytes of JSON in one message.
const MaxMessage = 1 << 20

const prefixLen = 4

// ErrTooLong is a message of more than MaxMessage bytes.
var ErrTooLong = errors.New("a message may have at most 1,048,576 bytes")

// Append adds v to buf as one message, or nothing if it fails.
func Append[T any](buf *bytes.Buffer, v T) error {
	start := buf.Len()
	buf.Write(make([]byte, prefixLen))
	err := json.MarshalWrite(buf, v)
	n := buf.Len() - start - prefixLen
	if err == nil && n > MaxMessage {
		err = ErrTooLong
	}
	if err != nil {
		buf.Truncate(start)
		return err
	}
	binary.LittleEndian.PutUint32(buf.Bytes()[start:], uint32(n))
	return nil
}

// Reader reads messages.
type Reader struct {
	*bufio.Reader
	body bytes.Buffer
	skip int64
}

// NewReader reads from r.
func NewReader(r io.Reader) *Reader { return &Reader{Reader: bufio.NewReaderSize(r, 32<<10)} }

// Next returns a message's JSON, valid until the next call. Memory is taken only
// as bytes arrive. After ErrTooLong, the next call passes over that message.
func (r *Reader) Next() ([]byte, error) {
	if r.skip > 0 {
		if _, err := io.CopyN(io.Discard, r, r.skip); err != nil {
			return nil, err
		}
		r.skip = 0
	}
	var prefix [prefixLen]byte
	if _, err := io.ReadFull(r, prefix[:]); err != nil {
		return nil, err
	}
	n := int64(binary.LittleEndian.Uint32(prefix[:]))
	if n > MaxMessage {
		r.skip = n
		return nil, ErrTooLong
	}
	r.body.Reset()
	if _, err := io.CopyN(&r.body, r, n); err != nil {
		return nil, err
	}
	return r.body.Bytes(), nil
}

// Ready reports whether Next would return without waiting.
func (r *Reader) Ready() bool {
	if r.skip > 0 || r.Buffered() < prefixLen {
		return false
	}
	prefix, _ := r.Peek(prefixLen)
	return int64(binary.LittleEndian.Uint32(prefix)) <= int64(r.Buffered()-prefixLen)
}

// StateDir returns the folder of a service that was given no paths.
func StateDir() (string, error) {
	if dir := os.Getenv("STATE_DIRECTORY"); dir != "" {
		return dir, nil
	}
	if dir := os.Getenv("XDG_STATE_HOME"); dir != "" {
		return filepath.Join(dir, "tines"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("no state folder: %w", err)
	}
	return filepath.Join(home, ".local", "state", "tines"), nil
}

// SocketName is the socket's name in a state or runtime folder.
const SocketName = "sock"
