package custody

import (
	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/wire"
)

// Session hands mail over by offers and verdicts. This file has the giver's side, and
// take.go the taker's.
type Session struct {
	*Queue
	Encounters *Encounters
	// Passed says that this node has declined one of the peer's last copies.
	Passed bool
}

// Changed looks at a message again: it is new, or its age has been corrected.
func (c *Session) Changed(s Slot) {
	if h := c.handovers.At(s); h.stage == closed && c.ForPeer(s) {
		h.stage = fresh
	}
	c.Enqueue(s)
}

// Next returns the first message in a line that has something to send, and whether that is
// the message or only an offer of it.
func (c *Session) Next(line List) (s Slot, body bool) {
	for s = c.First(line); s != 0; {
		h, message := c.handovers.At(s), c.ledger.Mail.At(s)
		switch {
		case !c.eligible(s):
			c.Dequeue(s)
		case line == Transit && c.PutOff(s):
		default:
			// A sender's first try at the recipient is sure to be wanted.
			body = h.stage == wanted || line == Direct && message.Mine && message.Copies > 0 && h.tries == 0
			if !body || !c.heldUp(s) {
				return s, body
			}
			s = c.afterThread(s, line)
			continue
		}
		s = c.lists[line].After(c.order, s)
	}
	return 0, false
}

// heldUp reports whether an order must wait, because the one before it is not on its way.
func (c *Session) heldUp(s Slot) bool {
	before := c.earlier(s, unanswered)
	return before != 0 && c.handovers.At(before).stage != sent || c.earlier(s, putOff) != 0
}

// After returns the prefix of the order that the peer must take before s, or 0.
func (c *Session) After(s Slot) uint64 {
	if before := c.earlier(s, unanswered); before != 0 {
		return c.prefixOf(before)
	}
	return 0
}

func (c *Session) eligible(s Slot) bool {
	h, message := c.handovers.At(s), c.ledger.Mail.At(s)
	if h.owed && !h.debited && (message.Copies <= 1 || message.ForMe) {
		*h = handover{links: h.links, list: h.list, stage: wanted, debited: true} // it goes with no copies
	}
	switch {
	case !c.ledger.Mail.Outgoing().Has(s) && (!message.ForMe || !h.debited):
		return false
	case c.ForPeer(s), h.debited:
		return true
	}
	if h.stage == wanted && message.Copies == 1 && !h.last {
		h.stage = fresh // it was offered as one of several
	}
	return message.Copies > 0
}

// Offer returns the offer of a message, and awaits the verdict.
func (c *Session) Offer(now wire.Tick, s Slot) packet.Offer {
	l, h := c.ledger, c.handovers.At(s)
	message := l.Mail.At(s)
	if !h.debited {
		h.last = message.Copies == 1 && !c.ForPeer(s)
	}
	offer := packet.Offer{
		Prefix: c.prefixOf(s), AgeMS: uint64(l.Ages.Of(now, l.Index.At(message.Entry))), Doubt: l.Ages.Doubt(message.Entry),
		Signed: message.Signed, Last: h.last,
	}
	if offer.Last {
		offer.Recipient = packet.RecipientOf(&message.To)
		offer.MetS = c.Encounters.secondsSince(now, offer.Recipient)
		offer.Toward = offer.MetS == packet.NeverMet && c.hearsOf(&message.To)
	}
	c.Postpone(s)
	return offer
}

// hearsOf reports whether the newest fact of a node came through the peer. Along
// a chain of fixed relays, where nobody else ever meets it, that is the way.
func (c *Session) hearsOf(id *wire.NodeID) (through bool) {
	var newest int64
	found := false
	for _, s := range c.ledger.Index.Sources(packet.AllSources()) {
		if src := c.ledger.Index.Source(s); src.Observer.Is(id) && (!found || src.Newest > newest) {
			found, newest, through = true, src.Newest, src.Via == packet.RecipientOf(&c.peer)
		}
	}
	return through
}

// Hear takes the peer's verdict on a message.
func (c *Session) Hear(reply packet.Reply) {
	if reply.Verdict == packet.Took || reply.Verdict == packet.Have || reply.Verdict == packet.Pass {
		c.Answered()
	}
	s := c.find(reply.Prefix)
	if s == 0 || c.handovers.At(s).stage >= passed {
		return
	}
	h := c.handovers.At(s)
	switch reply.Verdict {
	case packet.Want:
		if h.stage == offered {
			h.stage = wanted
			c.Enqueue(s)
		}
	case packet.NoRoom:
		if h.last { // others may have it meanwhile
			c.finish(s, offered)
		}
		c.Postpone(s)
	case packet.Early:
		c.sendAgain(s)
	case packet.Pass:
		c.finish(s, passed)
	case packet.Took, packet.Have:
		left := c.ledger.Mail.At(s).Copies
		if c.ForPeer(s) || reply.Verdict == packet.Took && h.debited && h.last {
			left = 0
		}
		if c.ForPeer(s) || h.debited {
			c.ledger.Mail.HandedOn(s, left)
		}
		c.finish(s, closed)
	}
}

// sendAgain takes word that an order came too early, so those before it were lost.
func (c *Session) sendAgain(s Slot) {
	for ; s != 0 && c.handovers.At(s).stage == sent; s = c.earlier(s, unanswered) {
		c.handovers.At(s).stage = wanted
		c.Enqueue(s)
	}
}

// Met takes word that the peer has met a node, whose mail it may now want.
func (c *Session) Met(met packet.Met) {
	outgoing := c.ledger.Mail.Outgoing()
	for s := outgoing.After(0); s != 0; s = outgoing.After(s) {
		if h := c.handovers.At(s); h.stage == passed && packet.RecipientOf(&c.ledger.Mail.At(s).To) == met.Recipient {
			h.stage = fresh
			c.Enqueue(s)
		}
	}
}

func (c *Session) find(prefix uint64) Slot {
	if entry := c.ledger.Index.FindPrefix(prefix); entry != 0 {
		return c.ledger.Index.At(entry).Message
	}
	return 0
}

func (c *Session) prefixOf(s Slot) uint64 {
	return c.ledger.Index.At(c.ledger.Mail.At(s).Entry).ID.Prefix()
}
