package ledger

import (
	"github.com/tines/tines/wire"
)

// minNoticeLifetime gives word of even a short-lived order time to travel, in ms.
const minNoticeLifetime = 3_600_000

// notify writes a notice about the order id, to the given node.
func (l *Ledger) notify(now wire.Tick, kind wire.Kind, id *wire.ID, to *wire.NodeID, lifetime uint64, signed bool) Outcome {
	m := &l.mail
	m.noticeTopic, m.noticeAbout = kind.Topic(), *id
	m.notice = wire.Observation{
		Topic: m.noticeTopic[:], Payload: m.noticeAbout[:], Addressed: true, To: *to, LifetimeMS: max(lifetime, minNoticeLifetime),
	}
	_, outcome := l.Write(now, &m.notice, 0, signed)
	return outcome
}

// NoticeOn returns the notice after s, or the first if s is 0, about the order
// whose id starts with prefix. It returns 0 at the end.
func (l *Ledger) NoticeOn(prefix uint64, s Slot) (found Slot) {
	for at := Slot(l.mail.byAbout); at != 0; {
		if letter := l.Letter(at); letter.About > prefix || letter.About == prefix && at > s {
			found, at = at, letter.byAbout.Left
		} else {
			at = letter.byAbout.Right
		}
	}
	if found == 0 || l.Letter(found).About != prefix {
		return 0
	}
	return found
}

func (l *Ledger) wrote(kind wire.Kind, id *wire.ID) bool {
	for s := l.NoticeOn(id.Prefix(), 0); s != 0; s = l.NoticeOn(id.Prefix(), s) {
		if letter := l.Letter(s); letter.Mine && letter.Kind == kind {
			return true
		}
	}
	return false
}

// genuine reports whether a notice comes from the one node entitled to write it.
func (l *Ledger) genuine(notice, order *wire.Observation) bool {
	from, to := &order.To, &order.Observer
	if notice.Kind() == wire.KindCancel {
		from, to = to, from
	}
	return notice.Observer.Is(from) && notice.To.Is(to) &&
		(!order.Signature.Present() || l.Trust == nil || l.Trust.VerifyNotice(notice, order))
}

// ended reports whether a notice that is held makes an arriving order void. A
// CancelReceipt does not: the recipient may have written it for a forgery.
func (l *Ledger) ended(now wire.Tick, order *wire.Observation, id *wire.ID) bool {
	for s := l.NoticeOn(id.Prefix(), 0); s != 0; s = l.NoticeOn(id.Prefix(), s) {
		if letter := l.Letter(s); letter.Kind != wire.KindCancelReceipt {
			if notice := l.Load(now, letter.Entry); notice != nil && id.Is((*wire.ID)(notice.Payload)) && l.genuine(notice, order) {
				return true
			}
		}
	}
	return false
}

// Confirm writes the receipt for an order that was delivered here, if it lacks one. It
// returns false if that failed.
func (l *Ledger) Confirm(now wire.Tick, s Slot) bool {
	letter := l.Letter(s)
	id := l.At(letter.Entry).ID
	if l.Classic || !letter.ForMe || letter.Mine || letter.flags&flagDelivered == 0 || l.wrote(wire.KindReceipt, &id) {
		return true
	}
	o := l.Load(now, letter.Entry)
	// A classic sender, whose seqs are not in the mail range, would take a receipt
	// for an order.
	return o != nil && (o.Seq&wire.MailRange == 0 || l.notify(now, wire.KindReceipt, &id, &o.Observer, o.LifetimeMS, letter.Signed) != Refused)
}

// Cancel withdraws one of this node's orders.
func (l *Ledger) Cancel(now wire.Tick, s Slot) Outcome {
	letter := l.Letter(s)
	flags := uint16(flagCancelling)
	switch {
	case letter.flags&(flagCancelling|flagDelivered) != 0:
	// A store that was restored, or damaged, may have forgotten that an earlier run sent it.
	case letter.flags&(flagSent|flagEchoed) == 0 && l.At(letter.Entry).Key > l.openKey:
		flags |= flagCancelled
	case !l.Classic && !l.expired(now, letter):
		if outcome := l.notify(now, wire.KindCancel, &l.At(letter.Entry).ID, &letter.To, uint64(letter.lifetime), letter.Signed); outcome != Stored {
			return outcome
		}
	}
	if !l.flag(letter, flags) {
		return Refused
	}
	l.review(now, s)
	return Stored
}

// ApplyNotices acts on every live notice again.
func (l *Ledger) ApplyNotices(now wire.Tick) {
	for s := l.mail.byAbout.First(aboutOrder{&l.mail}); s != 0; s = l.mail.byAbout.After(aboutOrder{&l.mail}, s) {
		if letter := l.Letter(s); !l.expired(now, letter) {
			if o := l.Load(now, letter.Entry); o != nil {
				l.applyNotice(now, l.Spare.Set(o))
			}
		}
	}
}

// applyNotice acts on a notice that has been stored. It may overwrite notice.
func (l *Ledger) applyNotice(now wire.Tick, notice *wire.Observation) {
	kind, id := notice.Kind(), wire.ID(notice.Payload)
	cancelsMine := kind == wire.KindCancel && notice.To.Is(&l.ID) && !l.Classic
	if entry := l.Find(&id); entry != 0 {
		s := l.At(entry).Letter
		if s == 0 || l.Letter(s).Kind != wire.KindData {
			return
		}
		if order := l.Load(now, entry); order == nil || !l.genuine(notice, order) || !l.endOrder(now, s, kind) {
			return
		}
	}
	if cancelsMine && !l.wrote(wire.KindReceipt, &id) && !l.wrote(wire.KindCancelReceipt, &id) {
		l.notify(now, wire.KindCancelReceipt, &id, &notice.Observer, notice.LifetimeMS, notice.Signature.Present())
	}
}

// endOrder applies a genuine notice to an order, and reports whether it is gone.
func (l *Ledger) endOrder(now wire.Tick, s Slot, kind wire.Kind) (gone bool) {
	switch order := l.Letter(s); {
	case order.ForMe && kind != wire.KindCancel:
	case order.ForMe && order.flags&flagDelivered != 0:
		l.Confirm(now, s)
	case order.Mine && !order.ForMe:
		switch {
		case kind == wire.KindReceipt:
			l.flag(order, flagDelivered)
		case kind == wire.KindCancel:
			l.flag(order, flagCancelling)
		case order.flags&flagCancelling != 0:
			l.flag(order, flagCancelled)
		}
		l.review(now, s)
	case kind != wire.KindCancelReceipt:
		l.remove(order.Entry)
		return true
	}
	return false
}
