package udp

import (
	"container/list"
	"net/netip"

	"github.com/tines/tines/transport"
	"github.com/tines/tines/transport/internal/outbox"
	"github.com/tines/tines/wire"
)

// maxUnproven bounds the addresses kept that have shown no more than that they
// can send a packet. The longest silent makes way.
const maxUnproven = 1024

// neighbour is an address that has been heard lately.
type neighbour struct {
	route
	handle   transport.Addr
	heard    wire.Tick
	instance uint64
	id       wire.NodeID
	// unproven is its place in the queue for eviction, until it is admitted.
	unproven *list.Element
	// credit is the bytes it has sent us, less those we sent it.
	credit int

	reach reach
	// beaconed is when the last new beacon of the fleet came from it.
	beaconed wire.Tick
}

func (n *neighbour) reached() bool { return n.reach.answered && !n.reach.oneWay }

// follow takes the way back that a datagram shows. NAT and firewalls let an answer through
// only from the address that was called.
func (n *neighbour) follow(back route) {
	switch {
	case back.nic != 0:
		if n.unproven != nil { // a member already has a route that works
			n.route = back
		}
	case back.local.IsValid():
		n.local = back.local
	}
}

// hear returns the neighbour at an address, and whether it is new.
func (l *Link) hear(from netip.AddrPort, size int, now wire.Tick) (n *neighbour, isNew bool) {
	if n = l.byAddr[from]; n == nil {
		if l.unproven.Len() == maxUnproven {
			l.lose(l.unproven.Front().Value.(*neighbour))
		}
		l.lastHandle++
		n, isNew = &neighbour{route: route{remote: from}, handle: l.lastHandle}, true
		n.unproven = l.unproven.PushBack(n)
		l.byAddr[from], l.byHandle[n.handle] = n, n
	}
	if n.unproven != nil {
		l.unproven.MoveToBack(n.unproven)
	}
	n.heard, n.credit = now, min(n.credit+size, wire.MaxFrame)
	return n, isNew
}

func (l *Link) lose(n *neighbour) {
	l.Admit(n.handle) // takes it out of the queue
	delete(l.byAddr, n.remote)
	delete(l.byHandle, n.handle)
	if !n.reach.oneWay {
		l.events.Push(transport.Lost, n.handle, nil)
	}
}

// tend calls a neighbour that is silent or may not hear us, and gives it up in the end.
func (l *Link) tend(n *neighbour, calling []byte, now wire.Tick) {
	silence := now - n.heard
	switch {
	case silence >= missedBeacons*l.interval:
		l.lose(n)
		return
	case silence > l.interval*5/2 && l.listed[n.remote] && n.nic == 0:
		// The way there may now start from another address of ours.
		l.sockets.beacons.Put(outgoing{route{remote: n.remote}, calling})
	case silence > l.interval*3/2:
		// Wi-Fi loses broadcasts freely, so ask before giving up.
		l.sendBeacon(n, calling)
	case n.reach.inDoubt():
		l.sendBeacon(n, l.beacon(call).short()) // which leaves its credit to the handshake
	}
	if n.reach.inDoubt() && n.reach.called() {
		l.events.Push(transport.Lost, n.handle, nil) // so that another link may carry it
	}
}

// Restrict keeps the node's id out of beacons, and sends an address that is
// neither listed nor admitted no more bytes than came from it.
func (l *Link) Restrict(badge transport.Badge) {
	l.badge, l.self.id = badge, wire.NodeID{}
	l.stamper, _ = badge.(stamper)
}

// Admit lifts the limits on an address.
func (l *Link) Admit(addr transport.Addr) {
	if n := l.byHandle[addr]; n != nil && n.unproven != nil {
		l.unproven.Remove(n.unproven)
		n.unproven = nil
	}
}

func (l *Link) sendBeacon(n *neighbour, packet []byte) { _ = l.sendTo(n, l.sockets.beacons, packet) }

// sendTo queues a packet, and keeps it.
func (l *Link) sendTo(n *neighbour, queue *outbox.Outbox[outgoing], packet []byte) error {
	if l.badge != nil && n.unproven != nil && !l.listed[n.remote] && n.credit < len(packet) {
		return transport.ErrUnreachable
	}
	if !queue.Put(outgoing{n.route, packet}) {
		return transport.ErrBusy
	}
	n.credit = max(n.credit-len(packet), 0)
	return nil
}
