// Package udp is a link over IP: Wi-Fi, Ethernet, a VPN. It finds its peers by
// beacons on the LAN, or calls those that are listed.
package udp

import (
	"cmp"
	"container/list"
	"math/rand/v2"
	"net"
	"net/netip"
	"slices"

	"github.com/tines/tines/transport"
	"github.com/tines/tines/transport/internal/events"
	"github.com/tines/tines/wire"
)

const (
	// mtu leaves room in an Ethernet frame for IPv6 or a tunnel's headers.
	mtu = 1400
	// rate is a modest Wi-Fi's.
	rate = 1 << 20
	// missedBeacons in a row lose a peer.
	missedBeacons = 5
)

// Link is a transport.Link and a transport.Gate over UDP.
type Link struct {
	host     transport.Host
	config   Config
	interval wire.Tick
	sockets  sockets
	self     beacon
	badge    transport.Badge // nil on an open link
	stamper  stamper         // likewise
	closed   bool
	due      wire.Tick

	peers  []*listedPeer
	listed map[netip.AddrPort]bool
	lans   []lan
	// unechoed counts the rounds of announcements since any was heard, ours included.
	unechoed int
	beats    beats

	byAddr     map[netip.AddrPort]*neighbour
	byHandle   map[transport.Addr]*neighbour
	unproven   list.List
	lastHandle transport.Addr
	events     events.Queue
}

// Open binds the link's sockets.
func Open(host transport.Host, config Config) (*Link, error) {
	if err := config.Validate(); err != nil {
		return nil, err
	}
	config.DiscoveryPort = cmp.Or(config.DiscoveryPort, DefaultDiscoveryPort)
	l := &Link{
		host: host, config: config, interval: wire.Tick(cmp.Or(config.BeaconMS, 1000)),
		self:   beacon{instance: rand.Uint64() | 1, id: host.ID},
		listed: map[netip.AddrPort]bool{}, beats: beats{},
		byAddr: map[netip.AddrPort]*neighbour{}, byHandle: map[transport.Addr]*neighbour{},
	}
	if err := l.sockets.open(config, host.Wake); err != nil {
		return nil, err
	}
	for _, peer := range config.Peers {
		l.list(peer)
	}
	return l, nil
}

// LocalAddr returns the address that the link listens on.
func (l *Link) LocalAddr() netip.AddrPort {
	return unmap(l.sockets.data.LocalAddr().(*net.UDPAddr).AddrPort())
}

// Poll returns the next event.
func (l *Link) Poll() (transport.Event, bool) {
	if l.closed {
		return transport.Event{}, false
	}
	now := l.host.Now()
	if now >= l.due && l.events.Empty() {
		l.beat(now)
	}
	for waiting := len(l.sockets.in); waiting > 0 && l.events.Empty(); waiting-- {
		l.receive(<-l.sockets.in, now)
	}
	return l.events.Pop()
}

// beat drops who has gone silent, and sends a round of beacons.
func (l *Link) beat(now wire.Tick) {
	// Nobody's silence counts while we were not listening, as after a stall.
	unheeded := now - l.due
	l.due = now + l.interval
	l.self.beat++
	l.unechoed++
	if refused := l.sockets.refusal.Swap(nil); refused != nil || len(l.lans) == 0 {
		l.unechoed = 0
	}
	calling := l.beacon(call).full(l.stamper, netip.Addr{})
	l.callListed(calling)
	for _, n := range l.byAddr {
		n.heard = min(n.heard+unheeded, now)
		l.tend(n, calling, now)
	}
	if l.sockets.discovery != nil {
		l.announce()
	}
}

func (l *Link) beacon(kind beaconKind) beacon {
	b := l.self
	b.kind = kind
	return b
}

func (l *Link) receive(d incoming, now wire.Tick) {
	if d.discovery {
		l.unechoed = 0
	}
	b, isBeacon := parseBeacon(d.data)
	back, welcome := l.wayBack(d)
	if !welcome || b.instance == l.self.instance || d.discovery && !isBeacon {
		return
	}
	n, isNews := l.hear(d.from, len(d.data), now)
	n.follow(back)
	if isBeacon {
		isNews = l.onBeacon(n, b, isNews)
		if l.fromFleet(b, d) && l.beats.current(b) && n.reach.heard(b.beat) {
			n.beaconed = now
		}
	}
	// A robot that hears none of our frames keeps sending handshakes. Once it is admitted its frames
	// do count, which spares a busy network the calls: the node notices if they acknowledge nothing.
	if isBeacon && b.kind == answer || !isBeacon && n.reach.answered && n.unproven == nil {
		isNews = isNews || n.reach.oneWay
		n.reach.confirm()
	}
	if n.reach.oneWay {
		return
	}
	if isNews {
		l.events.Push(transport.Contact, n.handle, nil)
	}
	if !isBeacon {
		l.events.Push(transport.Frame, n.handle, d.data)
	}
}

// onBeacon answers if it should, and says whether the sender is new or has restarted.
func (l *Link) onBeacon(n *neighbour, b beacon, isNew bool) (isNews bool) {
	restarted := n.instance != 0 && n.instance != b.instance
	if restarted {
		n.reach.restarted()
	}
	isNews = isNew || restarted
	n.instance, n.id = b.instance, b.id
	if l.badge != nil && b.id != (wire.NodeID{}) {
		l.badge.CheckBadge(nil, n.handle) // so that it knows of the open link
	}
	if b.kind == call || b.kind == announcement && isNews {
		l.sendBeacon(n, l.beacon(answer).short())
	}
	return isNews
}

// fromFleet says whether a beacon is a full one, from a robot that we should meet.
func (l *Link) fromFleet(b beacon, d incoming) bool {
	switch {
	case b.beat == 0:
		return false
	case l.badge == nil:
		return b.id != wire.NodeID{}
	}
	return l.stamper != nil && l.stamper.CheckStamp(d.data[stampAt:], b.stamped(d.from.Addr()))
}

// Send queues a frame.
func (l *Link) Send(to transport.Addr, frame []byte) error {
	n := l.byHandle[to]
	switch {
	case n == nil || n.reach.oneWay || l.closed:
		return transport.ErrUnreachable
	case len(frame) > mtu:
		return transport.ErrTooLarge
	}
	return l.sendTo(n, l.sockets.frames, slices.Clone(frame))
}

// Ready reports whether the socket's queue has room.
func (l *Link) Ready(transport.Addr) bool { return l.sockets.frames.Ready() }

// MTU is the same for every peer.
func (l *Link) MTU(transport.Addr) int { return mtu }

// Profile is the same for every peer.
func (l *Link) Profile(transport.Addr) transport.Profile { return transport.Profile{Rate: rate} }

// Identify returns the id in an open link's beacons.
func (l *Link) Identify(addr transport.Addr) (wire.NodeID, bool) {
	if n := l.byHandle[addr]; n != nil && l.badge == nil {
		return n.id, n.id != wire.NodeID{}
	}
	return wire.NodeID{}, false
}

// NextPoll says when the next beacon is due.
func (l *Link) NextPoll() wire.Tick {
	if !l.events.Empty() || len(l.sockets.in) > 0 {
		return 0
	}
	return l.due
}

// Close closes the sockets.
func (l *Link) Close() error {
	if l.closed {
		return nil
	}
	l.closed = true
	return l.sockets.close()
}
