package udp

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tines/tines/wire"
)

// listedPeer is an entry of Config.Peers.
type listedPeer struct {
	name       string
	resolution atomic.Pointer[resolution]
	// heard is when any of its addresses last sent something, or Never.
	heard wire.Tick
}

// resolution is the latest word on a listed peer's name.
type resolution struct {
	addrs []netip.AddrPort
	err   error
}

// list starts to follow a peer.
func (l *Link) list(name string) {
	p := &listedPeer{name: name, heard: wire.Never}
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
			if n := l.byAddr[addr]; n != nil {
				p.heard = n.heard
			} else {
				l.sockets.beacons.Put(outgoing{route{remote: addr}, calling})
			}
		}
	}
}

// Notes names the listed peers that are silent. That is no problem, as they may be out of range.
func (l *Link) Notes() (notes []string) {
	now := l.host.Now()
	inRange := func(addr netip.AddrPort) bool { return l.byAddr[addr] != nil }
	for _, p := range l.peers {
		switch {
		case slices.ContainsFunc(p.resolution.Load().addrs, inRange):
		case p.heard == wire.Never:
			notes = append(notes, fmt.Sprintf("%s has never answered; if it is in range, check the address, its service and its firewall", p.name))
		default:
			silence := time.Duration(now-p.heard) * time.Millisecond
			notes = append(notes, fmt.Sprintf("%s has not answered for %v", p.name, silence.Round(time.Second)))
		}
	}
	return notes
}
