// Package client talks to a running tines service over its Unix socket.
//
// A Client opens connections as it needs them, so it is safe for concurrent use
// and carries on after the service restarts.
package client

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"sync"

	"github.com/go-json-experiment/json"

	"github.com/tines/tines/internal/ipc"
)

// SystemSocket is where the packaged service listens.
const SystemSocket = "/run/tines/" + ipc.SocketName

// DefaultSocket returns $TINES_SOCKET, or else the socket of the user's own
// service, unless only the packaged service is there.
func DefaultSocket() string {
	if path := os.Getenv("TINES_SOCKET"); path != "" {
		return path
	}
	dir, err := ipc.StateDir()
	own := filepath.Join(dir, ipc.SocketName)
	if err != nil || !exists(own) && exists(filepath.Dir(SystemSocket)) {
		return SystemSocket
	}
	return own
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Client is a handle on one service.
type Client struct {
	path string
	mu   sync.Mutex
	idle []*conn
}

// New returns a client of the service at path, or at DefaultSocket if that is empty.
func New(path string) *Client {
	if path == "" {
		path = DefaultSocket()
	}
	return &Client{path: path}
}

// Close closes the idle connections. Calls under way end with their contexts.
func (c *Client) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, conn := range c.idle {
		conn.Close()
	}
	c.idle = nil
	return nil
}

type conn struct {
	net.Conn
	in  *ipc.Reader
	out bytes.Buffer
}

func (c *Client) connect(ctx context.Context) (_ *conn, reused bool, err error) {
	c.mu.Lock()
	if n := len(c.idle); n > 0 {
		defer c.mu.Unlock()
		idle := c.idle[n-1]
		c.idle = c.idle[:n-1]
		return idle, true, nil
	}
	c.mu.Unlock()
	socket, err := new(net.Dialer).DialContext(ctx, "unix", c.path)
	if err != nil {
		return nil, false, unavailable(ctx, err)
	}
	return &conn{Conn: socket, in: ipc.NewReader(socket)}, false, nil
}

// exchange sends a request, and passes on responses until each says it is done.
func (c *Client) exchange(ctx context.Context, req *Request, each func(body []byte) (done bool, err error)) error {
	conn, reused, err := c.connect(ctx)
	if err != nil {
		return err
	}
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	done := false
	defer func() {
		if stop() && done {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.idle = append(c.idle, conn)
		} else {
			conn.Close()
		}
	}()
	conn.out.Reset()
	if err := ipc.Append(&conn.out, req); err != nil {
		return err
	}
	if n, err := conn.Write(conn.out.Bytes()); err != nil {
		if reused && n == 0 && ctx.Err() == nil { // the service restarted meanwhile, and saw nothing
			return c.exchange(ctx, req, each)
		}
		return unavailable(ctx, err)
	}
	for !done {
		body, err := conn.in.Next()
		if err != nil {
			return unavailable(ctx, err)
		}
		if bytes.HasPrefix(body, []byte(`{"kind":"`+KindError+`"`)) {
			refusal := new(Error)
			if err := json.Unmarshal(body, refusal); err != nil {
				return err
			}
			done = true
			return refusal
		}
		if done, err = each(body); err != nil {
			return err
		}
	}
	return nil
}

func unavailable(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return fmt.Errorf("%w: %w", ErrUnavailable, err)
}

func call[T any](ctx context.Context, c *Client, req Request) (response T, err error) {
	err = c.exchange(ctx, &req, func(body []byte) (bool, error) { return true, json.Unmarshal(body, &response) })
	return response, err
}
