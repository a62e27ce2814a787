// Package udp is a link over IP: Wi-Fi, Ethernet, a VPN. It finds its peers by
// beacons on the LAN, or calls those that are listed.
package udp

import (
	"cmp"
	"container/list"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"slices"
	"sync/atomic"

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
	closed   bool

	resolutions []atomic.Pointer[resolution] // one for each of config.Peers
	listed      map[netip.AddrPort]bool
	subnets     []netip.Prefix
	due         wire.Tick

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
		self:        beacon{instance: rand.Uint64() | 1, id: host.ID},
		resolutions: make([]atomic.Pointer[resolution], len(config.Peers)), listed: map[netip.AddrPort]bool{},
		byAddr: map[netip.AddrPort]*neighbour{}, byHandle: map[transport.Addr]*neighbour{},
	}
	listen, _ := config.listenAddr()
	var err error
	if l.sockets.data, err = net.ListenUDP("udp", net.UDPAddrFromAddrPort(listen)); err != nil {
		return nil, fmt.Errorf(`%w; choose another address or port with "listen"`, err)
	}
	if config.discovers() {
		if l.sockets.discovery, err = listenShared(uint16(config.DiscoveryPort)); err != nil {
			l.sockets.data.Close()
			return nil, fmt.Errorf(`%w; choose another port for the whole fleet with "discovery_port"`, err)
		}
	}
	l.sockets.start(host.Wake)
	for i, peer := range config.Peers {
		t, _ := parseTarget(peer)
		if ip, err := netip.ParseAddr(t.host); err == nil {
			l.resolutions[i].Store(&resolution{addrs: []netip.AddrPort{netip.AddrPortFrom(ip.Unmap(), t.port)}})
			continue
		}
		l.resolutions[i].Store(&resolution{})
		l.sockets.workers.Go(func() {
			resolve(l.sockets.ctx, t, func(r resolution) { l.resolutions[i].Store(&r) })
		})
	}
	return l, nil
}

// LocalAddr returns the address that the link listens on.
func (l *Link) LocalAddr() netip.AddrPort {
	addr := l.sockets.data.LocalAddr().(*net.UDPAddr).AddrPort()
	return netip.AddrPortFrom(addr.Addr().Unmap(), addr.Port())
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
	l.sockets.refusal.Store(nil)
	calling := l.beacon(call)

	clear(l.listed)
	for i := range l.resolutions {
		for _, addr := range l.resolutions[i].Load().addrs {
			l.listed[addr] = true
			if l.byAddr[addr] == nil {
				l.sockets.send(addr, calling)
			}
		}
	}
	for _, n := range l.byAddr {
		n.heard = min(n.heard+unheeded, now)
		// Wi-Fi loses broadcasts freely, so ask before giving up.
		if silence := now - n.heard; silence >= missedBeacons*l.interval {
			l.lose(n)
		} else if silence > l.interval*3/2 {
			_ = l.sendTo(n, calling)
		}
	}
	if l.sockets.discovery != nil {
		l.subnets = subnets(l.config.Interfaces, l.LocalAddr().Addr())
		for _, subnet := range l.subnets {
			l.sockets.send(netip.AddrPortFrom(broadcastAddr(subnet), uint16(l.config.DiscoveryPort)), l.beacon(announcement))
		}
	}
}

func (l *Link) beacon(kind beaconKind) []byte {
	return beacon{kind, l.self.instance, l.self.id}.marshal()
}

func (l *Link) receive(d datagram, now wire.Tick) {
	b, isBeacon := parseBeacon(d.data)
	onLAN := func(subnet netip.Prefix) bool { return subnet.Contains(d.addr.Addr()) }
	if b.instance == l.self.instance || d.broadcast && (!isBeacon || !slices.ContainsFunc(l.subnets, onLAN)) {
		return
	}
	n, isNews := l.hear(d.addr, len(d.data), now)
	if isBeacon {
		isNews = isNews || n.instance != 0 && n.instance != b.instance
		n.instance, n.id = b.instance, b.id
		if l.badge != nil && b.id != (wire.NodeID{}) {
			l.badge.CheckBadge(nil, n.handle) // so that it knows of the open link
		}
		if b.kind == call || b.kind == announcement && isNews {
			_ = l.sendTo(n, l.beacon(answer))
		}
	}
	if isNews {
		l.events.Push(transport.Contact, n.handle, nil)
	}
	if !isBeacon {
		l.events.Push(transport.Frame, n.handle, d.data)
	}
}

// Send queues a frame.
func (l *Link) Send(to transport.Addr, frame []byte) error {
	n := l.byHandle[to]
	switch {
	case n == nil || l.closed:
		return transport.ErrUnreachable
	case len(frame) > mtu:
		return transport.ErrTooLarge
	}
	return l.sendTo(n, frame)
}

// Ready reports whether the socket's queue has room.
func (l *Link) Ready(transport.Addr) bool { return l.sockets.out.Ready() }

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

// Health lists what keeps the link from looking for peers.
func (l *Link) Health() (health []transport.Problem) {
	if l.sockets.discovery != nil && l.due != 0 && len(l.subnets) == 0 {
		health = append(health, transport.Problem{
			Code: "no_network", Text: "no interface that may be used is up with an IPv4 subnet, so no beacon is sent",
			Next: `join a network, or check "interfaces"; the link starts by itself when one is up`,
		})
	}
	for i := range l.resolutions {
		if r := l.resolutions[i].Load(); r.err != nil && r.addrs == nil {
			health = append(health, transport.Problem{
				Code: "unknown_host", Text: fmt.Sprintf("peer %q does not resolve: %v", l.config.Peers[i], r.err),
				Next: "check the name, or list an IP address; the link keeps trying",
			})
		}
	}
	for _, n := range l.byAddr {
		if l.badge == nil && n.instance != 0 && n.id == (wire.NodeID{}) {
			health = append(health, transport.KeyedPeerProblem())
			break
		}
	}
	if err := l.sockets.refusal.Load(); err != nil {
		health = append(health, transport.Problem{
			Code: "send_forbidden", Text: (*err).Error(), Next: "let the link's UDP ports through the firewall",
		})
	}
	return health
}

// Close closes the sockets.
func (l *Link) Close() error {
	if l.closed {
		return nil
	}
	l.closed = true
	return l.sockets.close()
}
