package ble

import (
	"context"
	"io"

	"github.com/tines/tines/transport"
	"github.com/tines/tines/wire"
)

// address is a Bluetooth LE address, in the order that it is written.
type address struct {
	mac    [6]byte
	random bool
}

// socket is an L2CAP channel: each Read or Write is one packet, and Close ends both.
type socket interface {
	io.ReadWriteCloser
	// MTU fails until the channel can send, which may be after it has connected.
	MTU() (int, error)
}

// stack is what the link needs of Bluetooth.
type stack interface {
	// Run advertises, scans and listens until ctx ends, through any fault.
	Run(ctx context.Context, to observer)
	Dial(ctx context.Context, to address) (socket, error)
	// Disconnect returns once the radio has no connection to an address.
	Disconnect(from address)
	// Advertise starts the advertisement afresh, or stops it. It does not wait.
	Advertise(on bool)
	Health() []transport.Problem
}

// observer hears from a stack, on any goroutine.
type observer interface {
	sighted(at address, id wire.NodeID)
	accepted(from address, s socket)
}
