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

// nowhere is on no link.
var nowhere = place{member: -1}

type path struct {
	place
	profile transport.Profile
}

func (p path) filtered() int {
	if covers(p.profile.Filter, transport.Filter{}) {
		return 0
	}
	return 1
}

// comparePaths puts the fastest first, but a filtered path after every other, so
// that one path carries everything if one can.
func comparePaths(a, b path) int {
	return cmp.Or(a.filtered()-b.filtered(), cmp.Compare(b.profile.Rate, a.profile.Rate))
}

type peer struct {
	id    wire.NodeID
	paths []path // best first
	lanes []*lane
}

// rank returns the index of the path at a place, or -1.
func (p *peer) rank(at place) int {
	return slices.IndexFunc(p.paths, func(on path) bool { return on.place == at })
}

func (p *peer) remove(at place) {
	p.paths = slices.DeleteFunc(p.paths, func(on path) bool { return on.place == at })
}

// pathsToUse returns the best path, and each other that passes something which no better one does.
func (p *peer) pathsToUse() (used []path) {
	for _, next := range p.paths {
		if !slices.ContainsFunc(used, func(better path) bool { return covers(better.profile.Filter, next.profile.Filter) }) {
			used = append(used, next)
		}
	}
	return used
}

// join adds a path, or renews one. It goes ahead of its equals, since a peer
// that has moved or restarted leaves a dead path behind for a while.
func (m *Mux) join(id wire.NodeID, at place) {
	if other := m.byPlace[at]; other != nil && other.id != id {
		m.leave(at)
	}
	p := m.byID[id]
	if p == nil {
		p = &peer{id: id}
		m.byID[id] = p
	}
	member := &m.members[at.member]
	joined := path{at, member.Link.Profile(at.addr)}
	joined.profile.Filter = member.Filter

	m.byPlace[at] = p
	p.remove(at)
	rank, _ := slices.BinarySearchFunc(p.paths, joined, comparePaths)
	p.paths = slices.Insert(p.paths, rank, joined)
	m.plan(p, at)
}

func (m *Mux) leave(at place) {
	p := m.byPlace[at]
	if p == nil {
		return
	}
	delete(m.byPlace, at)
	p.remove(at)
	if len(p.paths) == 0 {
		delete(m.byID, p.id)
	}
	m.plan(p, nowhere)
}

// plan fits a peer's lanes to its paths, and restarts its own on a path that was renewed.
func (m *Mux) plan(p *peer, renewed place) {
	if p.id == m.host.ID {
		return // a twin is no peer
	}
	// Two of the peer's links may reach one of ours. That link then reports a change
	// of path whenever their frames alternate, and the main lane would get nowhere.
	hasSeveral := slices.ContainsFunc(p.lanes, func(l *lane) bool { return l.id.isTheirs() })

	var planned []laneID
	for i, on := range p.pathsToUse() {
		id, restart := laneID(on.member), on.place == renewed
		if i == 0 {
			id, restart = mainLane, restart && !hasSeveral
		}
		planned = append(planned, id)
		if l := p.lane(id); l == nil || l.place != on.place || restart {
			m.route(p, id, on)
		}
	}
	for _, l := range slices.Clone(p.lanes) {
		switch {
		case slices.Contains(planned, l.id):
		case p.rank(l.place) < 0:
			m.closeLane(l)
		case !l.id.isTheirs():
			m.sayClosed(l.id, l.place)
			m.closeLane(l)
		}
	}
}
