package tcp

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"net/netip"

	"github.com/tines/tines/transport"
	"github.com/tines/tines/transport/internal/outbox"
	"github.com/tines/tines/wire"
)

const (
	// heartbeatEvery is the longest that an end says nothing.
	heartbeatEvery wire.Tick = 8000
	// deadAfter leaves a heartbeat time to be resent a few times.
	deadAfter wire.Tick = 14_000
	// stuckAfter is how long a peer may take no bytes.
	stuckAfter wire.Tick = 30_000
	// proveWithin is the time that a connection gets to be established.
	proveWithin wire.Tick = 10_000
)

const (
	// maxUnprovenFrames allows for a handshake with each key, several times over.
	maxUnprovenFrames = 128
	// queueLen is the frames that wait to be written.
	queueLen = 4
)

var (
	errHungUp   = errors.New("it hung up")
	errSilent   = errors.New("it has gone silent")
	errStuck    = errors.New("it has stopped reading")
	errUnproven = errors.New("it did not open a session")
)

type state uint8

const (
	opening     state = iota // until a preamble comes that suits
	proving                  // on a keyed link, until Admit
	established              // frames cross without limit
	closed
)

// conn is a connection. Only socket and out are for its goroutines.
type conn struct {
	socket *net.TCPConn
	out    *outbox.Outbox[[]byte]
	cancel context.CancelFunc

	handle transport.Addr
	// target is nil if the peer called, and source is then where from.
	target *target
	source netip.Prefix
	state  state
	peer   preamble

	unprovenFrames      int
	opened, heard, sent wire.Tick
}

// add takes in a socket, and starts its goroutines.
func (l *Link) add(socket *net.TCPConn, t *target) *conn {
	now := l.host.Now()
	ctx, cancel := context.WithCancel(l.ctx)
	l.lastHandle++
	c := &conn{
		socket: socket, out: outbox.New[[]byte](queueLen, l.host.Wake), cancel: cancel,
		handle: l.lastHandle, target: t, opened: now, heard: now, sent: now,
	}
	l.conns[c.handle] = c
	l.due = min(l.due, now+heartbeatEvery)
	c.out.Put(l.self.marshal())
	l.workers.Go(func() {
		// After a failed write, the reader fails too.
		c.out.Drain(ctx, func(record []byte) { _ = write(socket, record) })
	})
	l.workers.Go(func() {
		err := l.read(c)
		if errors.Is(err, io.EOF) {
			err = errHungUp
		}
		l.post(func() { l.drop(c, err) })
	})
	return c
}

func (l *Link) read(c *conn) error {
	r := bufio.NewReader(c.socket)
	peer, err := readPreamble(r)
	if err != nil {
		return err
	}
	l.post(func() { l.hearPreamble(c, peer) })
	for {
		frame, err := readRecord(r)
		if err != nil {
			return err
		}
		l.post(func() { l.hearFrame(c, frame) })
	}
}

// hearPreamble leaves it to the caller to hang up on a bad match, since the caller reports it.
func (l *Link) hearPreamble(c *conn, peer preamble) {
	c.peer = peer
	mismatch := l.self.mismatch(peer)
	switch {
	case c.state == closed:
	case mismatch != nil:
		if c.target != nil {
			l.drop(c, mismatch)
		}
	case l.dropIfSpare(c):
	case !l.self.keyed():
		l.establish(c)
		l.events.Push(transport.Contact, c.handle, nil)
	default:
		c.state = proving
		// Only the caller starts a handshake, so a stranger that calls is not sent one.
		if c.target != nil {
			l.events.Push(transport.Contact, c.handle, nil)
		}
	}
}

func (l *Link) establish(c *conn) {
	c.state = established
	if c.target != nil {
		c.target.reached()
	}
	for _, t := range l.targets {
		if t.conn != nil && t.conn != c {
			l.dropIfSpare(t.conn)
		}
	}
}

func (l *Link) hearFrame(c *conn, frame []byte) {
	c.heard = l.host.Now()
	if c.state != established {
		c.unprovenFrames++
	}
	switch {
	case c.unprovenFrames > maxUnprovenFrames:
		l.drop(c, errUnproven)
	case c.carries() && len(frame) > 0:
		l.events.Push(transport.Frame, c.handle, frame)
	}
}

func (c *conn) carries() bool { return c.state == proving || c.state == established }

func (c *conn) send(frame []byte, now wire.Tick) bool {
	if !c.out.Put(record(frame)) {
		return false
	}
	c.sent = now
	return true
}

// tend sends a heartbeat if one is due. It returns when it is next needed, or why to hang up.
func (c *conn) tend(now wire.Tick) (due wire.Tick, err error) {
	due, err = c.heard+deadAfter, errSilent
	if c.state != established {
		due, err = c.opened+proveWithin, errUnproven
	}
	switch {
	case now >= due:
		return 0, err
	case now < c.sent+heartbeatEvery, c.send(nil, now):
		return min(due, c.sent+heartbeatEvery), nil
	case now >= c.sent+stuckAfter:
		return 0, errStuck
	}
	return min(due, now+1000), nil
}

func (l *Link) drop(c *conn, cause error) {
	if c.state == closed {
		return
	}
	if c.carries() {
		l.events.Push(transport.Lost, c.handle, nil)
	}
	if c.target != nil {
		c.target.ended(c, cause)
	}
	if len(l.targets) > 0 {
		l.due = 0 // one may have been waiting for this
	}
	c.state = closed
	c.cancel()
	_ = c.socket.SetLinger(0) // so that the kernel keeps nothing for it either
	c.socket.Close()
	l.strangers.remove(c)
	delete(l.conns, c.handle)
}
