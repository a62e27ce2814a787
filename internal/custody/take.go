package custody

import (
	"github.com/tines/tines/internal/ledger"
	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/wire"
)

// Consider gives the verdict on the peer's offer.
func (d *Desk) Consider(now wire.Tick, offer *packet.Offer) packet.Verdict {
	l := d.ledger
	if s := d.find(offer.Prefix); s != 0 {
		verdict := d.held(now, s)
		l.Correct(now, l.Letter(s).Entry, offer.AgeMS, offer.Doubt)
		return verdict
	}
	// A notice can be checked against a signed order only with the order at hand.
	if !offer.Signed && d.passOnNotices(offer.Prefix) {
		return packet.Have
	}
	if offer.Last && !offer.Toward && d.encounters.secondsSince(now, offer.Recipient) >= offer.MetS {
		d.Passed = true
		return packet.Pass
	}
	if l.Full() {
		return packet.NoRoom
	}
	return packet.Want
}

// Take stores the peer's mail. The verdict may be given only once the ledger
// has synced.
func (d *Desk) Take(now wire.Tick, m *packet.Mail) (wire.ID, ledger.Outcome, packet.Verdict) {
	if before := d.find(m.After); m.After != 0 && (before == 0 || !d.handovers.At(before).received) {
		if id := d.ledger.IDOf(&m.Obs); d.ledger.Find(&id) == 0 {
			return id, ledger.Refused, packet.Early
		}
	}
	id, entry, outcome := d.ledger.Admit(now, &m.Obs, m.Doubt, m.Copies)
	switch {
	case outcome == ledger.Stored:
		s := d.ledger.At(entry).Letter
		d.finish(s, closed)
		d.handovers.At(s).received = true
		return id, outcome, packet.Took
	case entry != 0:
		return id, outcome, d.held(now, d.ledger.At(entry).Letter)
	case outcome == ledger.Ended:
		d.passOnNotices(id.Prefix())
		return id, outcome, packet.Have
	case outcome == ledger.Refused:
		return id, outcome, packet.NoRoom
	}
	return id, outcome, packet.Pass
}

// held gives the verdict on a letter that both sides hold.
func (d *Desk) held(now wire.Tick, s Slot) packet.Verdict {
	d.ledger.Confirm(now, s)
	h := d.handovers.At(s)
	if h.stage == fresh && !h.debited && !d.forPeer(s) {
		d.finish(s, closed)
	}
	d.passOnNotices(d.ledger.At(d.ledger.Letter(s).Entry).ID.Prefix())
	if d.handovers.At(s).received {
		return packet.Took
	}
	return packet.Have
}

// passOnNotices sends the peer any notice that ends an order that it carries,
// whatever that notice's budget, and reports whether there is one.
func (d *Desk) passOnNotices(order uint64) (found bool) {
	l := d.ledger
	for s := l.NoticeOn(order, 0); s != 0; s = l.NoticeOn(order, s) {
		if l.Letter(s).Kind == wire.KindCancelReceipt {
			continue
		}
		found = true
		if h := d.handovers.At(s); !d.classic && !d.forPeer(s) && h.stage != closed && !h.debited {
			h.stage, h.owed = fresh, true
			d.enqueue(s)
		}
	}
	return found
}

// Noticed follows the arrival of a notice, which the peer needs if it has been
// seen to hold the order.
func (d *Desk) Noticed(notice Slot) {
	about := d.ledger.Letter(notice).About
	if order := d.find(about); order != 0 && d.handovers.At(order).stage == closed {
		d.passOnNotices(about)
	}
}
