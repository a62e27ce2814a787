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
	opening, hello := false, len(packet.Items) > 0 && wire.Kind(packet.Items[0]&0xf) == wire.KindHello
	if hello && x.item.Read(&r) {
		opening = p.hearHello(x.item.Hello)
	}
	// Another run of the peer, or its twin, has other numbers and another clock.
	if packet.Numbered && p.inbound.strays(packet.Number) {
		p.transit.forget()
	}
	if packet.Stamped {
		p.transit.hear(x.now, packet.Stamp, p.flight.sentAtOf(&packet.Receipts))
	}
	p.transit.stampDue = p.transit.stampDue || hello || packet.Numbered && len(packet.Items) == 0
	p.hearFull(packet.Full)
	p.wantsFullNames = p.wantsFullNames || packet.FullNames
	p.hearReceipts(&packet.Receipts)
	p.hearBacklog(packet.Backlog)
	// A baseline is best had before the first age needs it.
	if t := &p.transit; !t.known && !t.pinged && p.helloAcked {
		t.pingDue = true
	}

	stored, timed := true, true
	for x.item.Read(&r) {
		waited, ok := p.delayOf(packet, &x.item)
		switch {
		case !ok:
			timed = false
		case x.item.Kind == wire.KindPiece:
			stored = p.hearPiece(x.item.Piece) && stored
		default:
			stored = p.hearItem(&x.item, waited, opening) && stored
		}
	}
	// A packet whose ages could not be taken counts as lost.
	if packet.Numbered && timed {
		p.inbound.add(packet.Number, !stored)
		p.inbound.ackNow = p.inbound.ackNow || packet.AckNow || !stored
	}
}

// delayOf returns how long an item has been on its way, if that matters and can be told.
func (p *peer) delayOf(packet *wire.Packet, it *wire.Item) (delay, bool) {
	switch {
	case it.Kind == wire.KindPiece:
		return delay{}, p.transit.ready(p.x.now, p.usualRoundTrip())
	case it.Kind == wire.KindFacts, it.Kind == wire.KindMail, it.Kind == wire.KindOffer, it.Kind == wire.KindAnswer && it.Answer.Held:
		waited, ok := p.transit.measure(p.x.now, packet.Stamp, p.usualRoundTrip())
		return waited, ok && packet.Stamped
	}
	return delay{}, true
}

// hearItem reports whether every fact in the item, if any, is now held.
func (p *peer) hearItem(it *wire.Item, waited delay, opening bool) bool {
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
		return p.hearFacts(it.Facts, waited)
	case wire.KindOffer:
		it.Offer.Doubt = waited.apply(&it.Offer.AgeMS, it.Offer.Doubt)
		p.reply(it.Offer.Prefix, p.desk.Consider(x.now, &it.Offer))
	case wire.KindMail:
		it.Mail.Doubt = waited.apply(&it.Mail.Obs.AgeMS, it.Mail.Doubt)
		id, outcome, verdict := p.desk.Take(x.now, &it.Mail)
		p.reply(id.Prefix(), verdict)
		p.noteOutcome(outcome)
	case wire.KindReply:
		p.hearReply(it.Reply)
	case wire.KindMet:
		p.desk.Met(it.Met)
	case wire.KindAsk:
		p.hearAsk(it.Ask)
	case wire.KindAnswer:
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
