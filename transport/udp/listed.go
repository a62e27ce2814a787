package udp

import (
	"context"
	"net"
	"net/netip"
	"sync/atomic"
	"time"
)

// listedPeer is an entry of Config.Peers.
type listedPeer struct {
	name       string
	resolution atomic.Pointer[resolution]
}

// resolution is the latest word on a listed peer's name.
type resolution struct {
	addrs []netip.AddrPort
	err   error
}

// list starts to follow a peer.
func (l *Link) list(name string) {
	p := &listedPeer{name: name}
	l.peers = append(l.peers, p)
	t, _ := parseTarget(name)
	if ip, err := netip.ParseAddr(t.host); err == nil {
		p.resolution.Store(&resolution{addrs: []netip.AddrPort{netip.AddrPortFrom(ip.Unmap(), t.port)}})
		return
	}
	p.resolution.Store(&resolution{})
	l.sockets.workers.Go(func() { p.resolve(l.sockets.ctx, t) })
}

// resolve follows a name, which may appear or move. While it does not resolve,
// its last addresses stand.
func (p *listedPeer) resolve(ctx context.Context, t target) {
	var last resolution
	for {
		ips, err := net.DefaultResolver.LookupNetIP(ctx, "ip", t.host)
		wait := 2 * time.Second
		last.err = err
		if err == nil {
			wait, last.addrs = 30*time.Second, nil
			for _, ip := range ips {
				last.addrs = append(last.addrs, netip.AddrPortFrom(ip.Unmap(), t.port))
			}
		}
		p.resolution.Store(new(last))
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
	}
}

// callListed calls each listed address that is not a neighbour.
func (l *Link) callListed(calling []byte) {
	clear(l.listed)
	for _, p := range l.peers {
		for _, addr := range p.resolution.Load().addrs {
			l.listed[addr] = true
			if l.byAddr[addr] == nil {
				l.sockets.beacons.Put(outgoing{route{remote: addr}, calling})
			}
		}
	}
}
