package exchange

import (
	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/wire"
)

// Added is part of the ledger.Listener.
func (x *Exchange) Added(s Slot) {
	e := x.ledger.At(s)
	if e.Letter != 0 {
		for i := 0; i < len(x.peers) && x.ledger.Letter(e.Letter).Kind != wire.KindData; i++ {
			x.peers[i].desk.Noticed(e.Letter)
			x.peers[i].wake = 0
		}
		return
	}
	// A peer's fact can make the node write one of its own.
	from, src := x.hearing, x.ledger.Source(e.Source)
	if src.Observer.Is(&x.ledger.ID) && src.Lane == wire.Lane(x.ledger.NextSeq()) && e.Pos()+1 == wire.Pos(x.ledger.NextSeq()) {
		from = nil
	}
	if from != nil && e.Pos()+1 == src.End {
		src.Via = packet.RecipientOf(&from.id)
	}
	for _, p := range x.peers {
		if p != from && p.mode != modeClassic {
			p.spread(s, from != nil)
		}
	}
}

// Removing is part of the ledger.Listener.
func (x *Exchange) Removing(s Slot) {
	letter := x.ledger.At(s).Letter
	for _, p := range x.peers {
		p.queue.pending.Remove(s)
		p.classic.acked.Remove(s)
		if letter != 0 {
			p.desk.Forget(letter)
		}
	}
}

// LetterChanged is part of the ledger.Listener.
func (x *Exchange) LetterChanged(letter Slot) {
	for _, p := range x.peers {
		p.desk.Changed(letter)
		p.wake = 0
	}
}

// OutcomeChanged is part of the ledger.Listener.
func (x *Exchange) OutcomeChanged(id *wire.ID) { x.Events.push(MailChanged, nil, id) }

// Missing is part of the ledger.Listener.
func (x *Exchange) Missing() {
	for _, p := range x.peers {
		p.retryRound()
	}
}

// spread passes on a fact that has just been stored. One of our own is pushed.
// Of a relayed one the peer is only told, since it may get it at first hand.
func (p *peer) spread(s Slot, relayed bool) {
	l := p.x.ledger
	e := l.At(s)
	if p.theirsFull || !p.carries(e) {
		return
	}
	p.wake = 0
	if relayed {
		if !p.agenda.Telling() {
			p.tellAt = max(p.tellAt, p.x.now+p.crowdDelay())
		}
		if l.Topic(e.Topic).Priority > 0 {
			p.tellAt = min(p.tellAt, p.x.now+p.crowdDelay()/4)
		}
		// Even its observer may lack it, after a restore.
		p.agenda.Tell(l.Source(e.Source).Tag, e.Pos())
		return
	}
	if p.queue.tickets.Room() <= p.queue.keptForRare() {
		// The link cannot keep up. A later round finds what is dropped here.
		p.queue.drain(p.queue.limit / 4)
		p.queue.overflowed = true
	}
	p.pushed = true
	p.queue.add(s, rankPushed)
}
