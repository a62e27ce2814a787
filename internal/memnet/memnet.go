// Package memnet is a network in memory, for testing links that wrap others, and whole robots.
package memnet

import (
	"slices"

	"github.com/tines/tines/transport"
	"github.com/tines/tines/wire"
)

// Packet is a frame in flight.
type Packet struct {
	From, To transport.Addr
	Data     []byte
	At       wire.Tick // when it arrives
}

// Net is a transporttest.Medium. Whoever is attached can send to any address.
type Net struct {
	Now       func() wire.Tick
	MTU, Rate int
	Delay     wire.Tick
	// Tamper, if set, returns what becomes of each packet.
	Tamper func(Packet) []Packet
	// Sent is every packet, as it was sent.
	Sent []Packet

	ports  map[transport.Addr]*Port
	flying []Packet
}

// Port is a transport.Link on a Net.
type Port struct {
	Addr transport.Addr
	// Busy makes Send refuse.
	Busy bool
	// Named makes Identify answer, as an open link does.
	Named bool

	net    *Net
	host   transport.Host
	events []transport.Event
	closed bool
}

// Attach puts a new port at an address, in place of any that was there.
func (n *Net) Attach(host transport.Host, addr transport.Addr) *Port {
	if n.ports == nil {
		n.ports = map[transport.Addr]*Port{}
	}
	n.ports[addr] = &Port{Addr: addr, net: n, host: host}
	return n.ports[addr]
}

// Move changes a port's address, and tells nobody.
func (n *Net) Move(from, to transport.Addr) {
	n.ports[to], n.ports[from].Addr = n.ports[from], to
	delete(n.ports, from)
}

// Tell raises Contact or Lost for one address at another.
func (n *Net) Tell(at transport.Addr, kind transport.EventKind, about transport.Addr) {
	n.ports[at].push(kind, about, nil)
}

// TellBoth raises Contact or Lost at both ends.
func (n *Net) TellBoth(kind transport.EventKind, a, b transport.Addr) {
	n.Tell(a, kind, b)
	n.Tell(b, kind, a)
}

// Inject puts a packet in flight.
func (n *Net) Inject(p Packet) {
	n.flying = append(n.flying, p)
	slices.SortStableFunc(n.flying, func(a, b Packet) int { return int(a.At) - int(b.At) })
}

// Next says when a packet arrives.
func (n *Net) Next() wire.Tick {
	if len(n.flying) == 0 {
		return wire.Never
	}
	return n.flying[0].At
}

// Deliver hands over the packets that have arrived.
func (n *Net) Deliver() {
	for ; n.Next() <= n.Now(); n.flying = n.flying[1:] {
		if p := n.flying[0]; n.ports[p.To] != nil {
			n.ports[p.To].push(transport.Frame, p.From, slices.Clone(p.Data))
		}
	}
}

func (p *Port) push(kind transport.EventKind, addr transport.Addr, frame []byte) {
	if !p.closed {
		p.events = append(p.events, transport.Event{Kind: kind, Addr: addr, Frame: frame})
		p.host.Wake()
	}
}

// Send puts a frame in flight.
func (p *Port) Send(to transport.Addr, frame []byte) error {
	n := p.net
	switch {
	case p.closed:
		return transport.ErrUnreachable
	case len(frame) > n.MTU:
		return transport.ErrTooLarge
	case p.Busy:
		return transport.ErrBusy
	}
	packets := []Packet{{p.Addr, to, slices.Clone(frame), n.Now() + n.Delay}}
	n.Sent = append(n.Sent, packets[0])
	if n.Tamper != nil {
		packets = n.Tamper(packets[0])
	}
	for _, packet := range packets {
		n.Inject(packet)
	}
	return nil
}

// Identify tells the truth, if the port is Named.
func (p *Port) Identify(addr transport.Addr) (wire.NodeID, bool) {
	if other := p.net.ports[addr]; p.Named && other != nil {
		return other.host.ID, true
	}
	return wire.NodeID{}, false
}

// Close drops what the port has not reported.
func (p *Port) Close() error {
	p.closed, p.events = true, nil
	return nil
}

// Poll returns the oldest event.
func (p *Port) Poll() (e transport.Event, ok bool) {
	if len(p.events) == 0 {
		return e, false
	}
	e, p.events = p.events[0], p.events[1:]
	return e, true
}

func (p *Port) Ready(transport.Addr) bool                { return !p.Busy }
func (p *Port) MTU(transport.Addr) int                   { return p.net.MTU }
func (p *Port) Profile(transport.Addr) transport.Profile { return transport.Profile{Rate: p.net.Rate} }
func (p *Port) NextPoll() wire.Tick                      { return wire.Never }
func (p *Port) Health() []transport.Problem              { return nil }
