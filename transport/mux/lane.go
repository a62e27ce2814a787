package mux

import (
	"slices"

	"github.com/tines/tines/transport"
	"github.com/tines/tines/wire"
)

// A frame of a side lane has tagLane in place of its own tag. After its header come
// the lane's id as the sender sees it, then that tag and the body. One that ends
// after the id says that the lane is closed.
const (
	tagLane      = 0x7F
	laneOverhead = 2
)

// laneID names a lane among those to one peer. That of a side lane is the index of
// its owner's link, with the bit theirs if the peer is the owner.
type laneID uint8

const (
	theirs   laneID = 0x80
	mainLane laneID = 0x7F
)

// MaxMembers is how many links a Mux can join.
const MaxMembers = int(mainLane)

func (id laneID) isTheirs() bool { return id&theirs != 0 }

// lane is what the node takes for one contact.
type lane struct {
	id     laneID
	peer   *peer
	handle transport.Addr
	path   // that it sends on
}

func (p *peer) lane(id laneID) *lane {
	if i := slices.IndexFunc(p.lanes, func(l *lane) bool { return l.id == id }); i >= 0 {
		return p.lanes[i]
	}
	return nil
}

// route opens a lane on a path, or moves it there. Its exchange starts afresh.
func (m *Mux) route(p *peer, id laneID, on path) *lane {
	l := p.lane(id)
	if l == nil {
		m.lastHandle++
		l = &lane{id: id, peer: p, handle: m.lastHandle}
		p.lanes = append(p.lanes, l)
		m.byHandle[l.handle] = l
	}
	l.path = on
	m.events.Push(transport.Contact, l.handle, nil)
	return l
}

func (m *Mux) closeLane(l *lane) {
	l.peer.lanes = slices.DeleteFunc(l.peer.lanes, func(other *lane) bool { return other == l })
	delete(m.byHandle, l.handle)
	m.events.Push(transport.Lost, l.handle, nil)
}

func (m *Mux) laneHeader(id laneID) []byte {
	return append(wire.AppendHeader(m.sending[:0], tagLane, &m.host.ID), byte(id))
}

func (m *Mux) wrap(id laneID, frame []byte) []byte {
	m.sending = append(append(m.laneHeader(id), frame[1]), frame[wire.HeaderLen:]...)
	return m.sending
}

// sayClosed may go unheard, and is then said again in answer to the lane's next frame.
func (m *Mux) sayClosed(id laneID, to place) {
	_ = m.members[to.member].Link.Send(to.addr, m.laneHeader(id))
}

func isOfSideLane(frame []byte) bool {
	_, ok := wire.Sender(frame)
	return ok && frame[1] == tagLane && len(frame) > wire.HeaderLen
}

// hearSideLane passes on a frame of a side lane, which opens the lane if it is the peer's.
func (m *Mux) hearSideLane(p *peer, at place, frame []byte) {
	id, rest := laneID(frame[wire.HeaderLen])^theirs, frame[wire.HeaderLen+1:]
	l := p.lane(id)
	switch {
	case id&^theirs == mainLane:
		return
	case len(rest) == 0:
		if l != nil && id.isTheirs() {
			m.closeLane(l)
		}
		return
	case id.isTheirs() && (l == nil || l.place != at):
		back := p.paths[p.rank(at)]
		back.profile.Filter = passNothing
		l = m.route(p, id, back)
	case l == nil:
		m.sayClosed(id, at)
		return
	}
	m.received = append(append(m.received[:0], frame[:wire.HeaderLen]...), rest[1:]...)
	m.received[1] = rest[0]
	m.events.Push(transport.Frame, l.handle, m.received)
}
