package wire

import "encoding/binary"

// MaxFilter is the length of a full-size summary filter.
const MaxFilter = 512

// SummaryOverhead is what a classic sender leaves beside the filter.
const SummaryOverhead = 25

// Summary is a salted Bloom filter of the sender's broadcast ids.
type Summary struct {
	Salt uint32
	Bits []byte
}

// Append appends the frame's body.
func (s *Summary) Append(b []byte) []byte {
	return appendBytes(binary.AppendUvarint(b, uint64(s.Salt)), s.Bits)
}

func (s *Summary) read(r *Reader) { s.Salt, s.Bits = r.Uvarint32(), r.Bytes(MaxFilter) }
