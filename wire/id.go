package wire

import "encoding/hex"

// NodeID names a robot.
type NodeID [16]byte

// ID names an observation by its content.
type ID [16]byte

// Tick is a reading of the host's monotonic clock, in milliseconds.
type Tick uint64

// Never is later than every tick.
const Never = ^Tick(0)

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
	if _, err := hex.Decode(parsed[:], text); err != nil {
		return ErrBadID
	}
	*id = parsed
	return nil
}
