// Package tcp is a link for networks where only outgoing TCP passes, as from a site
// to an office. One end calls, and frames then cross both ways.
//
// Each end of a connection sends a preamble, and then frames with their lengths. On a
// keyed link, a caller is a stranger until it is admitted: it has a few seconds and
// a few frames, and may be pushed out. docs/office.md has the format and the limits.
package tcp

import (
	"context"
	"io"
	"math/rand/v2"
	"net"
	"net/netip"
	"strconv"
	"sync"

	"github.com/tines/tines/transport"
	"github.com/tines/tines/transport/internal/events"
	"github.com/tines/tines/transport/internal/hostport"
	"github.com/tines/tines/wire"
)

// rate is a modest cellular uplink's, so a peer that is also on the LAN is met there.
const rate = 128 << 10

// Link is a transport.Link, Pacer and Gate over TCP.
type Link struct {
	host     transport.Host
	self     preamble
	listener *net.TCPListener

	// inbox is how goroutines get work done on the polling one, which alone touches the tables.
	inbox      chan func()
	targets    []*target
	conns      map[transport.Addr]*conn
	strangers  strangers
	lastHandle transport.Addr
	due        wire.Tick
	events     events.Queue

	ctx     context.Context
	cancel  context.CancelFunc
	workers sync.WaitGroup
}

// Open binds the link's port, if it listens. It calls its peers from the first Poll on.
func Open(host transport.Host, config Config) (*Link, error) {
	if err := config.Validate(); err != nil {
		return nil, err
	}
	l := &Link{
		host: host, self: preamble{Instance: rand.Uint64(), ID: host.ID}, inbox: make(chan func(), 256),
		conns: map[transport.Addr]*conn{}, strangers: strangers{bySource: map[netip.Prefix][]*conn{}},
	}
	for _, peer := range config.Peers {
		name, port, _ := hostport.Remote(peer, DefaultPort)
		l.targets = append(l.targets, &target{address: net.JoinHostPort(name, strconv.Itoa(int(port)))})
	}
	var err error
	if config.Listen != "" {
		if l.listener, err = listen(config.Listen); err != nil {
			return nil, err
		}
	}
	l.ctx, l.cancel = context.WithCancel(context.Background())
	if l.listener != nil {
		l.workers.Go(l.accept)
	}
	return l, nil
}

func listen(address string) (*net.TCPListener, error) {
	at, _ := hostport.Local(address)
	config := net.ListenConfig{Control: tune}
	config.SetMultipathTCP(false) // whose sockets lack the options that tune sets
	listener, err := config.Listen(context.Background(), "tcp", at.String())
	if err != nil {
		return nil, err
	}
	return listener.(*net.TCPListener), nil
}

// LocalAddr returns the address that the link listens on, which is invalid if there is none.
func (l *Link) LocalAddr() netip.AddrPort {
	if l.listener == nil {
		return netip.AddrPort{}
	}
	return l.listener.Addr().(*net.TCPAddr).AddrPort()
}

// post waits for room, so a peer that sends faster than the node reads is held back by TCP.
func (l *Link) post(work func()) {
	select {
	case l.inbox <- work:
		l.host.Wake()
	case <-l.ctx.Done():
	}
}

// handOver posts the work that takes in a socket, and closes the socket if the link closes first.
func (l *Link) handOver(socket io.Closer, take func()) {
	keep := context.AfterFunc(l.ctx, func() { socket.Close() })
	l.post(func() {
		keep()
		take()
	})
}

// Poll returns the next event.
func (l *Link) Poll() (transport.Event, bool) {
	if l.ctx.Err() != nil {
		return transport.Event{}, false
	}
	for waiting := len(l.inbox); waiting > 0 && l.events.Empty(); waiting-- {
		(<-l.inbox)()
	}
	if now := l.host.Now(); now >= l.due {
		l.tend(now)
	}
	return l.events.Pop()
}

func (l *Link) tend(now wire.Tick) {
	next := wire.Never
	for _, c := range l.conns {
		if due, err := c.tend(now); err != nil {
			l.drop(c, err)
		} else {
			next = min(next, due)
		}
	}
	for _, t := range l.targets {
		next = min(next, l.tendTarget(t, now))
	}
	l.due = next
}

// Send queues a frame.
func (l *Link) Send(to transport.Addr, frame []byte) error {
	switch c := l.conns[to]; {
	case c == nil || !c.carries():
		return transport.ErrUnreachable
	case len(frame) > wire.MaxFrame:
		return transport.ErrTooLarge
	case !c.send(frame, l.host.Now()):
		return transport.ErrBusy
	}
	return nil
}

// Ready reports whether a connection's queue has room.
func (l *Link) Ready(to transport.Addr) bool {
	c := l.conns[to]
	return c == nil || c.out.Ready()
}

// MTU is the largest frame, since TCP cuts it up as the path needs.
func (l *Link) MTU(transport.Addr) int { return wire.MaxFrame }

// Profile is the same for every peer. Heartbeats show who is alive.
func (l *Link) Profile(transport.Addr) transport.Profile {
	return transport.Profile{Rate: rate, NoClassic: true, Quiet: true}
}

// Identify returns the id in an open link's preamble.
func (l *Link) Identify(addr transport.Addr) (wire.NodeID, bool) {
	if c := l.conns[addr]; c != nil && !c.peer.keyed() {
		return c.peer.ID, true
	}
	return wire.NodeID{}, false
}

// Restrict keeps the node's id out of preambles, and makes each connection prove itself.
func (l *Link) Restrict(transport.Badge) { l.self.ID = wire.NodeID{} }

// Admit lifts the limits on a connection.
func (l *Link) Admit(addr transport.Addr) {
	if c := l.conns[addr]; c != nil && c.state == proving {
		l.strangers.remove(c)
		l.establish(c)
	}
}

// NextPoll says when a heartbeat, a deadline or a call is due.
func (l *Link) NextPoll() wire.Tick {
	if !l.events.Empty() || len(l.inbox) > 0 {
		return 0
	}
	return l.due
}

// Health lists the peers that cannot be reached. Callers are never a problem, since
// anyone on the internet can be one.
func (l *Link) Health() (health []transport.Problem) {
	for _, t := range l.targets {
		if t.failure != nil {
			health = append(health, t.problem())
		}
	}
	return health
}

// Close hangs up on everyone.
func (l *Link) Close() (err error) {
	if l.listener != nil && l.ctx.Err() == nil {
		err = l.listener.Close()
	}
	l.cancel()
	for _, c := range l.conns {
		l.drop(c, net.ErrClosed)
	}
	l.workers.Wait()
	return err
}
