// Package mux joins several links into one.
//
// The node's contacts are lanes. Each peer has a main lane, on which either end
// sends by its own best path. When that path is lost, the next takes over.
//
// If the best path has a filter, another may pass what it holds back. Each such
// path gets a side lane, which the node sees as a further contact with the same
// peer. The two ends need not have the same filters, so a side lane has an owner:
// the end that needs it opens it, sends facts on it and closes it. The other end
// only answers, by the path on which it hears the lane.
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
	byHandle   map[transport.Addr]*lane
	lastHandle transport.Addr
	events     events.Queue

	sending, received []byte // a side lane's frames
}

// New takes over up to MaxMembers links that have not been polled yet.
func New(host transport.Host, members ...Member) *Mux {
	return &Mux{
		host: host, members: members,
		byPlace: map[place]*peer{}, byID: map[wire.NodeID]*peer{}, byHandle: map[transport.Addr]*lane{},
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
		switch p := m.byPlace[at]; {
		case p == nil || p.id == m.host.ID:
			m.events.Push(transport.Frame, Nobody, event.Frame)
		case isOfSideLane(event.Frame):
			m.hearSideLane(p, at, event.Frame)
		default:
			m.events.Push(transport.Frame, p.lane(mainLane).handle, event.Frame)
		}
	}
}

// Send uses the lane's path.
func (m *Mux) Send(to transport.Addr, frame []byte) error {
	l := m.byHandle[to]
	if l == nil {
		return transport.ErrUnreachable
	}
	if m.hasNews() {
		return transport.ErrBusy
	}
	if l.id != mainLane {
		if len(frame) < wire.HeaderLen {
			return errors.New("mux: not a frame")
		}
		frame = m.wrap(l.id, frame)
	}
	return m.members[l.member].Link.Send(l.addr, frame)
}

// Ready asks the link of the lane's path.
func (m *Mux) Ready(to transport.Addr) bool {
	l := m.byHandle[to]
	return l == nil || !m.hasNews() && transport.Ready(m.members[l.member].Link, l.addr)
}

// hasNews says whether the node has events to poll. Until it has, it may not know that
// a lane has moved, and would choose its frames by the old link's filter.
func (m *Mux) hasNews() bool { return !m.events.Empty() }

// MTU is that of the lane's path, less what a side lane adds.
func (m *Mux) MTU(to transport.Addr) int {
	l := m.byHandle[to]
	if l == nil {
		return wire.MaxFrame
	}
	mtu := m.members[l.member].Link.MTU(l.addr)
	if l.id != mainLane {
		mtu -= laneOverhead
	}
	return mtu
}

// Profile is that of the lane's path, with its link's filter.
func (m *Mux) Profile(to transport.Addr) transport.Profile {
	if l := m.byHandle[to]; l != nil {
		return l.profile
	}
	return transport.Profile{}
}

// Identify returns a peer's id.
func (m *Mux) Identify(addr transport.Addr) (wire.NodeID, bool) {
	if l := m.byHandle[addr]; l != nil {
		return l.peer.id, true
	}
	return wire.NodeID{}, false
}

// Via returns the name of the link that carries a contact, or "" if none does.
func (m *Mux) Via(addr transport.Addr) string {
	if l := m.byHandle[addr]; l != nil {
		return m.members[l.member].Name
	}
	return ""
}

// NextPoll says when the first link is due.
func (m *Mux) NextPoll() wire.Tick {
	if m.hasNews() {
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
	Notes    []string            `json:"notes,omitzero"`
}

// Status describes each link, in the order given to New.
func (m *Mux) Status() []Status {
	all := make([]Status, len(m.members))
	for i, member := range m.members {
		status := Status{member.Name, member.Kind, member.Open, 0, append([]transport.Problem{}, member.Link.Health()...), transport.Notes(member.Link)}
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
