package serial

import (
	"context"
	"net"
	"time"
)

const (
	dialTimeout = 4 * time.Second
	// hostTimeout is how long a modem's host may acknowledge nothing. One that loses power
	// closes no connection, and by default TCP would wait for a quarter of an hour.
	hostTimeout = 6 * time.Second
)

// dial connects to a modem that is behind a socket.
func dial(ctx context.Context, network, address string) (net.Conn, error) {
	dialer := net.Dialer{Timeout: dialTimeout}
	if network == "tcp" {
		dialer.KeepAliveConfig = net.KeepAliveConfig{Enable: true, Idle: hostTimeout / 2, Interval: hostTimeout / 6, Count: 3}
		dialer.Control = limitRetransmission
	}
	return dialer.DialContext(ctx, network, address)
}
