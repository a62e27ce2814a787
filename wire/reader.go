package wire

import (
	"encoding/binary"
	"math"
	"math/bits"
)

// Reader takes fields off the front of a byte slice. After the first fault
// every read gives zero, so a parser checks once, at the end.
type Reader struct {
	rest   []byte
	failed bool
}

// NewReader reads from b.
func NewReader(b []byte) Reader { return Reader{rest: b} }

// Require fails the reader unless ok.
func (r *Reader) Require(ok bool) {
	if !ok {
		r.rest, r.failed = nil, true
	}
}

// OK reports whether every read so far succeeded.
func (r *Reader) OK() bool { return !r.failed }

// Len returns the number of unread bytes.
func (r *Reader) Len() int { return len(r.rest) }

// Rest returns the unread bytes, and leaves them unread.
func (r *Reader) Rest() []byte { return r.rest }

// Finish returns ErrMalformed if a read failed or bytes are left over.
func (r *Reader) Finish() error {
	if r.failed || len(r.rest) > 0 {
		return ErrMalformed
	}
	return nil
}

// Take reads n raw bytes.
func (r *Reader) Take(n int) []byte {
	r.Require(n <= len(r.rest))
	if r.failed {
		return nil
	}
	b := r.rest[:n:n]
	r.rest = r.rest[n:]
	return b
}

// Fixed reads a little-endian integer of n bytes.
func (r *Reader) Fixed(n int) (v uint64) {
	for i, b := range r.Take(n) {
		v |= uint64(b) << (8 * i)
	}
	return v
}

// Byte reads one byte.
func (r *Reader) Byte() byte { return byte(r.Fixed(1)) }

// Bool reads a byte that must be 0 or 1.
func (r *Reader) Bool() bool {
	b := r.Byte()
	r.Require(b <= 1)
	return b == 1
}

// ID reads 16 bytes.
func (r *Reader) ID() (id [16]byte) {
	copy(id[:], r.Take(len(id)))
	return id
}

// Uvarint reads a LEB128 integer. Padding is accepted, as in wire v1.
func (r *Reader) Uvarint() uint64 {
	v, n := binary.Uvarint(r.rest)
	r.Require(n > 0)
	if r.failed {
		return 0
	}
	r.rest = r.rest[n:]
	return v
}

// Varint reads a zigzag LEB128 integer.
func (r *Reader) Varint() int64 {
	u := r.Uvarint()
	return int64(u>>1) ^ -int64(u&1)
}

// Upto reads a LEB128 integer that must not exceed limit.
func (r *Reader) Upto(limit uint64) uint64 {
	v := r.Uvarint()
	r.Require(v <= limit)
	if r.failed {
		return 0
	}
	return v
}

// Uvarint32 reads a LEB128 integer of at most 32 bits and 5 bytes.
func (r *Reader) Uvarint32() uint32 {
	before := len(r.rest)
	v := r.Upto(math.MaxUint32)
	r.Require(before-len(r.rest) <= binary.MaxVarintLen32)
	return uint32(v)
}

// Bytes reads a length of at most limit, then that many bytes.
func (r *Reader) Bytes(limit int) []byte { return r.Take(int(r.Upto(uint64(limit)))) }

// UvarintLen returns the length of v in LEB128.
func UvarintLen(v uint64) int { return (bits.Len64(v|1) + 6) / 7 }

func bytesLen(b []byte) int { return UvarintLen(uint64(len(b))) + len(b) }

func appendBytes(b, field []byte) []byte {
	return append(binary.AppendUvarint(b, uint64(len(field))), field...)
}

func appendBool(b []byte, v bool) []byte {
	if v {
		return append(b, 1)
	}
	return append(b, 0)
}
