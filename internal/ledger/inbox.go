package ledger

import (
	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/store"
	"github.com/tines/tines/wire"
)

// An order for this node is ready while it is surely live, and otherwise held back. One that
// is held back before it has been opened enters the stream again once it is ready.

// retryAfter is when a review that the store failed is tried again, in ms.
const retryAfter = 5000

// arrivalFlags returns the flags that an order starts with. They are in its own record,
// so that no later fault can part them from it.
func (m *Mailbox) arrivalFlags(o *wire.Observation, marks *store.Marks) uint16 {
	_, doubt := stampOf(marks, &m.ledger.Ages.eras)
	assumed := doubt.MS()
	if doubt == packet.Unbounded {
		assumed = m.ledger.cfg.UnknownGap
	}
	switch {
	case !o.To.Is(&m.ledger.ID):
		return 0
	case capAge(o.AgeMS)+assumed > capAge(o.LifetimeMS):
		return flagHeld
	}
	return m.readyFlags()
}

func (m *Mailbox) readyFlags() uint16 {
	if m.ledger.cfg.OpenAtOnce {
		return flagDelivered | flagOpened
	}
	return flagDelivered
}

// reviewOrder is review for an order that has not expired. It returns when the next is due.
func (m *Mailbox) reviewOrder(now wire.Tick, s Slot) (due int64) {
	message := m.At(s)
	var done bool
	if m.SurelyLive(now, message) {
		due, done = m.doubtfulFrom(message), m.release(s) && m.Confirm(now, s)
	} else {
		m.index.Hide(message.Entry)
		message.hidden = true
		due, done = m.expiry(message), message.flags&flagOpened != 0 || m.flag(message, flagHeld)
	}
	if !done {
		return min(due, int64(now)+retryAfter)
	}
	return due
}

// release hands a live order to this node's application, and reports whether it could.
func (m *Mailbox) release(s Slot) bool {
	message := m.At(s)
	e := m.index.At(message.Entry)
	if e.Topic != 0 {
		return true
	}
	flags := message.flags&^flagHeld | m.readyFlags()
	// One that was read from the store, or held back for a time, has had its turn.
	first := message.flags&flagHeld != 0 || message.Changed != 0 && !message.hidden
	if first && m.overtaken(s) {
		flags |= flagLate
	}
	if message.flags&flagHeld == 0 && !m.mark(message, flags, message.Copies) || !m.ledger.fetch(message.Entry) {
		return false
	}
	o := m.ledger.Copy(&m.ledger.loaded.Obs)
	if message.flags&flagHeld != 0 {
		// Readers of the stream have passed it over, so it goes in again.
		m.ledger.saving = store.Record{Obs: *o, Marks: m.ledger.loaded.Marks}
		m.ledger.saving.Marks.Flags = flags
		if !m.ledger.replace(message.Entry) {
			return false
		}
		message.flags = flags
		m.ledger.Watermark.advance(message)
	} else if message.hidden {
		m.ledger.Listener.OutcomeChanged(&e.ID)
	}
	m.index.Show(message.Entry, o.Topic)
	return true
}

// overtaken reports whether a later order of the same sender on the same topic has been delivered.
func (m *Mailbox) overtaken(s Slot) bool {
	// Only orders that are held back can stand between, so a few steps show it.
	const lookAt = 64
	// forkMargin is more than the error in ages, in ms.
	const forkMargin = 20_000
	about, born := m.At(s).About, m.ledger.Ages.LikelyBorn(m.At(s).Entry)
	for range lookAt {
		s = m.inbox.After(inboxOrder{m}, s)
		if s == 0 || m.At(s).About != about {
			break
		}
		// After the sender was restored, a higher seq may be much older.
		if other := m.At(s); other.flags&flagDelivered != 0 && m.index.Born(m.index.At(other.Entry))+forkMargin >= born {
			return true
		}
	}
	return false
}

// Opened records that the application has been given a message.
func (m *Mailbox) Opened(s Slot) {
	if message := m.At(s); message.ForMe {
		m.flag(message, flagOpened)
	}
}

// WasOpened reports whether the application has been given the message.
func (message *Message) WasOpened() bool { return message.flags&flagOpened != 0 }

// Late reports whether the message was delivered after a later one on its topic.
func (message *Message) Late() bool { return message.flags&flagLate != 0 }
