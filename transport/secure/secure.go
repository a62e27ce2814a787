// Package secure closes a link to everyone who lacks the fleet key.
//
// It runs Noise_NNpsk0_25519_ChaChaPoly_BLAKE2s over any other link, and shows
// the node only peers that have proved the key. docs/link-formats.md has the format.
package secure

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/tines/tines/transport"
	"github.com/tines/tines/transport/internal/events"
	"github.com/tines/tines/wire"
)

// maxSkipped is how many of the inner link's events one Poll may spend on
// strangers and handshakes before the node gets its turn.
const maxSkipped = 64

// Link is a transport.Link that encrypts another.
type Link struct {
	host  transport.Host
	inner transport.Link
	gate  transport.Gate // inner, if it is one
	keys  []Key
	// random gives the ephemeral keys.
	random io.Reader

	paths      map[transport.Addr]*path
	byID       map[wire.NodeID]*peer
	byHandle   map[transport.Addr]*peer
	lastHandle transport.Addr
	dials      map[index]*dial
	sessions   map[index]*session
	opened     map[ephemeral]*session
	offers     []*session // oldest first

	due       wire.Tick
	waiting   bool // a message of our own is, for Busy to clear
	sightings [len(problems)]map[transport.Addr]wire.Tick
	badges    int
	closed    bool

	events               events.Queue
	frame, plain, sealed []byte
}

// New wraps a link that has not been polled yet, and takes it over. It prefers
// the first key, and accepts any.
func New(host transport.Host, inner transport.Link, keys []Key) (*Link, error) {
	return NewWithRandom(host, inner, keys, rand.Reader)
}

// NewWithRandom is New for simulations, which must repeat. It draws its ephemeral keys
// from random, which must not fail. Whoever can predict random can read the link.
func NewWithRandom(host transport.Host, inner transport.Link, keys []Key, random io.Reader) (*Link, error) {
	if len(keys) == 0 || len(keys) > MaxKeys {
		return nil, fmt.Errorf("a keyed link needs 1 to %d fleet keys, and has %d", MaxKeys, len(keys))
	}
	l := &Link{
		host: host, inner: inner, keys: slices.Clone(keys), random: random,
		paths: map[transport.Addr]*path{}, byID: map[wire.NodeID]*peer{}, byHandle: map[transport.Addr]*peer{},
		dials: map[index]*dial{}, sessions: map[index]*session{}, opened: map[ephemeral]*session{},
		frame: make([]byte, wire.HeaderLen, wire.HeaderLen+wire.MaxFrame),
	}
	l.gate, _ = inner.(transport.Gate)
	if l.gate != nil {
		l.gate.Restrict(l)
	}
	return l, nil
}

// Poll returns the next event of an authenticated peer.
func (l *Link) Poll() (transport.Event, bool) {
	if l.closed {
		return transport.Event{}, false
	}
	now := l.host.Now()
	for skipped := 0; l.events.Empty(); skipped++ {
		if skipped == maxSkipped {
			l.host.Wake()
			break
		}
		event, ok := l.inner.Poll()
		if !ok {
			break
		}
		switch event.Kind {
		case transport.Contact:
			l.onContact(event.Addr, now)
		case transport.Lost:
			l.onLost(event.Addr)
		case transport.Frame:
			l.onMessage(event.Addr, event.Frame, now)
		}
	}
	if l.events.Empty() && (now >= l.due || l.waiting) {
		l.tend(now)
	}
	return l.events.Pop()
}

// tend sends the link's own messages, and works out when it next has to.
func (l *Link) tend(now wire.Tick) {
	l.due, l.waiting = wire.Never, false
	for len(l.offers) > 0 && now >= l.offers[0].offer.expires {
		l.forget(l.offers[0])
	}
	for _, s := range l.offers {
		l.tendOffer(s.offer)
	}
	// In a fixed order, so that a simulation is exact for its seed.
	for _, i := range slices.Sorted(maps.Keys(l.dials)) {
		l.tendDial(l.dials[i], now)
	}
	for _, handle := range slices.Sorted(maps.Keys(l.byHandle)) {
		l.tendPeer(l.byHandle[handle], now)
	}
}

// wakeAt sets a timer. One that is overdue waits for the inner link's wake-up.
func (l *Link) wakeAt(at, now wire.Tick) {
	if at > now {
		l.due = min(l.due, at)
	}
}

// mustWait says whether a message of the link's own met Busy. If so, every Poll
// tries again, which puts it ahead of the node's frames.
func (l *Link) mustWait(err error) bool {
	busy := errors.Is(err, transport.ErrBusy)
	l.waiting = l.waiting || busy
	return busy
}

// roundTrip is how long to wait for an answer, allowing for other traffic.
func (l *Link) roundTrip(to transport.Addr) wire.Tick {
	const latency, queuedBytes, assumedRate = 100, 600, 1000
	rate := l.inner.Profile(to).Rate
	if rate <= 0 {
		rate = assumedRate
	}
	return latency + wire.Tick(queuedBytes*1000/rate)
}

func (l *Link) onMessage(from transport.Addr, message []byte, now wire.Tick) {
	switch {
	case len(message) < wire.HeaderLen:
	case message[0] == wire.Version:
		l.notice(openPeer, from)
	case message[0]&kindMask == kindData:
		l.onData(from, message)
	case len(message) != handshakeLen:
	case message[0]&kindMask == kindResponse:
		l.onResponse(message, now)
	case string(message[:prefixLen]) == initiationPrefix:
		l.onInitiation(from, message, now)
	}
}

func (l *Link) onData(from transport.Addr, message []byte) {
	s := l.sessions[indexOf(message)]
	if s == nil || len(message) > wire.MaxFrame+Overhead {
		return
	}
	// Decrypt so that the tag lands just before the body's place in a whole frame.
	frame, latest, ok := s.open(l.frame[:wire.HeaderLen-1], message)
	if !ok || len(frame) < wire.HeaderLen {
		return
	}
	if s.offer != nil {
		if !l.acceptable(s.id, from) {
			return
		}
		l.closeOffer(s)
		l.establish(s, from)
	}
	p := l.byID[s.id]
	p.heard()
	if latest && from != p.via && l.acceptable(s.id, from) {
		l.bind(p, from)
	}
	if latest && from == p.via {
		l.follow(p, s)
	}
	switch tag := frame[wire.HeaderLen-1]; tag {
	case tagPing:
		p.owesPong, l.due = true, 0
	case tagPong:
	default:
		wire.AppendHeader(frame[:0], wire.Tag(tag), &s.id)
		l.events.Push(transport.Frame, p.handle, frame)
	}
}

// Send encrypts a frame of this node's.
func (l *Link) Send(to transport.Addr, frame []byte) error {
	p := l.byHandle[to]
	switch {
	case p == nil || l.closed:
		return transport.ErrUnreachable
	case len(frame) > l.MTU(to):
		return transport.ErrTooLarge
	}
	if sender, ok := wire.Sender(frame); !ok || sender != l.host.ID || frame[1] >= tagPing {
		return errors.New("secure: not a frame of this node")
	}
	l.plain = append(append(l.plain[:0], frame[1]), frame[wire.HeaderLen:]...)
	if err := l.transmit(p, l.plain); err != nil {
		return err
	}
	p.owesPong = false
	p.unanswered++
	if p.unanswered == maxUnanswered {
		l.doubt(p, l.host.Now()+l.patience(p.via))
	}
	return nil
}

// Ready asks the inner link.
func (l *Link) Ready(to transport.Addr) bool { return transport.Ready(l.inner, l.via(to)) }

// patience is how long frames may go unanswered before the peer is pinged.
func (l *Link) patience(to transport.Addr) wire.Tick {
	if l.inner.Profile(to).Quiet {
		return quietPatience
	}
	return 10 * l.roundTrip(to)
}

func (l *Link) transmit(p *peer, plain []byte) error {
	s := p.session()
	l.sealed = s.seal(l.sealed, plain)
	err := l.inner.Send(p.via, l.sealed)
	// After Busy nothing has left, so the counter is still unused. Spending it
	// would let a long wait carry it beyond what 16 bits can tell the peer.
	if !errors.Is(err, transport.ErrBusy) {
		s.sent++
	}
	return err
}

// MTU is the inner link's, less Overhead.
func (l *Link) MTU(to transport.Addr) int {
	return min(l.inner.MTU(l.via(to))-Overhead, wire.MaxFrame)
}

// Profile is the inner link's, but rules out a classic peer.
func (l *Link) Profile(to transport.Addr) transport.Profile {
	profile := l.inner.Profile(l.via(to))
	profile.NoClassic = true
	return profile
}

func (l *Link) via(handle transport.Addr) transport.Addr {
	if p := l.byHandle[handle]; p != nil {
		return p.via
	}
	return 0
}

// Identify returns the id that a peer gave in its handshake.
func (l *Link) Identify(addr transport.Addr) (wire.NodeID, bool) {
	if p := l.byHandle[addr]; p != nil {
		return p.id, true
	}
	return wire.NodeID{}, false
}

// NextPoll says when a timer of either link is due.
func (l *Link) NextPoll() wire.Tick {
	if !l.events.Empty() {
		return 0
	}
	return min(l.due, l.inner.NextPoll())
}

// Close closes the inner link.
func (l *Link) Close() error {
	l.closed = true
	return l.inner.Close()
}
