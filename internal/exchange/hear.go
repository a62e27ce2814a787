package exchange

import (
	"github.com/tines/tines/internal/ledger"
	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/wire"
)

// hearPacket takes a packet whose items have been checked.
func (p *peer) hearPacket(h *packet.Header, items []byte) {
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
	r := wire.NewReader(items)
	opening, hello := false, len(items) > 0 && packet.Kind(items[0]&0xf) == packet.KindHello
	if hello && x.item.Read(&r) {
		opening = p.hearHello(x.item.Hello)
	}
	// Another run of the peer, or its twin, has other numbers and another clock.
	if h.Numbered && p.inbound.strays(h.Number) {
		p.transit.forget()
	}
	if h.Stamped {
		p.transit.hear(x.now, h.Stamp, p.flight.sentAtOf(&h.Acks))
	}
	p.transit.stampDue = p.transit.stampDue || hello || h.Numbered && len(items) == 0
	p.hearFull(h.Full)
	p.wantsFullNames = p.wantsFullNames || h.FullNames
	p.hearAcks(&h.Acks)
	p.hearBacklog(h.Backlog)
	// A baseline is best had before the first age needs it.
	if t := &p.transit; !t.known && !t.pinged && p.helloAcked {
		t.pingDue = true
	}

	stored, timed := true, true
	for x.item.Read(&r) {
		waited, ok := p.delayOf(h, &x.item)
		switch {
		case !ok:
			timed = false
		case x.item.Kind == packet.KindPiece:
			stored = p.hearPiece(x.item.Piece) && stored
		default:
			stored = p.hearItem(&x.item, waited, opening) && stored
		}
	}
	// A packet whose ages could not be taken counts as lost.
	if h.Numbered && timed {
		p.inbound.add(h.Number, !stored)
		p.inbound.ackNow = p.inbound.ackNow || h.AckNow || !stored
	}
}

// delayOf returns how long an item has been on its way, if that matters and can be told.
func (p *peer) delayOf(h *packet.Header, it *packet.Item) (delay, bool) {
	switch {
	case it.Kind == packet.KindPiece:
		return delay{}, p.transit.ready(p.x.now, p.usualRoundTrip())
	case it.Kind == packet.KindFacts, it.Kind == packet.KindMail, it.Kind == packet.KindOffer, it.Kind == packet.KindAnswer && it.Answer.Held:
		waited, ok := p.transit.measure(p.x.now, h.Stamp, p.usualRoundTrip())
		return waited, ok && h.Stamped
	}
	return delay{}, true
}

// hearItem reports whether every fact in the item, if any, is now held.
func (p *peer) hearItem(it *packet.Item, waited delay, opening bool) bool {
	x := p.x
	switch it.Kind {
	case packet.KindCheck:
		p.hearCheck(it.Check, opening)
	case packet.KindGroups, packet.KindTops, packet.KindTop, packet.KindSums, packet.KindRuns:
		if !p.begun && (it.Kind == packet.KindGroups || it.Kind == packet.KindTops) {
			p.begun, p.roundAt = true, wire.Never
		}
		p.activeAt = x.now
		p.agenda.Hear(x.now, it)
	case packet.KindFacts:
		return p.hearFacts(it.Facts, waited)
	case packet.KindOffer:
		it.Offer.Doubt = waited.apply(&it.Offer.AgeMS, it.Offer.Doubt)
		p.reply(it.Offer.Prefix, p.desk.Consider(x.now, &it.Offer))
	case packet.KindMail:
		it.Mail.Doubt = waited.apply(&it.Mail.Obs.AgeMS, it.Mail.Doubt)
		id, outcome, verdict := p.desk.Take(x.now, &it.Mail)
		p.reply(id.Prefix(), verdict)
		p.noteOutcome(outcome)
	case packet.KindReply:
		p.hearReply(it.Reply)
	case packet.KindMet:
		p.desk.Met(it.Met)
	case packet.KindAsk:
		p.hearAsk(it.Ask)
	case packet.KindAnswer:
		p.doubts.asks &^= 1 << it.Answer.Number
		it.Answer.Doubt = waited.apply(&it.Answer.AgeMS, it.Answer.Doubt)
		x.ledger.Learn(x.now, it.Answer)
	}
	return true
}

func (p *peer) noteOutcome(outcome ledger.Outcome) {
	if outcome == ledger.Untrusted {
		p.x.drop(p.addr, Untrusted, 0)
	}
}

func (p *peer) hearFacts(facts []byte, waited delay) (stored bool) {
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
		doubt := waited.apply(&u.Obs.AgeMS, u.Doubt)
		_, s, outcome := l.Admit(x.now, &u.Obs, doubt, 0)
		p.noteOutcome(outcome)
		if s == 0 {
			stored = false
		} else if u.Named {
			p.knows.Add(l.At(s).Source)
		}
	}
	return stored
}
