package exchange

import "github.com/tines/tines/internal/packet"

func (p *peer) hearAcks(acks *packet.Acks) {
	f := &p.flight
	if acks.Got == 0 || int(acks.Last-f.oldest) >= f.span() {
		return
	}
	last := f.at(acks.Last)
	f.backoff = 0
	if last.inFlight {
		f.sample(p.x.now - min(last.sentAt, p.x.now))
	}
	for n := f.oldest; n != acks.Last+1; n++ {
		switch c, behind := f.at(n), acks.Last-n; {
		case !c.inFlight:
		case acks.Got>>behind&1 == 1:
			p.settle(c, f.mark(n), true, acks.Refused>>behind&1 == 1)
			f.window = min(f.window+1, len(f.packets))
		case behind >= reorderLimit || last.sentAt > c.sentAt+Tick(f.roundTrip/32):
			p.settle(c, f.mark(n), false, false)
		}
	}
	p.slide()
}

func (p *peer) slide() {
	for f := &p.flight; f.span() > 0 && !f.at(f.oldest).inFlight; {
		f.oldest++
	}
}

// settle finishes with what a packet carried or, if it did not arrive, makes that
// due again. A packet that the link would not take has not arrived.
func (p *peer) settle(c *cargo, mark uint8, arrived, refused bool) {
	c.inFlight = false
	p.transit.echoed = p.transit.echoed || c.echo && arrived
	if c.hello {
		p.helloAcked = p.helloAcked || arrived
		p.helloDue = !arrived
	} else if c.check && !arrived && p.profile.Quiet {
		p.checkLost = true
	}
	if c.jobs {
		p.agenda.Settle(mark, arrived)
		p.begun = p.begun || arrived
	}
	if c.outbox {
		p.outbox.settle(mark, arrived)
	}
	if c.invites {
		p.claims.invites--
	}
	resend := !p.theirsFull && (!arrived || refused && c.shortNames && p.wantsFullNames)
	for t := c.facts; t != 0; {
		next := p.queue.tickets.At(t).next
		if resend {
			p.queue.push(t)
		} else {
			p.finishTicket(t, arrived && !refused)
		}
		t = next
	}
	if s := &p.stream; c.piece != 0 && c.stream == s.number && s.active() {
		bit := uint64(1) << (c.piece - 1)
		if !arrived {
			s.unsent |= bit
			return
		}
		s.refused = s.refused || refused
		s.unacked &^= bit
		if !s.active() && s.ticket != 0 {
			p.finishTicket(s.ticket, !s.refused)
		}
	}
}

func (p *peer) finishTicket(t Slot, delivered bool) {
	l := p.x.ledger
	p.finished++
	if fact := p.queue.tickets.At(t).fact; delivered && l.Live(fact) {
		e := l.At(fact.Slot)
		p.delivered = true
		p.knows.Add(e.Source)
		p.x.Events.push(Delivered, p, &e.ID)
	}
	p.queue.release(t)
}
