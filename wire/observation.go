// Package wire is what crosses a link: observations, their content ids and the
// frames that carry them. It parses and appends, and keeps no state.
//
// Parsed values borrow from the bytes they were parsed from.
package wire

import (
	"encoding/binary"

	"golang.org/x/crypto/blake2s"
)

// Limits that wire v1 freezes.
const (
	MaxTopic       = 64
	MaxPayload     = 1024
	MaxSignature   = 64
	MaxObservation = 1233
	MaxFrame       = 1500
)

// Flood is the copy budget of mail that never runs out.
const Flood = 255

// AlgoEd25519 is the one assigned signature algorithm.
const AlgoEd25519 = 1

// Signature is the slot that relays carry unchanged. Version 0 means none.
type Signature struct {
	Version, Algo uint8
	Bytes         []byte
}

// Present reports whether the slot is filled.
func (s *Signature) Present() bool { return s.Version != 0 }

func (s *Signature) valid() bool {
	return s.Version != 0 && s.Algo != 0 && len(s.Bytes) <= MaxSignature &&
		(s.Algo != AlgoEd25519 || len(s.Bytes) == MaxSignature)
}

// Observation is the unit of storage and exchange: a broadcast fact, or mail
// when Addressed is set.
type Observation struct {
	Observer NodeID
	Seq      uint64
	// AgeMS is a lower bound: each holder adds the time it knows it held it.
	AgeMS uint64
	// ObservedAt is Unix time in milliseconds, if HasObservedAt.
	ObservedAt    uint64
	HasObservedAt bool
	// To and LifetimeMS count only if Addressed.
	Addressed  bool
	To         NodeID
	LifetimeMS uint64
	Topic      []byte
	Payload    []byte
	Signature  Signature
}

// Check reports why o cannot be put on the wire, or nil.
func (o *Observation) Check() error {
	switch {
	case len(o.Topic) > MaxTopic || len(o.Payload) > MaxPayload:
		return ErrTooLarge
	case o.Signature.Present() && !o.Signature.valid():
		return ErrMalformed
	}
	return nil
}

// Expired reports whether o is mail that has outlived its lifetime.
func (o *Observation) Expired() bool { return o.Addressed && o.AgeMS > o.LifetimeMS }

// IDBuffer is working space for ID, so that hashing needs no heap.
type IDBuffer [16 + 8 + 2 + MaxTopic + 2 + MaxPayload + 1 + 16]byte

// ID returns the content id, which covers the observer, seq, topic, payload
// and recipient.
func (o *Observation) ID() ID { return o.IDWith(new(IDBuffer)) }

// IDWith is ID with the caller's working space.
func (o *Observation) IDWith(buf *IDBuffer) ID {
	b := append(buf[:0], o.Observer[:]...)
	b = binary.LittleEndian.AppendUint64(b, o.Seq)
	b = binary.LittleEndian.AppendUint16(b, uint16(len(o.Topic)))
	b = append(b, o.Topic...)
	b = binary.LittleEndian.AppendUint16(b, uint16(len(o.Payload)))
	b = append(b, o.Payload...)
	b = appendBool(b, o.Addressed)
	if o.Addressed {
		b = append(b, o.To[:]...)
	}
	sum := blake2s.Sum256(b)
	return ID(sum[:16])
}

// Append appends o in its wire v1 encoding.
func (o *Observation) Append(b []byte) []byte {
	b = append(b, o.Observer[:]...)
	b = binary.AppendUvarint(b, o.Seq)
	b = binary.AppendUvarint(b, o.AgeMS)
	b = appendBool(b, o.HasObservedAt)
	if o.HasObservedAt {
		b = binary.AppendUvarint(b, o.ObservedAt)
	}
	b = appendBytes(b, o.Topic)
	b = appendBytes(b, o.Payload)
	b = appendBool(b, o.Addressed)
	if o.Addressed {
		b = append(b, o.To[:]...)
		b = binary.AppendUvarint(b, o.LifetimeMS)
	}
	b = appendBool(b, o.Signature.Present())
	if o.Signature.Present() {
		b = o.Signature.Append(b)
	}
	return b
}

// Len returns the number of bytes that Append adds.
func (o *Observation) Len() int {
	n := 16 + UvarintLen(o.Seq) + UvarintLen(o.AgeMS) + bytesLen(o.Topic) + bytesLen(o.Payload) + 3
	if o.HasObservedAt {
		n += UvarintLen(o.ObservedAt)
	}
	if o.Addressed {
		n += 16 + UvarintLen(o.LifetimeMS)
	}
	if o.Signature.Present() {
		n += o.Signature.Len()
	}
	return n
}

// Parse sets o from b, which must hold exactly one observation.
func (o *Observation) Parse(b []byte) error {
	r := NewReader(b)
	o.Read(&r)
	return r.Finish()
}

// Read sets o from the next observation in r.
func (o *Observation) Read(r *Reader) {
	*o = Observation{Observer: r.ID(), Seq: r.Uvarint(), AgeMS: r.Uvarint()}
	o.HasObservedAt = r.Bool()
	if o.HasObservedAt {
		o.ObservedAt = r.Uvarint()
	}
	o.Topic = r.Bytes(MaxTopic)
	o.Payload = r.Bytes(MaxPayload)
	o.Addressed = r.Bool()
	if o.Addressed {
		o.To, o.LifetimeMS = r.ID(), r.Uvarint()
	}
	if r.Bool() {
		o.Signature.Read(r)
	}
}

// Append appends a signature that is present.
func (s *Signature) Append(b []byte) []byte {
	return appendBytes(append(b, s.Version, s.Algo), s.Bytes)
}

// Len returns the number of bytes that Append adds.
func (s *Signature) Len() int { return 2 + bytesLen(s.Bytes) }

// Read sets s from the next signature in r.
func (s *Signature) Read(r *Reader) {
	*s = Signature{Version: r.Byte(), Algo: r.Byte(), Bytes: r.Bytes(MaxSignature)}
	r.Require(s.valid())
}
