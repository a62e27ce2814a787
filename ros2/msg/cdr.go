// Package msg encodes the few standard ROS messages that the bridge itself speaks.
// A message is CDR, with its four-byte encapsulation header.
package msg

import (
	"encoding/binary"
	"errors"
)

// HeaderSize is the length of the encapsulation header. Alignment counts from its end.
const HeaderSize = 4

// ErrMalformed is returned for bytes that are not a message of the type asked for.
var ErrMalformed = errors.New("the message is not plain CDR of its type")

type encoder []byte

func newEncoder(size int) encoder { return append(make(encoder, 0, HeaderSize+size), 0, 1, 0, 0) }

func (e *encoder) uint32(v uint32) {
	for len(*e)%4 != 0 {
		*e = append(*e, 0)
	}
	*e = binary.LittleEndian.AppendUint32(*e, v)
}

func (e *encoder) count(n int) { e.uint32(uint32(n)) }

func (e *encoder) string(s string) {
	e.count(len(s) + 1)
	*e = append(append(*e, s...), 0)
}

// decoder allows trailing bytes, since senders pad without saying so.
type decoder struct {
	body  []byte
	at    int
	order binary.ByteOrder
	err   error
}

func newDecoder(b []byte) *decoder {
	switch {
	case len(b) < HeaderSize || b[0] != 0 || b[1] > 1:
		return &decoder{err: ErrMalformed}
	case b[1] == 0:
		return &decoder{body: b[HeaderSize:], order: binary.BigEndian}
	}
	return &decoder{body: b[HeaderSize:], order: binary.LittleEndian}
}

func (d *decoder) take(n uint32) []byte {
	if d.err != nil || int64(n) > int64(len(d.body)-d.at) {
		d.err = ErrMalformed
		return nil
	}
	d.at += int(n)
	return d.body[d.at-int(n) : d.at]
}

func (d *decoder) uint32() uint32 {
	d.take(uint32(-d.at & 3))
	b := d.take(4)
	if d.err == nil {
		return d.order.Uint32(b)
	}
	return 0
}

func (d *decoder) bytes() []byte { return d.take(d.uint32()) }
