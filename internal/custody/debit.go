package custody

import (
	"math"

	"github.com/tines/tines/wire"
)

// Share is how much of a message's copy budget a carrier gets.
type Share uint8

// The shares.
const (
	Half Share = iota
	OneCopy
)

// maxSyncing bounds the messages that are debited ahead, since a cut contact wastes their copies.
const maxSyncing = 256

// MayDebit reports whether there is room for another message to wait for a sync.
func (q *Queue) MayDebit() bool { return q.lengths[syncing] < maxSyncing }

// Debit takes the peer's share out of the budget and returns it. It does so on
// sending, and once in a contact, so that a lost ack cannot mint copies.
func (q *Queue) Debit(s Slot, share Share) (grant uint8, ok bool) {
	h, message := q.handovers.At(s), q.ledger.Mail.At(s)
	if h.debited {
		return h.grant, true
	}
	left, last := message.Copies, false
	switch {
	case q.ForPeer(s):
	case left == wire.Flood:
		grant = wire.Flood
	case left == 1:
		grant, last = 1, true
	case share == OneCopy:
		grant, left = 1, left-1
	default:
		grant, left = left/2, left-left/2
	}
	if !q.ledger.Mail.Debit(s, left) {
		return 0, false
	}
	h.grant, h.debited, h.last = grant, true, last
	message.Lent = message.Lent || last
	return grant, true
}

// AwaitSync sets a message aside if its debit, or an earlier order's, is not yet durable.
func (q *Queue) AwaitSync(s Slot) bool {
	if q.ledger.Watermark.Durable(q.ledger.Mail.At(s).Changed) && q.earlier(s, syncing) == 0 {
		return false
	}
	q.move(s, syncing)
	return true
}

// Sent notes that a message is on its way.
func (q *Queue) Sent(s Slot) {
	h := q.handovers.At(s)
	h.stage, h.tries = sent, min(h.tries, math.MaxUint8-1)+1
	q.move(s, unanswered)
}

// Tries returns how often a message has been sent and not answered.
func (q *Queue) Tries(s Slot) int { return int(q.handovers.At(s).tries) }

// Postpone leaves a message until the peer asks for it, or until the next retry.
func (q *Queue) Postpone(s Slot) {
	q.handovers.At(s).stage = offered
	q.move(s, unanswered)
}

// Skip gives up a message that the link cannot carry.
func (q *Queue) Skip(s Slot) { q.finish(s, closed) }

// Finish ends a handover that the peer has confirmed, and returns the copies that stay here.
func (q *Queue) Finish(s Slot) (left uint8) {
	if !q.handovers.At(s).last && !q.ForPeer(s) {
		left = q.ledger.Mail.At(s).Copies
	}
	q.finish(s, closed)
	return left
}

// Keep ends the handover of a message that has been sent, so that no answer makes this
// node let go of it.
func (q *Queue) Keep(s Slot) {
	if q.handovers.At(s).debited {
		q.finish(s, closed)
	}
}
