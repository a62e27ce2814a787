package ble

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tines/tines/transport"
	"github.com/tines/tines/transport/internal/outbox"
	"github.com/tines/tines/wire"
)

const (
	connectTimeout = 6 * time.Second
	// lastCall is how long a robot that dialled our last advertisement may take to get through.
	lastCall = 500 * time.Millisecond
	// sendQueue is short, since the kernel has a queue of its own.
	sendQueue = 4
)

// channel is a connection to one device.
type channel struct {
	handle transport.Addr
	device *device // nil while a caller has not been seen advertising
	id     wire.NodeID
	mtu    int

	at      address
	dialled bool
	// proveBy is when it is closed, unless it is bound to an id by then and, on a
	// keyed link, admitted. After that it is Never.
	proveBy wire.Tick
	credit  int // bytes received, less bytes sent
	turn    turn

	socket socket
	out    *outbox.Outbox[[]byte]
	ctx    context.Context
	close  context.CancelFunc
}

func (c *channel) carried(frame []byte, now wire.Tick) { c.turn.carried(2*len(frame) > c.mtu, now) }

// awaitReady waits for a connected socket to be able to send, and returns its MTU.
func awaitReady(ctx context.Context, s socket) (int, error) {
	for {
		mtu, err := s.MTU()
		if err == nil {
			return min(mtu, wire.MaxFrame), nil
		}
		select {
		case <-ctx.Done():
			return 0, fmt.Errorf("connected, but the channel never became able to send: %w", err)
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// prepare takes over a socket, and makes a channel of it once it is ready.
func (l *Link) prepare(setup context.Context, at address, s socket) (*channel, error) {
	c := &channel{at: at, socket: s, out: outbox.New[[]byte](sendQueue, l.host.Wake)}
	var err error
	if c.mtu, err = awaitReady(setup, s); err != nil {
		s.Close()
		return nil, err
	}
	c.ctx, c.close = context.WithCancel(l.ctx)
	l.workers.Go(func() {
		<-c.ctx.Done()
		s.Close()
	})
	return c, nil
}

func (l *Link) read(c *channel) {
	buf := make([]byte, wire.MaxFrame+1) // so that a longer packet is seen to be too long
	for {
		n, err := c.socket.Read(buf)
		if err != nil {
			l.post(func() { l.drop(c) })
			return
		}
		packet := slices.Clone(buf[:n])
		l.post(func() { l.onPacket(c, packet) })
	}
}

func (c *channel) write(packet []byte) {
	if _, err := c.socket.Write(packet); err != nil {
		c.close() // and the reader reports it
	}
}
