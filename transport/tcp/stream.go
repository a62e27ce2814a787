package tcp

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"

	"github.com/tines/tines/wire"
)

// mark starts a stream, and ends with this format's version.
const mark = "tt\x01"

var errNotTines = errors.New("what it sends is not a tines stream of this version")

// preamble is what each end sends first, after the mark.
type preamble struct {
	// Instance is drawn at each start. It shows which connections lead to the same link.
	Instance uint64
	// ID is zero on a keyed link.
	ID wire.NodeID
}

func (p preamble) keyed() bool { return p.ID == wire.NodeID{} }

func (p preamble) marshal() []byte {
	return append(binary.BigEndian.AppendUint64([]byte(mark), p.Instance), p.ID[:]...)
}

func readPreamble(r *bufio.Reader) (p preamble, err error) {
	start := make([]byte, len(mark))
	if _, err := io.ReadFull(r, start); err != nil {
		return p, err
	}
	if string(start) != mark {
		return p, errNotTines
	}
	err = binary.Read(r, binary.BigEndian, &p)
	return p, err
}

// record puts a frame's length before it. An empty frame is a heartbeat.
func record(frame []byte) []byte {
	return append(binary.BigEndian.AppendUint16(make([]byte, 0, 2+len(frame)), uint16(len(frame))), frame...)
}

func readRecord(r *bufio.Reader) (frame []byte, err error) {
	var length [2]byte
	if _, err := io.ReadFull(r, length[:]); err != nil {
		return nil, err
	}
	size := binary.BigEndian.Uint16(length[:])
	if size > wire.MaxFrame {
		return nil, errNotTines
	}
	frame = make([]byte, size)
	_, err = io.ReadFull(r, frame)
	return frame, err
}
