package session

import (
	"github.com/tines/tines/transport"
	"github.com/tines/tines/wire"
)

// EventKind says what happened. The root package documents the kinds.
type EventKind uint8

// The kinds of event.
const (
	Delivered EventKind = iota + 1
	Dropped
	Joined
	Left
	MailChanged
)

// DropReason says why frames were dropped.
type DropReason uint8

// The reasons.
const (
	Malformed DropReason = iota + 1
	VersionMismatch
	IdentityChanged
	OwnID
	Untrusted
	TooOld
	TooNew
)

// Event is telemetry: losing one loses no data. The root package documents the fields.
type Event struct {
	Count    uint64
	Addr     transport.Addr
	Peer     wire.NodeID
	ID       wire.ID
	Kind     EventKind
	Reason   DropReason
	Version  uint8
	Overflow bool
}

// Events is a bounded queue of events, and counters of drops beside it, so that
// a chatty peer cannot push the drops out.
type Events struct {
	ring         []Event
	first, count int
	drops        []Event
	overflow     Event
}

// NewEvents returns an empty queue. A small one counts drops from few addresses.
func NewEvents(size int, small bool) Events {
	counters := 32
	if small {
		counters = 4
	}
	return Events{ring: make([]Event, size), drops: make([]Event, 0, counters)}
}

// Push adds an event about a peer, an observation, or both.
func (q *Events) Push(kind EventKind, p *Peer, id *wire.ID) {
	if q.count == len(q.ring) {
		q.first, q.count = (q.first+1)%len(q.ring), q.count-1
	}
	e := &q.ring[(q.first+q.count)%len(q.ring)]
	*e = Event{Kind: kind}
	if p != nil {
		e.Peer, e.Addr = p.ID, p.Addr
	}
	if id != nil {
		e.ID = *id
	}
	q.count++
}

func (q *Events) countDrop(e *Event) {
	for i := range q.drops {
		if d := &q.drops[i]; d.Addr == e.Addr && d.Peer.Is(&e.Peer) && d.Reason == e.Reason && d.Version == e.Version {
			d.Count++
			return
		}
	}
	if len(q.drops) < cap(q.drops) {
		q.drops = append(q.drops, *e)
	} else {
		q.overflow = Event{Kind: Dropped, Overflow: true, Reason: e.Reason, Version: e.Version, Count: q.overflow.Count + 1}
	}
}

// Next takes the oldest event.
func (q *Events) Next() (e Event, ok bool) {
	switch {
	case q.count > 0:
		e, q.first, q.count = q.ring[q.first], (q.first+1)%len(q.ring), q.count-1
	case len(q.drops) > 0:
		e = q.drops[0]
		q.drops = q.drops[:copy(q.drops, q.drops[1:])]
	default:
		e, q.overflow = q.overflow, Event{}
	}
	return e, e.Kind != 0
}
