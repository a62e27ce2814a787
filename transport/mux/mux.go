// Package mux joins several links into one, on which a peer that is reachable
// several ways is one peer. The fastest path carries its frames, and when that
// is lost the next takes over.
package mux

import (
	"errors"
	"slices"

	"github.com/tines/tines/transport"
	"github.com/tines/tines/transport/internal/events"
	"github.com/tines/tines/wire"
)

// Nobody is the address of frames that name no sender. They are passed on only
// so that the node can count them.
const Nobody transport.Addr = 0

// maxSkipped is how many events one Poll may absorb before the node gets its turn.
const maxSkipped = 64

// Member is one of the joined links.
type Member struct {
	Link transport.Link
	// Filter limits what is sent over it.
	Filter transport.Filter
	// Name, Kind and Open are for Status.
	Name, Kind string
	Open       bool
}

// Mux is a transport.Link made of others.
type Mux struct {
	host    transport.Host
	members []Member
	turn    int

	byPlace    map[place]*peer
	byID       map[wire.NodeID]*peer
	byHandle   map[transport.Addr]*peer
	lastHandle transport.Addr
	events     events.Queue
}

// New takes over links that have not been polled yet.
func New(host transport.Host, members ...Member) *Mux {
	return &Mux{
		host: host, members: members,
		byPlace: map[place]*peer{}, byID: map[wire.NodeID]*peer{}, byHandle: map[transport.Addr]*peer{},
	}
}

// Poll asks the links in turn, so that a busy one cannot drown another.
func (m *Mux) Poll() (transport.Event, bool) {
	for idle, skipped := 0, 0; idle < len(m.members) && m.events.Empty(); {
		m.turn = (m.turn + 1) % len(m.members)
		event, ok := m.members[m.turn].Link.Poll()
		if !ok {
			idle++
			continue
		}
		m.handle(place{m.turn, event.Addr}, event)
		if idle, skipped = 0, skipped+1; skipped == maxSkipped {
			m.host.Wake()
			break
		}
	}
	return m.events.Pop()
}

func (m *Mux) handle(at place, event transport.Event) {
	link := m.members[at.member].Link
	switch event.Kind {
	case transport.Contact:
		if id, ok := link.Identify(at.addr); ok {
			m.join(id, at)
		} else if p := m.byPlace[at]; p != nil {
			m.join(p.id, at)
		}
	case transport.Lost:
		m.leave(at)
	case transport.Frame:
		if m.byPlace[at] == nil {
			var frame wire.Frame
			if id, ok := link.Identify(at.addr); ok {
				m.join(id, at)
			} else if frame.Parse(event.Frame) == nil {
				m.join(frame.From, at)
			}
		}
		from := Nobody
		if p := m.byPlace[at]; p != nil && p.id != m.host.ID {
			from = p.handle
		}
		m.events.Push(transport.Frame, from, event.Frame)
	}
}

// Send uses the peer's best path.
func (m *Mux) Send(to transport.Addr, frame []byte) error {
	p := m.byHandle[to]
	if p == nil {
		return transport.ErrUnreachable
	}
	return m.members[p.best().member].Link.Send(p.best().addr, frame)
}

// Ready asks the link of the peer's best path.
func (m *Mux) Ready(to transport.Addr) bool {
	p := m.byHandle[to]
	return p == nil || transport.Ready(m.members[p.best().member].Link, p.best().addr)
}

// MTU is that of the peer's best path.
func (m *Mux) MTU(to transport.Addr) int {
	p := m.byHandle[to]
	if p == nil {
		return wire.MaxFrame
	}
	return m.members[p.best().member].Link.MTU(p.best().addr)
}

// Profile is that of the peer's best path, with its link's filter.
func (m *Mux) Profile(to transport.Addr) transport.Profile {
	if p := m.byHandle[to]; p != nil {
		return p.best().profile
	}
	return transport.Profile{}
}

// Identify returns a peer's id.
func (m *Mux) Identify(addr transport.Addr) (wire.NodeID, bool) {
	if p := m.byHandle[addr]; p != nil {
		return p.id, true
	}
	return wire.NodeID{}, false
}

// Via returns the name of the link that carries a peer, or "" if none does.
func (m *Mux) Via(addr transport.Addr) string {
	if p := m.byHandle[addr]; p != nil {
		return m.members[p.best().member].Name
	}
	return ""
}

// NextPoll says when the first link is due.
func (m *Mux) NextPoll() wire.Tick {
	if !m.events.Empty() {
		return 0
	}
	due := wire.Never
	for _, member := range m.members {
		due = min(due, member.Link.NextPoll())
	}
	return due
}

// Status is how one link is doing.
type Status struct {
	Name string `json:"name"`
	Kind string `json:"kind"`
	Open bool   `json:"open"`
	// Peers is how many are in range of it, whichever link carries them.
	Peers    int                 `json:"peers"`
	Problems []transport.Problem `json:"problems"`
}

// Status describes each link, in the order given to New.
func (m *Mux) Status() []Status {
	all := make([]Status, len(m.members))
	for i, member := range m.members {
		status := Status{member.Name, member.Kind, member.Open, 0, append([]transport.Problem{}, member.Link.Health()...)}
		for _, p := range m.byID {
			switch {
			case !slices.ContainsFunc(p.paths, func(on path) bool { return on.member == i }):
			case p.id == m.host.ID:
				status.Problems = append(status.Problems, transport.OwnIDProblem())
			default:
				status.Peers++
			}
		}
		all[i] = status
	}
	return all
}

// Health lists every link's problems.
func (m *Mux) Health() (health []transport.Problem) {
	for _, status := range m.Status() {
		health = append(health, status.Problems...)
	}
	return health
}

// Close closes every link.
func (m *Mux) Close() (err error) {
	for _, member := range m.members {
		err = errors.Join(err, member.Link.Close())
	}
	m.events = events.Queue{}
	return err
}
