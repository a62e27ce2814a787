package udp

import (
	"container/list"
	"net/netip"

	"github.com/tines/tines/transport"
	"github.com/tines/tines/wire"
)

// maxUnproven bounds the addresses kept that have shown no more than that they
// can send a packet. The longest silent makes way.
const maxUnproven = 1024

// neighbour is an address that has been heard lately.
type neighbour struct {
	addr     netip.AddrPort
	handle   transport.Addr
	heard    wire.Tick
	instance uint64
	id       wire.NodeID
	// unproven is its place in the queue for eviction, until it is admitted.
	unproven *list.Element
	// credit is the bytes it has sent us, less those we sent it.
	credit int
}

// hear returns the neighbour at an address, and whether it is new.
func (l *Link) hear(from netip.AddrPort, size int, now wire.Tick) (n *neighbour, isNew bool) {
	if n = l.byAddr[from]; n == nil {
		if l.unproven.Len() == maxUnproven {
			l.lose(l.unproven.Front().Value.(*neighbour))
		}
		l.lastHandle++
		n, isNew = &neighbour{addr: from, handle: l.lastHandle}, true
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
	delete(l.byAddr, n.addr)
	delete(l.byHandle, n.handle)
	l.events.Push(transport.Lost, n.handle, nil)
}

// Restrict keeps the node's id out of beacons, and sends an address that is
// neither listed nor admitted no more bytes than came from it.
func (l *Link) Restrict(badge transport.Badge) { l.badge, l.self.id = badge, wire.NodeID{} }

// Admit lifts the limits on an address.
func (l *Link) Admit(addr transport.Addr) {
	if n := l.byHandle[addr]; n != nil && n.unproven != nil {
		l.unproven.Remove(n.unproven)
		n.unproven = nil
	}
}

func (l *Link) sendTo(n *neighbour, packet []byte) error {
	if l.badge != nil && n.unproven != nil && !l.listed[n.addr] && n.credit < len(packet) {
		return transport.ErrUnreachable
	}
	if !l.sockets.send(n.addr, packet) {
		return transport.ErrBusy
	}
	n.credit = max(n.credit-len(packet), 0)
	return nil
}
