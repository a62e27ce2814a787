package robot

import (
	"fmt"
	"slices"

	"github.com/tines/tines"
	"github.com/tines/tines/client"
)

const (
	maxEvents = 4096
	maxDrops  = 64
)

// eventQueue holds the latest events until a client asks for them.
type eventQueue struct {
	client.Events
	// dropped counts all dropped frames by cause, whoever has asked.
	dropped map[string]uint64
}

func (r *Robot) takeEvents(now tines.Tick) {
	q := &r.events
	for e, ok := r.node.NextEvent(); ok; e, ok = r.node.NextEvent() {
		switch e.Kind {
		case tines.Delivered:
			q.Events.Events = appendLatest(q.Events.Events, client.Confirmation{ID: e.ID, Peer: e.Peer})
		case tines.Joined, tines.Left:
			joined := e.Kind == tines.Joined
			q.Contacts = appendLatest(q.Contacts, client.Contact{Peer: e.Peer, Joined: joined})
			m, message := r.roster.get(e.Peer), "peer out of range"
			r.roster.unsaved = true
			if joined {
				m.met, message = timestamp{tick: int64(now), known: true}, "peer in range"
			}
			r.readNodeInfos(now)
			r.host.Logger.Info(message, "peer", e.Peer, "name", m.name())
		case tines.MailChanged:
			r.waiting.mailChanges++
		case tines.Dropped:
			q.drop(e)
			switch e.Reason {
			case tines.OwnID:
				r.health.ownID.note(now)
			case tines.TooOld, tines.TooNew:
				r.health.noteMismatch(now, e)
			case tines.Untrusted:
				r.health.untrusted.note(now)
			}
		}
	}
}

func (q *eventQueue) drop(e tines.Event) {
	d := client.Drop{Reason: e.Reason.String(), Count: e.Count}
	if q.dropped == nil {
		q.dropped = map[string]uint64{}
	}
	q.dropped[d.Reason] += e.Count
	if len(q.Drops) >= maxDrops {
		e.Peer, e.Version = tines.NodeID{}, 0 // from here on, only one counter for each cause
	}
	if e.Reason == tines.VersionMismatch {
		d.Reason = fmt.Sprintf("VersionMismatch { version: %d }", e.Version)
	}
	if e.Peer != (tines.NodeID{}) {
		d.Peer = &e.Peer
	}
	i := slices.IndexFunc(q.Drops, func(old client.Drop) bool {
		return old.Reason == d.Reason && (old.Peer == nil) == (d.Peer == nil) && (d.Peer == nil || *old.Peer == *d.Peer)
	})
	if i < 0 {
		q.Drops = append(q.Drops, d)
	} else {
		q.Drops[i].Count += d.Count
	}
}

// appendLatest drops the older half of a full queue.
func appendLatest[T any](queue []T, v T) []T {
	if len(queue) == maxEvents {
		queue = append(queue[:0], queue[maxEvents/2:]...)
	}
	return append(queue, v)
}

// TakeEvents returns what has happened since it was last called.
func (r *Robot) TakeEvents() (events client.Events) {
	events, r.events.Events = r.events.Events, client.Events{}
	return events
}
