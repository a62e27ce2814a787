package custody

import (
	"github.com/tines/tines/internal/ledger"
	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/wire"
)

// Consider gives the verdict on the peer's offer.
func (c *Session) Consider(now wire.Tick, offer *packet.Offer) packet.Verdict {
	l := c.ledger
	if s := c.find(offer.Prefix); s != 0 {
		c.bothHold(now, s)
		verdict := c.verdictOnHeld(s)
		l.Ages.Correct(now, l.Mail.At(s).Entry, offer.AgeMS, offer.Doubt)
		return verdict
	}
	// A notice can be checked against a signed order only with the order at hand.
	if !offer.Signed && c.passOnNotices(offer.Prefix) {
		return packet.Have
	}
	if offer.Last && !offer.Toward && c.Encounters.secondsSince(now, offer.Recipient) >= offer.MetS {
		c.Passed = true
		return packet.Pass
	}
	if l.Full() {
		return packet.NoRoom
	}
	return packet.Want
}

// Take stores the peer's mail. The verdict may be given only once the ledger has synced.
func (c *Session) Take(now wire.Tick, m *packet.Mail) (wire.ID, ledger.Outcome, packet.Verdict) {
	if before := c.find(m.After); m.After != 0 && (before == 0 || !c.handovers.At(before).received) {
		if id := c.ledger.IDOf(&m.Obs); c.ledger.Index.Find(&id) == 0 {
			return id, ledger.Refused, packet.Early
		}
	}
	id, s, outcome := c.Receive(now, &m.Obs, m.Doubt, m.Copies)
	switch {
	case outcome == ledger.Stored:
		return id, outcome, packet.Took
	case s != 0:
		return id, outcome, c.verdictOnHeld(s)
	case outcome == ledger.Ended:
		c.passOnNotices(id.Prefix())
		return id, outcome, packet.Have
	case outcome == ledger.Refused:
		return id, outcome, packet.NoRoom
	}
	return id, outcome, packet.Pass
}

// verdictOnHeld gives the verdict on a message that both sides hold.
func (c *Session) verdictOnHeld(s Slot) packet.Verdict {
	c.passOnNotices(c.prefixOf(s))
	if c.handovers.At(s).received {
		return packet.Took
	}
	return packet.Have
}

// passOnNotices sends the peer any notice that ends an order that it carries,
// whatever that notice's budget, and reports whether there is one.
func (c *Session) passOnNotices(order uint64) (found bool) {
	mail := &c.ledger.Mail
	for s := mail.NoticeOn(order, 0); s != 0; s = mail.NoticeOn(order, s) {
		if mail.At(s).Kind == wire.KindCancelReceipt {
			continue
		}
		found = true
		if h := c.handovers.At(s); !c.ForPeer(s) && h.stage != closed && !h.debited {
			h.stage, h.owed = fresh, true
			c.Enqueue(s)
		}
	}
	return found
}

// Noticed follows the arrival of a notice, which the peer needs if it has been
// seen to hold the order.
func (c *Session) Noticed(notice Slot) {
	about := c.ledger.Mail.At(notice).About
	if order := c.find(about); order != 0 && c.handovers.At(order).stage == closed {
		c.passOnNotices(about)
	}
}
