// Package events queues what a link has noticed until the node polls.
package events

import "github.com/tines/tines/transport"

// Queue is first in, first out. The zero value is empty.
type Queue struct {
	items []transport.Event
	head  int
}

// Push adds an event. The frame is not copied.
func (q *Queue) Push(kind transport.EventKind, addr transport.Addr, frame []byte) {
	q.items = append(q.items, transport.Event{Kind: kind, Addr: addr, Frame: frame})
}

// Pop removes the oldest event.
func (q *Queue) Pop() (transport.Event, bool) {
	if q.Empty() {
		return transport.Event{}, false
	}
	event := q.items[q.head]
	q.head++
	if q.Empty() {
		q.items, q.head = q.items[:0], 0
	}
	return event, true
}

// Empty says whether Pop would return nothing.
func (q *Queue) Empty() bool { return q.head == len(q.items) }
