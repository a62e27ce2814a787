package custody

import (
	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/wire"
)

// Next returns a letter for the peer itself, or else one in transit, that has
// something to send, and whether that is the message or only an offer of it.
func (d *Desk) Next(now wire.Tick, forPeer bool) (s Slot, body bool) {
	due := transit
	if forPeer {
		due = direct
	}
	for s = d.first(due); s != 0; {
		h, letter := d.handovers.At(s), d.ledger.Letter(s)
		switch {
		case !d.eligible(now, s, forPeer):
			d.move(s, unlisted)
		case !forPeer && !d.ledger.Classic && !h.debited && (letter.Lent || d.expecting(&letter.To)):
			d.move(s, putOff)
		default:
			// A sender's first try at the recipient is sure to be wanted.
			body = d.classic || h.stage == wanted || forPeer && letter.Mine && letter.Copies > 0 && h.tries == 0
			if !body || !d.heldUp(s) {
				return s, body
			}
			s = d.afterThread(s, due)
			continue
		}
		s = d.lists[due].After(d.order, s)
	}
	return 0, false
}

// heldUp reports whether an order must wait, because the one before it is not on its way.
func (d *Desk) heldUp(s Slot) bool {
	before := d.earlier(s, unanswered)
	return !d.classic && (before != 0 && d.handovers.At(before).stage != sent || d.earlier(s, putOff) != 0)
}

// After returns the prefix of the order that the peer must take before s, or 0.
func (d *Desk) After(s Slot) uint64 {
	if before := d.earlier(s, unanswered); before != 0 {
		return d.ledger.At(d.ledger.Letter(before).Entry).ID.Prefix()
	}
	return 0
}

// maxSyncing bounds the letters that are debited ahead, since a cut contact wastes their copies.
const maxSyncing = 256

// MayDebit reports whether there is room for another letter to wait for a sync.
func (d *Desk) MayDebit() bool { return d.lengths[syncing] < maxSyncing }

// AwaitSync sets a letter aside if its debit, or an earlier order's, is not yet durable.
func (d *Desk) AwaitSync(s Slot) bool {
	if d.ledger.Durable(d.ledger.Letter(s).Changed) && d.earlier(s, syncing) == 0 {
		return false
	}
	d.move(s, syncing)
	return true
}

func (d *Desk) eligible(now wire.Tick, s Slot, forPeer bool) bool {
	h, letter := d.handovers.At(s), d.ledger.Letter(s)
	if h.owed && !h.debited && (letter.Copies <= 1 || letter.ForMe) {
		*h = handover{links: h.links, list: h.list, stage: wanted, debited: true} // it goes with no copies
	}
	switch {
	case !d.ledger.Outgoing().Has(s) && (!letter.ForMe || !h.debited):
		return false
	case d.classic && (!d.ledger.SurelyLive(now, letter) || forPeer && letter.Kind != wire.KindData):
		// A classic node would lose the mark, or take a notice for an order.
		return false
	case forPeer && !d.ledger.Classic, h.debited && !d.classic:
		return true
	}
	if h.stage == wanted && letter.Copies == 1 && !h.last {
		h.stage = fresh // it was offered as one of several
	}
	return letter.Copies > 0
}

// Offer returns the offer of a letter.
func (d *Desk) Offer(now wire.Tick, s Slot) packet.Offer {
	l, h := d.ledger, d.handovers.At(s)
	letter := l.Letter(s)
	e := l.At(letter.Entry)
	if !h.debited {
		h.last = letter.Copies == 1 && !d.forPeer(s)
	}
	offer := packet.Offer{
		Prefix: e.ID.Prefix(), AgeMS: uint64(l.Age(now, e)), Doubt: l.Doubt(letter.Entry),
		Signed: letter.Signed, Last: h.last,
	}
	if offer.Last {
		offer.Recipient = packet.RecipientOf(&letter.To)
		offer.MetS = d.encounters.secondsSince(now, offer.Recipient)
		offer.Toward = offer.MetS == packet.NeverMet && d.hearsOf(&letter.To)
	}
	return offer
}

// hearsOf reports whether the newest fact of a node came through the peer. Along
// a chain of fixed relays, where nobody else ever meets it, that is the way.
func (d *Desk) hearsOf(id *wire.NodeID) (through bool) {
	var newest int64
	found := false
	for _, s := range d.ledger.Sources(packet.AllSources()) {
		if src := d.ledger.Source(s); src.Observer.Is(id) && (!found || src.Newest > newest) {
			found, newest, through = true, src.Newest, src.Via == packet.RecipientOf(&d.peer)
		}
	}
	return through
}

// Debit takes the peer's share out of the budget and returns it. It does so on
// sending, and once in a contact, so that a lost ack cannot mint copies.
func (d *Desk) Debit(s Slot) (grant uint8, ok bool) {
	h, letter := d.handovers.At(s), d.ledger.Letter(s)
	if h.debited {
		return h.grant, true
	}
	left, last := letter.Copies, false
	switch {
	case d.forPeer(s):
	case left == wire.Flood:
		grant = wire.Flood
	case left == 1:
		grant, last = 1, true
	case d.classic:
		grant, left = 1, left-1
	default:
		grant, left = left/2, left-left/2
	}
	if !d.ledger.Debit(s, left) {
		return 0, false
	}
	h.grant, h.debited, h.last = grant, true, last
	letter.Lent = letter.Lent || last
	return grant, true
}

// Sent notes that what Next asked for is on its way.
func (d *Desk) Sent(s Slot, body bool) {
	h := d.handovers.At(s)
	h.stage = offered
	if body {
		h.stage, h.tries = sent, min(h.tries, maxClassicTries)+1
		d.count(s, 1)
	}
	d.move(s, unanswered)
}

// Unsend undoes Sent.
func (d *Desk) Unsend(s Slot) {
	switch h := d.handovers.At(s); h.stage {
	case sent:
		d.count(s, -1)
		h.stage, h.tries = wanted, h.tries-1
	case offered:
		h.stage = fresh
	}
	d.enqueue(s)
}

func (d *Desk) count(s Slot, n int) {
	switch {
	case d.classic && d.handovers.At(s).tries > 1:
	case d.ledger.Letter(s).Kind == wire.KindData:
		d.transfers.MailTransfers += uint64(n)
	default:
		d.transfers.NoticeTransfers += uint64(n)
	}
}

// Postpone leaves a letter until the next Retry, after a fault of the store.
func (d *Desk) Postpone(s Slot) { d.Sent(s, false) }

// Skip gives up a letter that the link cannot carry.
func (d *Desk) Skip(s Slot) { d.finish(s, closed) }

// Hear takes the peer's verdict on a letter.
func (d *Desk) Hear(reply packet.Reply) {
	s := d.find(reply.Prefix)
	if s == 0 {
		return
	}
	h, left := d.handovers.At(s), d.ledger.Letter(s).Copies
	if h.stage >= passed {
		return
	}
	switch reply.Verdict {
	case packet.Want:
		if h.stage == offered {
			h.stage = wanted
			d.enqueue(s)
		}
	case packet.NoRoom:
		if h.last { // others may have it meanwhile
			d.finish(s, offered)
		}
		h.stage = offered
		d.move(s, unanswered)
	case packet.Early:
		d.sendAgain(s)
	case packet.Pass:
		d.finish(s, passed)
	case packet.Took, packet.Have:
		took := reply.Verdict == packet.Took && h.debited
		if d.forPeer(s) || took && h.last {
			left = 0
		}
		if d.forPeer(s) || h.debited {
			d.ledger.HandedOn(s, left)
		}
		d.finish(s, closed)
	}
}

// sendAgain takes word that an order came too early, so those before it were lost.
func (d *Desk) sendAgain(s Slot) {
	for ; s != 0 && d.handovers.At(s).stage == sent; s = d.earlier(s, unanswered) {
		d.handovers.At(s).stage = wanted
		d.enqueue(s)
	}
}

// Acked takes a classic peer's ack of a letter.
func (d *Desk) Acked(now wire.Tick, s Slot) {
	h := d.handovers.At(s)
	if h.tries == 0 {
		return
	}
	forPeer, last := d.forPeer(s), h.last
	d.finish(s, closed)
	switch {
	case forPeer:
		d.ledger.Delivered(now, s)
	case last:
		d.ledger.HandedOn(s, 0)
	default:
		d.ledger.HandedOn(s, d.ledger.Letter(s).Copies)
	}
}

// Keep makes this node deaf to acks of a letter that it has already sent. It is
// called on acking a classic peer's copy of that letter: were both to let go on
// each other's word, nobody would be left holding it.
func (d *Desk) Keep(s Slot) {
	if h := d.handovers.At(s); h.debited {
		d.finish(s, closed)
	}
}

// Met takes word that the peer has met a node, whose mail it may now want.
func (d *Desk) Met(met packet.Met) {
	outgoing := d.ledger.Outgoing()
	for s := outgoing.After(0); s != 0; s = outgoing.After(s) {
		if h := d.handovers.At(s); h.stage == passed && packet.RecipientOf(&d.ledger.Letter(s).To) == met.Recipient {
			h.stage = fresh
			d.enqueue(s)
		}
	}
}

func (d *Desk) find(prefix uint64) Slot {
	if entry := d.ledger.FindPrefix(prefix); entry != 0 {
		return d.ledger.At(entry).Letter
	}
	return 0
}
