package wire

// Error is a constant error, which costs a microcontroller no heap.
type Error uint8

// The errors of this package.
const (
	ErrMalformed Error = iota + 1
	ErrVersion
	ErrTooLarge
	ErrBadID
)

func (e Error) Error() string {
	switch e {
	case ErrVersion:
		return "frame is of another version"
	case ErrTooLarge:
		return "too large: a topic holds 64 bytes and a payload 1024"
	case ErrBadID:
		return "an id is 32 hex digits"
	default:
		return "malformed frame or observation"
	}
}
