package wire

import (
	"encoding/binary"
	"encoding/hex"
)

// NodeID names a robot.
type NodeID [16]byte

// ID names an observation by its content.
type ID [16]byte

// Tick is a reading of the host's monotonic clock, in milliseconds.
type Tick uint64

// Never is later than every tick.
const Never = ^Tick(0)

// Is is ==, which TinyGo spells out byte by byte wherever it is used.
func (id *ID) Is(other *ID) bool {
	return id.Prefix() == other.Prefix() && binary.LittleEndian.Uint64(id[8:]) == binary.LittleEndian.Uint64(other[8:])
}

// Is is ==, as for an ID.
func (n *NodeID) Is(other *NodeID) bool { return (*ID)(n).Is((*ID)(other)) }

// String returns 32 hex digits.
func (n NodeID) String() string { return ID(n).String() }

// MarshalText returns 32 hex digits.
func (n NodeID) MarshalText() ([]byte, error) { return ID(n).MarshalText() }

// UnmarshalText reads 32 hex digits of either case.
func (n *NodeID) UnmarshalText(text []byte) error { return (*ID)(n).UnmarshalText(text) }

// String returns 32 hex digits.
func (id ID) String() string { return hex.EncodeToString(id[:]) }

// MarshalText returns 32 hex digits.
func (id ID) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, id[:]), nil }

// UnmarshalText reads 32 hex digits of either case.
func (id *ID) UnmarshalText(text []byte) error {
	var parsed ID
	if len(text) != hex.EncodedLen(len(parsed)) {
		return ErrBadID
	}
	// The error type of hex.Decode would link fmt into firmware.
	for i, c := range text {
		const lowerCase = 0x20
		digit, letter := c-'0', (c|lowerCase)-'a'
		if digit > 9 {
			digit = letter + 10
			if letter > 5 {
				return ErrBadID
			}
		}
		parsed[i/2] = parsed[i/2]<<4 | digit
	}
	*id = parsed
	return nil
}

// Prefix returns the first 8 bytes of the id, which fingerprints add up and by
// which packets refer to mail.
func (id *ID) Prefix() uint64 { return binary.LittleEndian.Uint64(id[:]) }

// Mix is the MurmurHash3 finaliser, with which summaries hash ids.
func Mix(x uint64) uint64 {
	x = (x ^ x>>33) * 0xff51afd7ed558ccd
	x = (x ^ x>>33) * 0xc4ceb9fe1a85ec53
	return x ^ x>>33
}
