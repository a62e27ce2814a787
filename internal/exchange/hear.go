package exchange

import (
	"github.com/tines/tines/internal/ledger"
	"github.com/tines/tines/wire"
)

// hearPacket takes a packet whose items have been checked.
func (p *peer) hearPacket(packet *wire.Packet) {
	x := p.x
	if p.mode == modeClassic {
		if p.mtu < minPacketMTU {
			return
		}
		p.restart(modeOpening)
	}
	if p.mode == modeOpening {
		p.establish()
	}
	r := wire.NewReader(packet.Items)
	opening := false
	if len(packet.Items) > 0 && wire.Kind(packet.Items[0]&0xf) == wire.KindHello && x.item.Read(&r) {
		opening = p.hearHello(x.item.Hello)
	}
	if p.theirsFull = packet.Full; packet.Full {
		p.queue.drain()
	}
	p.wantsFullNames = p.wantsFullNames || packet.FullNames
	p.hearReceipts(&packet.Receipts)
	p.hearBacklog(packet.Backlog)

	stored := true
	for x.item.Read(&r) {
		if x.item.Kind == wire.KindPiece {
			stored = p.hearPiece(x.item.Piece) && stored
		} else {
			stored = p.hearItem(&x.item, opening) && stored
		}
	}
	if packet.Numbered {
		p.inbound.add(packet.Number, !stored)
		p.inbound.ackNow = p.inbound.ackNow || packet.AckNow || !stored
	}
}

// hearItem reports whether every fact in the item, if any, is now held.
func (p *peer) hearItem(it *wire.Item, opening bool) bool {
	x := p.x
	switch it.Kind {
	case wire.KindCheck:
		p.hearCheck(it.Check, opening)
	case wire.KindGroups, wire.KindTops, wire.KindTop, wire.KindSums, wire.KindRuns:
		if !p.begun && (it.Kind == wire.KindGroups || it.Kind == wire.KindTops) {
			p.begun, p.roundAt = true, wire.Never
		}
		p.activeAt = x.now
		p.agenda.Hear(x.now, it)
	case wire.KindFacts:
		return p.hearFacts(it.Facts)
	case wire.KindOffer:
		p.reply(it.Offer.Prefix, p.desk.Consider(x.now, &it.Offer))
	case wire.KindMail:
		id, outcome, verdict := p.desk.Take(x.now, &it.Mail.Obs, ledger.CertaintyOf(it.Mail.Uncertain), it.Mail.Copies)
		p.reply(id.Prefix(), verdict)
		p.noteOutcome(outcome)
	case wire.KindReply:
		if p.desk.Hear(it.Reply); it.Reply.Verdict != wire.NoRoom && it.Reply.Verdict != wire.Want {
			p.mailTries = 0
		}
		if !p.desk.Owes() {
			x.reviewMail()
		}
	case wire.KindMet:
		p.desk.Met(it.Met)
	case wire.KindAsk:
		p.outbox.add(x.ledger.Answer(x.now, it.Ask).Append(x.scratch[:0]))
	case wire.KindAnswer:
		p.asks &^= 1 << it.Answer.Number
		x.ledger.Learn(x.now, it.Answer)
	}
	return true
}

func (p *peer) noteOutcome(outcome ledger.Outcome) {
	if outcome == ledger.Untrusted {
		p.x.drop(p.addr, Untrusted, 0)
	}
}

func (p *peer) hearFacts(facts []byte) (stored bool) {
	x, l, u := p.x, p.x.ledger, &p.x.unpacker
	p.activeAt, p.dataPackets, stored = x.now, p.dataPackets+1, true
	for u.Reset(facts); u.Next(); {
		if !u.Named {
			source := l.FindSource(u.Name.Source())
			if source == 0 || l.Source(source).Name != u.Name {
				p.nameless, stored = true, false
				continue
			}
			u.Obs.Observer = l.Source(source).Observer
			u.Obs.Seq |= uint64(l.Source(source).Lane) << wire.LaneShift
		}
		p.claims.add(u.Name.Source())
		_, s, outcome := l.Admit(x.now, &u.Obs, ledger.CertaintyOf(u.Uncertain), 0)
		if p.noteOutcome(outcome); s == 0 {
			stored = false
		} else if u.Named {
			p.knows.Add(l.At(s).Source)
		}
	}
	return stored
}

// hearPiece joins a piece to its stream, and takes the item once it is whole.
func (p *peer) hearPiece(piece wire.Piece) bool {
	x := p.x
	age := int8(p.inStream - piece.Stream)
	if p.streaming && age >= 0 && age < 16 && (age > 0 || p.joined) {
		return age > 0 || p.joinedStored // a repeat
	}
	p.inStream, p.streaming, p.joined = piece.Stream, true, false
	p.activeAt, p.dataPackets = x.now, p.dataPackets+1
	whole, done := p.partial.Add(&wire.Frag{ID: wire.ID{piece.Stream}, Index: piece.Index, Count: piece.Count, Data: piece.Data})
	if !done {
		return true
	}
	p.joined, p.joinedStored = true, false
	if wire.CheckItems(whole, &x.item, &x.unpacker) != nil {
		x.drop(p.addr, Malformed, 0)
		return false
	}
	r := wire.NewReader(whole)
	p.joinedStored = x.item.Read(&r) && p.hearItem(&x.item, false)
	return p.joinedStored
}

func (p *peer) hearReceipts(acks *wire.Receipts) {
	f := &p.flight
	if acks.Got == 0 || int(acks.Last-f.oldest) >= f.span() {
		return
	}
	last := f.at(acks.Last)
	if f.backoff = 0; last.inFlight {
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
		if s.unacked &^= bit; !s.active() && s.ticket != 0 {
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
