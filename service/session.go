package service

import (
	"bytes"
	"context"
	"errors"
	"net"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/tines/tines/client"
	"github.com/tines/tines/internal/ipc"
	"github.com/tines/tines/internal/jsonfile"
	"github.com/tines/tines/robot"
)

// maxPending bounds the answers that one connection may have waiting for a sync.
const maxPending = 1024

// session is one client's connection. It has a goroutine to itself, so a client
// that stalls holds up only its own requests.
type session struct {
	*Service
	socket net.Conn
	in     *ipc.Reader
	out    bytes.Buffer
	// pending is writes that are stored but not yet answered.
	pending []written
}

func newSession(s *Service, socket net.Conn) *session {
	return &session{Service: s, socket: socket, in: ipc.NewReader(socket)}
}

func (c *session) run() {
	for {
		body, err := c.in.Next()
		if err != nil && !errors.Is(err, ipc.ErrTooLong) {
			return
		}
		var req client.Request
		if err == nil {
			err = json.Unmarshal(body, &req)
		}
		if err == nil && (req.Kind == client.KindObserve || req.Kind == client.KindObserveBatch) {
			// Writes that were sent together share a sync.
			c.pending = append(c.pending, c.observe(&req))
			if c.in.Ready() && len(c.pending) < maxPending {
				continue
			}
			c.answerWrites()
		} else {
			c.answerWrites()
			if err != nil {
				c.refuse(malformed(err))
			} else if err := c.handle(&req); err != nil {
				c.refuse(err)
			}
		}
		if c.flush() != nil {
			return
		}
	}
}

// handle answers any request but a write, unless it fails.
func (c *session) handle(req *client.Request) error {
	switch req.Kind {
	case client.KindBelief:
		return c.belief(req)
	case client.KindEvents:
		return c.takeQueue()
	case client.KindStatus:
		return c.reportStatus(req)
	case client.KindList:
		return c.list()
	case client.KindWatch:
		return c.watch(req)
	case client.KindMessage:
		return c.message(req)
	case client.KindCancel:
		return c.cancel(req)
	case client.KindResolve:
		return c.resolveName(req)
	case client.KindTakeName:
		return c.claimName()
	}
	return robot.BadRequest("kind: there is no request %.40q", req.Kind)
}

// reply queues a response: its kind, then the fields of body.
func reply[T any](c *session, kind string, body T) error {
	return ipc.Append(&c.out, struct {
		Kind string `json:"kind"`
		Body T      `json:",embed"`
	}{kind, body})
}

func (c *session) refuse(err error) {
	e, ok := errors.AsType[*client.Error](err)
	if !ok {
		e = &client.Error{Message: err.Error(), Code: client.Storage}
	}
	e.Message, e.Detail = validText(e.Message), validText(e.Detail)
	_ = reply(c, client.KindError, e) // short valid text always encodes
}

func validText(s string) string { return string([]rune(s[:min(len(s), 1024)])) }

func (c *session) flush() error {
	_, err := c.out.WriteTo(c.socket)
	return err
}

// untilHangup returns a context that ends when the client hangs up. Nothing may
// be read from the client until stop has been called.
func (c *session) untilHangup() (ctx context.Context, stop func()) {
	ctx, cancel := context.WithCancel(c.ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		for n := 1; n <= c.in.Size(); n = c.in.Buffered() + 1 {
			if _, err := c.in.Peek(n); err != nil {
				break
			}
		}
		cancel()
	}()
	return ctx, func() {
		_ = c.socket.SetReadDeadline(time.Unix(1, 0))
		<-done
		_ = c.socket.SetReadDeadline(time.Time{})
	}
}

func malformed(err error) *client.Error {
	_, cause := jsonfile.Explain(err)
	e := robot.BadRequest("%s", cause)
	if notHex, ok := errors.AsType[client.HexError](err); ok {
		e.Message = notHex.Error()
	}
	return e
}
