package ledger

import (
	"github.com/tines/tines/wire"
)

// State is where a piece of mail stands. The root package documents it.
type State uint8

// The states.
const (
	NotMail State = iota
	Ready
	HeldBack
	Lapsed
	Carried
	Notice
	Waiting
	HandedOn
	Delivered
	Unconfirmed
	Cancelling
	Cancelled
	TooLate
)

func (s State) String() string {
	return [...]string{
		"not mail", "ready", "held back", "expired", "carried", "notice",
		"waiting", "handed on", "delivered", "unconfirmed", "cancelling", "cancelled", "too late",
	}[min(s, TooLate)]
}

// StateOf returns where an entry stands.
func (l *Ledger) StateOf(now wire.Tick, entry Slot) State {
	if l.At(entry).Letter == 0 {
		return NotMail
	}
	letter := l.Letter(l.At(entry).Letter)
	switch expired := l.expired(now, letter); {
	case letter.Kind != wire.KindData:
		return Notice
	case letter.ForMe && expired:
		return Lapsed
	case letter.ForMe && l.SurelyLive(now, letter) && letter.flags&flagHeld == 0:
		return Ready
	case letter.ForMe:
		return HeldBack
	case !letter.Mine:
		return Carried
	case letter.flags&flagDelivered != 0 && letter.flags&flagCancelling != 0:
		return TooLate
	case letter.flags&flagDelivered != 0:
		return Delivered
	case letter.flags&flagCancelled != 0:
		return Cancelled
	case expired:
		return Unconfirmed
	case letter.flags&flagCancelling != 0:
		return Cancelling
	case letter.flags&flagHandedOn != 0:
		return HandedOn
	}
	return Waiting
}

// expiry returns the first tick at which a letter has expired.
func (l *Ledger) expiry(letter *Letter) int64 {
	return l.Born(l.At(letter.Entry)) + letter.lifetime + 1
}

func (l *Ledger) expired(now wire.Tick, letter *Letter) bool { return int64(now) >= l.expiry(letter) }

// doubtfulFrom returns the first tick at which a letter may have expired.
func (l *Ledger) doubtfulFrom(letter *Letter) int64 {
	return l.LikelyBorn(letter.Entry) + letter.lifetime + 1
}

// SurelyLive reports whether a letter is live even after any gap in its age.
func (l *Ledger) SurelyLive(now wire.Tick, letter *Letter) bool {
	return int64(now) < l.doubtfulFrom(letter)
}

// NextDue returns when Advance next has work.
func (l *Ledger) NextDue() wire.Tick {
	if l.lost.Len() > 0 {
		return 0
	}
	return l.nextReview()
}

func (l *Ledger) nextReview() wire.Tick {
	if l.mail.byDue == 0 {
		return wire.Never
	}
	return wire.Tick(max(l.Letter(l.mail.byDue.First(dueOrder{&l.mail})).due, 0))
}

// Advance brings the ledger up to date with the time.
func (l *Ledger) Advance(now wire.Tick) {
	l.dropLost()
	if l.Len() < l.refusedAt-l.refusedAt/8 {
		l.RetryRefused()
	}
	for l.mail.byDue != 0 && l.nextReview() <= now {
		l.review(now, l.mail.byDue.First(dueOrder{&l.mail}))
	}
}

func (l *Ledger) reviewAll(now wire.Tick) {
	// In the order of the stream, which held-back mail may be about to enter again.
	for s := l.LetterAfter(0); s != 0; {
		key := l.At(l.Letter(s).Entry).Key
		l.Listener.LetterChanged(s)
		l.review(now, s)
		s = l.LetterAfter(key)
	}
}

// review does what a letter's age and flags call for, and schedules the next review.
func (l *Ledger) review(now wire.Tick, s Slot) {
	letter := l.Letter(s)
	if l.expired(now, letter) {
		l.retire(now, s)
		return
	}
	due := l.expiry(letter)
	if letter.ForMe && letter.Kind == wire.KindData {
		due = l.reviewOrder(now, s)
	}
	l.schedule(s, due)
	outgoing := !letter.ForMe && letter.flags&(flagDelivered|flagCancelling) == 0
	if outgoing != l.mail.outgoing.Has(s) {
		l.mail.outgoing.Put(s, outgoing)
		l.Listener.LetterChanged(s)
	}
}

// retire drops an expired letter, unless the sender may ask after it or the
// recipient must know a late copy for what it is.
func (l *Ledger) retire(now wire.Tick, s Slot) {
	letter := l.Letter(s)
	sent := letter.Mine && letter.Kind == wire.KindData
	if !sent && (!letter.ForMe || letter.Kind != wire.KindData && letter.Kind != wire.KindCancel) {
		l.remove(letter.Entry)
		return
	}
	l.Hide(letter.Entry)
	if l.mail.outgoing.Has(s) || sent && l.StateOf(now, letter.Entry) == Unconfirmed {
		l.mail.outgoing.Remove(s)
		l.Listener.OutcomeChanged(&l.At(letter.Entry).ID)
	}
	// A copy can lag by an unknown gap, and a cancellation by a whole lifetime.
	due := l.expiry(letter) + max(letter.lifetime, l.UnknownGap, minNoticeLifetime)
	if int64(now) >= due {
		l.mail.spent.Add(s)
		due = notDue
	}
	l.schedule(s, due)
}
