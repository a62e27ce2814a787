package exchange

import (
	"github.com/tines/tines/internal/index"
	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/wire"
)

// HasRoom is part of the reconcile.Peer.
func (p *peer) HasRoom() (here, there bool) { return !p.x.ledger.Full(), !p.theirsFull }

// Knows is part of the reconcile.Peer.
func (p *peer) Knows(source Slot) { p.knows.Add(source) }

// offering queues the facts that it is shown.
type offering struct {
	peer       *peer
	urgentOnly bool
}

// Offer is part of the reconcile.Peer.
func (p *peer) Offer(source Slot, r packet.Range, urgentOnly bool) {
	l := p.x.ledger
	if p.theirsFull || urgentOnly && l.Source(source).Priority <= 0 {
		return
	}
	if r.End == l.Source(source).End {
		p.queue.setBehind(source, r.Lo)
	}
	p.offering = offering{peer: p, urgentOnly: urgentOnly}
	l.Descend(source, r, p.offering.Visit)
}

// Visit is the index.Visitor.
func (o *offering) Visit(s Slot) bool {
	p := o.peer
	e := p.x.ledger.At(s)
	if p.carries(e) && (!o.urgentOnly || e.Latest && p.x.ledger.Topic(e.Topic).Priority > 0) {
		p.holdUntil = 0
		p.queue.add(s, 0)
	}
	return p.queue.tickets.Room() > 0 || !p.queue.overflowed
}

// passes reports whether the link carries an observation.
func (p *peer) passes(o *wire.Observation) bool {
	filter := &p.profile.Filter
	return (filter.MaxPayload == 0 || len(o.Payload) <= filter.MaxPayload) && p.passesTopic(o.Topic)
}

func (p *peer) passesTopic(topic []byte) bool {
	for _, prefix := range p.profile.Filter.Prefixes {
		if index.HasPrefix(topic, prefix) {
			return true
		}
	}
	return len(p.profile.Filter.Prefixes) == 0
}

// carries reports whether the link may carry a broadcast, as far as the index can tell.
func (p *peer) carries(e *index.Entry) bool {
	return (e.Latest || !p.profile.Filter.LatestOnly) &&
		(len(p.profile.Filter.Prefixes) == 0 || p.passesTopic(p.x.ledger.Topic(e.Topic).Name))
}
