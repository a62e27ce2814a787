package station

import (
	"slices"

	"github.com/tines/tines/transport"
	"github.com/tines/tines/wire"
)

const (
	// beaconShare is the thousandths of the channel that all beacons together take.
	beaconShare = 35
	minInterval = 1000
	// missedBeacons is how many intervals of silence lose a neighbour.
	missedBeacons = 5
	// maxPace is an interval of an hour.
	maxPace = 60
)

// neighbour is a station in range.
type neighbour struct {
	heard    wire.Tick
	id       wire.NodeID // on an open link
	addr     address
	pace     uint8 // its beacon interval, in a byte
	admitted bool
}

func intervalOf(pace uint8) wire.Tick {
	root := wire.Tick(min(pace, maxPace))
	return root * root * 1000
}

// stations counts those that share the channel, with one to spare for a newcomer.
func (s *Station) stations() int { return max(len(s.neighbours), 1) + 1 }

func (s *Station) beaconLen() int {
	if s.badge != nil {
		return bareLen + 1 + transport.BadgeLen
	}
	return bareLen + 1 + len(wire.NodeID{})
}

// interval grows with the crowd, and leaves most of a duty cycle to data.
func (s *Station) interval() wire.Tick {
	airtime := s.radio.Airtime(s.beaconLen())
	return max(airtime*wire.Tick(len(s.neighbours)+1)*1000/beaconShare, 4*s.budget.timeToEarn(airtime), minInterval)
}

// Announce sends a beacon in the station's next turn.
func (s *Station) Announce() { s.beaconAt, s.due = 0, 0 }

func (s *Station) sendBeacon(now wire.Tick) {
	interval, pace := s.interval(), uint8(1)
	for intervalOf(pace) < interval && pace < maxPace {
		pace++
	}
	body := append(s.beacon[:0], pace)
	if s.badge != nil {
		body = s.badge.AppendBadge(body, transport.Addr(s.self))
	} else {
		body = append(body, s.host.ID[:]...)
	}
	s.transmit(&packet{kind: kindBeacon, body: body}, now)
	s.beaconAt = now + interval*3/4 + s.random(interval/2)
}

func (s *Station) onBeacon(p *packet, now wire.Tick) (transport.Event, bool) {
	from, proof := transport.Addr(p.from), p.body[1:]
	n, open := s.find(from), len(proof) == len(wire.NodeID{})
	var id wire.NodeID
	switch {
	case s.badge == nil && open:
		id = wire.NodeID(proof)
	case s.badge == nil:
		s.keyedUntil = now + missedBeacons*intervalOf(p.body[0])
		return transport.Event{}, false
	case n != nil:
	case open:
		s.badge.CheckBadge(nil, from)
		return transport.Event{}, false
	case !s.badge.CheckBadge(proof, from):
		return transport.Event{}, false
	}
	isNews := n == nil || n.id != id
	if n == nil {
		if n = s.add(p.from, now); n == nil {
			return s.makeRoom()
		}
	}
	n.id, n.pace = id, p.body[0]
	return transport.Event{Kind: transport.Contact, Addr: from}, isNews
}

func (s *Station) find(addr transport.Addr) *neighbour {
	for i := range s.neighbours {
		if transport.Addr(s.neighbours[i].addr) == addr {
			return &s.neighbours[i]
		}
	}
	return nil
}

// add returns nil if the table is full.
func (s *Station) add(addr address, now wire.Tick) *neighbour {
	if len(s.neighbours) == cap(s.neighbours) {
		return nil
	}
	s.neighbours = append(s.neighbours, neighbour{addr: addr, heard: now})
	return &s.neighbours[len(s.neighbours)-1]
}

// makeRoom drops a neighbour that has only shown a badge, if there is one.
func (s *Station) makeRoom() (transport.Event, bool) {
	for i := range s.neighbours {
		if s.badge != nil && !s.neighbours[i].admitted {
			return s.lose(i), true
		}
	}
	return transport.Event{}, false
}

func (s *Station) lose(i int) transport.Event {
	lost := transport.Event{Kind: transport.Lost, Addr: transport.Addr(s.neighbours[i].addr)}
	s.neighbours = slices.Delete(s.neighbours, i, i+1)
	return lost
}

// nextLoss says which neighbour will be lost first if all stay silent, and when.
func (s *Station) nextLoss() (which int, at wire.Tick) {
	at = wire.Never
	ours := s.interval()
	for i := range s.neighbours {
		n := &s.neighbours[i]
		if deadline := n.heard + missedBeacons*max(ours, intervalOf(n.pace)); deadline < at {
			which, at = i, deadline
		}
	}
	return which, at
}

// Restrict puts a badge in beacons in place of the node's id, and raises Contact
// only for beacons that bear one.
func (s *Station) Restrict(badge transport.Badge) { s.badge = badge }

// Admit follows a member's comings and goings, whatever its badge.
func (s *Station) Admit(addr transport.Addr) {
	n := s.find(addr)
	if n == nil {
		n = s.add(address(addr), s.host.Now())
	}
	if n != nil {
		n.admitted = true
	}
}
