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
	p.hearFull(packet.Full)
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
