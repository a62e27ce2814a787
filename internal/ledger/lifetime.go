package ledger

import (
	"github.com/tines/tines/wire"
)

// This file judges a message's lifetime. Its age goes with it from node to node, so every holder
// can tell alone. An order has expired once its age, a lower bound, is past the lifetime. Its
// recipient acts on it only while even the upper bound is not: see inbox.go.

// expiry returns the first tick at which a message has expired.
func (m *Mailbox) expiry(message *Message) int64 {
	return m.index.Born(m.index.At(message.Entry)) + message.lifetime + 1
}

func (m *Mailbox) expired(now wire.Tick, message *Message) bool {
	return int64(now) >= m.expiry(message)
}

// doubtfulFrom returns the first tick at which a message may have expired.
func (m *Mailbox) doubtfulFrom(message *Message) int64 {
	return m.ledger.Ages.LikelyBorn(message.Entry) + message.lifetime + 1
}

// SurelyLive reports whether a message is live even after any gap in its age.
func (m *Mailbox) SurelyLive(now wire.Tick, message *Message) bool {
	return int64(now) < m.doubtfulFrom(message)
}

func (m *Mailbox) nextReview() wire.Tick {
	if m.byDue == 0 {
		return wire.Never
	}
	return wire.Tick(max(m.At(m.byDue.First(dueOrder{m})).due, 0))
}

// reviewDue reviews the messages whose time has come.
func (m *Mailbox) reviewDue(now wire.Tick) {
	for m.byDue != 0 && m.nextReview() <= now {
		m.review(now, m.byDue.First(dueOrder{m}))
	}
}

func (m *Mailbox) reviewAll(now wire.Tick) {
	// In the order of the stream, which held-back mail may be about to enter again.
	for s := m.After(0); s != 0; {
		key := m.index.At(m.At(s).Entry).Key
		m.ledger.Listener.MessageChanged(s)
		m.review(now, s)
		s = m.After(key)
	}
}

// review does what a message's age and flags call for, and schedules the next review.
func (m *Mailbox) review(now wire.Tick, s Slot) {
	message := m.At(s)
	if m.expired(now, message) {
		m.retire(now, s)
		return
	}
	due := m.expiry(message)
	if message.ForMe && message.Kind == wire.KindData {
		due = m.reviewOrder(now, s)
	}
	m.schedule(s, due)
	outgoing := !message.ForMe && message.flags&(flagDelivered|flagCancelling) == 0
	if outgoing != m.outgoing.Has(s) {
		m.outgoing.Put(s, outgoing)
		m.ledger.Listener.MessageChanged(s)
	}
}

// retire drops an expired message, unless the sender may ask after it or the
// recipient must know a late copy for what it is.
func (m *Mailbox) retire(now wire.Tick, s Slot) {
	message := m.At(s)
	sent := message.Mine && message.Kind == wire.KindData
	if !sent && (!message.ForMe || message.Kind != wire.KindData && message.Kind != wire.KindCancel) {
		m.ledger.remove(message.Entry)
		return
	}
	m.index.Hide(message.Entry)
	if m.outgoing.Has(s) || sent && m.StateOf(now, message.Entry) == Unconfirmed {
		m.outgoing.Remove(s)
		m.ledger.Listener.OutcomeChanged(&m.index.At(message.Entry).ID)
	}
	// A copy can lag by an unknown gap, and a cancellation by a whole lifetime.
	due := m.expiry(message) + max(message.lifetime, m.ledger.cfg.UnknownGap, minNoticeLifetime)
	if int64(now) >= due {
		m.spent.Add(s)
		due = notDue
	}
	m.schedule(s, due)
}
