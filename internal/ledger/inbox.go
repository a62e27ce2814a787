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
func (l *Ledger) arrivalFlags(o *wire.Observation, marks *store.Marks) uint16 {
	_, doubt := stampOf(marks, &l.eras)
	assumed := doubt.MS()
	if doubt == packet.Unbounded {
		assumed = l.UnknownGap
	}
	switch {
	case !o.To.Is(&l.ID):
		return 0
	case capAge(o.AgeMS)+assumed > capAge(o.LifetimeMS):
		return flagHeld
	}
	return l.readyFlags()
}

func (l *Ledger) readyFlags() uint16 {
	if l.OpenAtOnce {
		return flagDelivered | flagOpened
	}
	return flagDelivered
}

// reviewOrder is review for an order that has not expired. It returns when the next is due.
func (l *Ledger) reviewOrder(now wire.Tick, s Slot) (due int64) {
	letter := l.Letter(s)
	var done bool
	if l.SurelyLive(now, letter) {
		due, done = l.doubtfulFrom(letter), l.release(s) && l.Confirm(now, s)
	} else {
		l.Hide(letter.Entry)
		letter.hidden = true
		due, done = l.expiry(letter), letter.flags&flagOpened != 0 || l.flag(letter, flagHeld)
	}
	if !done {
		return min(due, int64(now)+retryAfter)
	}
	return due
}

// release hands a live order to this node's application, and reports whether it could.
func (l *Ledger) release(s Slot) bool {
	letter := l.Letter(s)
	e := l.At(letter.Entry)
	if e.Topic != 0 {
		return true
	}
	flags := letter.flags&^flagHeld | l.readyFlags()
	// One that was read from the store, or held back for a time, has had its turn.
	first := letter.flags&flagHeld != 0 || letter.Changed != 0 && !letter.hidden
	if first && l.overtaken(s) {
		flags |= flagLate
	}
	if letter.flags&flagHeld == 0 && !l.mark(letter, flags, letter.Copies) || !l.fetch(letter.Entry) {
		return false
	}
	o := l.Spare.Set(&l.loaded.Obs)
	if letter.flags&flagHeld != 0 {
		// Readers of the stream have passed it over, so it goes in again.
		l.saving = store.Record{Obs: *o, Marks: l.loaded.Marks}
		l.saving.Marks.Flags = flags
		if !l.replace(letter.Entry) {
			return false
		}
		letter.flags = flags
		l.change(letter)
	} else if letter.hidden {
		l.Listener.OutcomeChanged(&e.ID)
	}
	l.Show(letter.Entry, o.Topic)
	return true
}

// overtaken reports whether a later order of the same sender on the same topic has been delivered.
func (l *Ledger) overtaken(s Slot) bool {
	// Only orders that are held back can stand between, so a few steps show it.
	const lookAt = 64
	// forkMargin is more than the error in ages, in ms.
	const forkMargin = 20_000
	about, born := l.Letter(s).About, l.LikelyBorn(l.Letter(s).Entry)
	for range lookAt {
		s = l.mail.inbox.After(inboxOrder{&l.mail}, s)
		if s == 0 || l.Letter(s).About != about {
			break
		}
		// After the sender was restored, a higher seq may be much older.
		if other := l.Letter(s); other.flags&flagDelivered != 0 && l.Born(l.At(other.Entry))+forkMargin >= born {
			return true
		}
	}
	return false
}

// Opened records that the application has been given a letter.
func (l *Ledger) Opened(s Slot) {
	if letter := l.Letter(s); letter.ForMe {
		l.flag(letter, flagOpened)
	}
}

// WasOpened reports whether the application has been given the letter.
func (letter *Letter) WasOpened() bool { return letter.flags&flagOpened != 0 }

// Late reports whether the letter was delivered after a later one on its topic.
func (letter *Letter) Late() bool { return letter.flags&flagLate != 0 }
