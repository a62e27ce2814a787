package tcp

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"time"

	"github.com/tines/tines/transport"
	"github.com/tines/tines/wire"
)

// The time from the start of one call to the next doubles between these bounds. The
// upper one, and the time allowed for a call, bring a link back within 10 s.
const (
	minBackoff  wire.Tick = 250
	maxBackoff  wire.Tick = 8000
	dialTimeout           = 8 * time.Second
)

var (
	errOurselves = errors.New("it is this link")
	errSpare     = errors.New("another connection leads there")
	errOpenPeer  = errors.New("its link is open, and this one is keyed")
	errKeyedPeer = errors.New("its link is keyed, and this one is open")
	errWrongKey  = errors.New("it answers, but does not take this robot's fleet key")
)

// target is a listed peer.
type target struct {
	address string
	dialing bool
	// conn is the connection that was dialled, and standIn one that makes it needless.
	conn, standIn *conn
	backoff       wire.Tick
	dialAt        wire.Tick
	// failure is why the last call came to nothing.
	failure error
}

// tendTarget calls a peer if that is due, and returns when it next may be.
func (l *Link) tendTarget(t *target, now wire.Tick) wire.Tick {
	switch {
	case t.dialing, t.conn != nil, t.standIn != nil && t.standIn.state != closed:
		return wire.Never
	case now < t.dialAt:
		return t.dialAt
	}
	t.dialing, t.standIn = true, nil
	t.backoff = min(max(2*t.backoff, minBackoff), maxBackoff)
	t.dialAt = now + t.backoff - rand.N(t.backoff/4) // so that an office's sites drift apart
	l.workers.Go(func() { l.dial(t) })
	return wire.Never
}

// dial looks the name up afresh, and tries each of its addresses.
func (l *Link) dial(t *target) {
	dialer := net.Dialer{Timeout: dialTimeout, Control: tune}
	socket, err := dialer.DialContext(l.ctx, "tcp", t.address)
	if err != nil {
		l.post(func() { t.dialing, t.failure, l.due = false, err, 0 })
		return
	}
	l.handOver(socket, func() { t.dialing, t.conn = false, l.add(socket.(*net.TCPConn), t) })
}

func (t *target) reached() { t.backoff, t.failure = 0, nil }

func (t *target) ended(c *conn, cause error) {
	t.conn = nil
	switch {
	case errors.Is(cause, errOurselves), errors.Is(cause, errSpare):
		t.failure = nil
	case c.state == established && !errors.Is(cause, errSilent):
		// It may only have restarted, which the next call shows.
	case c.state == proving && c.unprovenFrames > 0: // its heartbeat came, so the path is sound
		t.failure = errWrongKey
	default:
		t.failure = cause
	}
}

// mismatch says why a link cannot talk to one that sent a preamble.
func (p preamble) mismatch(other preamble) error {
	switch {
	case p.Instance == other.Instance:
		return errOurselves // one config may serve the office and its sites
	case p.keyed() == other.keyed():
		return nil
	case p.keyed():
		return errOpenPeer
	}
	return errKeyedPeer
}

// dropIfSpare hangs up a call to a link that another connection reaches: an earlier
// call of ours, or one of its own if it has the smaller instance. Both ends thus keep the same one.
func (l *Link) dropIfSpare(c *conn) bool {
	if c.target == nil {
		return false
	}
	for _, other := range l.conns {
		ours := other.target != nil && other.carries() && !c.carries()
		theirs := other.target == nil && other.state == established && other.peer.Instance < l.self.Instance
		if other.peer.Instance == c.peer.Instance && (ours || theirs) {
			c.target.standIn = other
			l.drop(c, errSpare)
			return true
		}
	}
	return false
}

func (t *target) problem() transport.Problem {
	code, next := "connect_failed", `check that it runs with a tcp link's "listen" on that port, and that firewalls let the port through`
	_, unresolved := errors.AsType[*net.DNSError](t.failure)
	switch {
	case unresolved:
		code, next = "unknown_host", "check the name and this machine's DNS, or list an IP address"
	case errors.Is(t.failure, errWrongKey):
		code, next = "wrong_key", "give both the same key (files from one `tines fleet` folder, or one key file) and restart"
	case errors.Is(t.failure, errOpenPeer):
		code, next = "open_peer", `remove "open" from its link, and give it the fleet key`
	case errors.Is(t.failure, errKeyedPeer):
		code, next = "keyed_peer", transport.KeyedPeerProblem().Next
	}
	return transport.Problem{Code: code, Text: fmt.Sprintf("cannot reach %s: %v", t.address, t.failure), Next: next + "; the link keeps trying"}
}
