package mux

import (
	"cmp"
	"slices"

	"github.com/tines/tines/transport"
	"github.com/tines/tines/wire"
)

// place is an address on one of the links.
type place struct {
	member int
	addr   transport.Addr
}

type path struct {
	place
	profile transport.Profile
}

func (p path) filtered() int {
	if f := p.profile.Filter; len(f.Prefixes) > 0 || f.MaxPayload > 0 || f.LatestOnly {
		return 1
	}
	return 0
}

// comparePaths puts the fastest first, but a filtered path after every other:
// while it carries a peer, what its filter holds back would not cross at all.
func comparePaths(a, b path) int {
	return cmp.Or(a.filtered()-b.filtered(), cmp.Compare(b.profile.Rate, a.profile.Rate))
}

type peer struct {
	id     wire.NodeID
	handle transport.Addr
	paths  []path // best first
}

func (p *peer) best() *path { return &p.paths[0] }

func (p *peer) remove(at place) {
	p.paths = slices.DeleteFunc(p.paths, func(other path) bool { return other.place == at })
}

// join adds a path, or renews one. It goes ahead of its equals, since a peer
// that has moved or restarted leaves a dead path behind for a while.
func (m *Mux) join(id wire.NodeID, at place) {
	if other := m.byPlace[at]; other != nil && other.id != id {
		m.leave(at)
	}
	p := m.byID[id]
	if p == nil {
		m.lastHandle++
		p = &peer{id: id, handle: m.lastHandle}
		m.byID[id], m.byHandle[p.handle] = p, p
	}
	member := &m.members[at.member]
	joined := path{at, member.Link.Profile(at.addr)}
	joined.profile.Filter = member.Filter

	m.byPlace[at] = p
	p.remove(at)
	rank, _ := slices.BinarySearchFunc(p.paths, joined, comparePaths)
	p.paths = slices.Insert(p.paths, rank, joined)
	if rank == 0 {
		m.tell(transport.Contact, p)
	}
}

func (m *Mux) leave(at place) {
	p := m.byPlace[at]
	if p == nil {
		return
	}
	carried := p.best().place == at
	delete(m.byPlace, at)
	p.remove(at)
	if len(p.paths) == 0 {
		delete(m.byID, p.id)
		delete(m.byHandle, p.handle)
		m.tell(transport.Lost, p)
	} else if carried {
		m.tell(transport.Contact, p)
	}
}

// tell passes an event to the node. One with our own id is no peer.
func (m *Mux) tell(kind transport.EventKind, p *peer) {
	if p.id != m.host.ID {
		m.events.Push(kind, p.handle, nil)
	}
}
