package tines

import (
	"github.com/tines/tines/store"
	"github.com/tines/tines/transport"
	"github.com/tines/tines/wire"
)

// The errors that a Transport's Send returns.
const (
	ErrBusy        = transport.ErrBusy
	ErrUnreachable = transport.ErrUnreachable
	ErrTooLarge    = transport.ErrTooLarge
)

const (
	// ErrFull says that there is no room, and that nothing may be evicted.
	ErrFull = store.ErrFull
	// ErrOversize says that a topic or payload is over its limit. Nothing is ever
	// truncated.
	ErrOversize = wire.ErrTooLarge
)

// Error is a constant error, which costs a microcontroller no heap.
type Error uint8

// The errors of this package.
const (
	ErrNoStore Error = iota + 1
	ErrReservedTopic
	ErrLifetime
	ErrNotMine
	ErrUntrusted
	ErrNoClassic
)

func (e Error) Error() string {
	switch e {
	case ErrNoStore:
		return "Config.Store is not set"
	case ErrReservedTopic:
		return "the topic is reserved for receipts and cancellations"
	case ErrLifetime:
		return "a lifetime cannot be negative"
	case ErrNotMine:
		return "no message with that id was sent from this node"
	case ErrNoClassic:
		return "Config.Classic is set, but the program was built with the tag noclassic"
	default:
		return "the topic needs a signature that this node cannot give"
	}
}
