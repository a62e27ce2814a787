package ledger

import (
	"github.com/tines/tines/wire"
)

// minNoticeLifetime gives word of even a short-lived order time to travel, in ms.
const minNoticeLifetime = 3_600_000

// notify writes a notice about the order id, to the given node.
func (m *Mailbox) notify(now wire.Tick, kind wire.Kind, id *wire.ID, to *wire.NodeID, lifetime uint64, signed bool) Outcome {
	m.noticeTopic, m.noticeAbout = kind.Topic(), *id
	m.notice = wire.Observation{
		Topic: m.noticeTopic[:], Payload: m.noticeAbout[:], Addressed: true, To: *to, LifetimeMS: max(lifetime, minNoticeLifetime),
	}
	_, outcome := m.ledger.Write(now, &m.notice, 0, signed)
	return outcome
}

// NoticeOn returns the notice after s, or the first if s is 0, about the order
// whose id starts with prefix. It returns 0 at the end.
func (m *Mailbox) NoticeOn(prefix uint64, s Slot) (found Slot) {
	for at := Slot(m.byAbout); at != 0; {
		if message := m.At(at); message.About > prefix || message.About == prefix && at > s {
			found, at = at, message.byAbout.Left
		} else {
			at = message.byAbout.Right
		}
	}
	if found == 0 || m.At(found).About != prefix {
		return 0
	}
	return found
}

func (m *Mailbox) wrote(kind wire.Kind, id *wire.ID) bool {
	for s := m.NoticeOn(id.Prefix(), 0); s != 0; s = m.NoticeOn(id.Prefix(), s) {
		if message := m.At(s); message.Mine && message.Kind == kind {
			return true
		}
	}
	return false
}

// genuine reports whether a notice comes from the one node entitled to write it.
func (m *Mailbox) genuine(notice, order *wire.Observation) bool {
	from, to := &order.To, &order.Observer
	if notice.Kind() == wire.KindCancel {
		from, to = to, from
	}
	return notice.Observer.Is(from) && notice.To.Is(to) &&
		(!order.Signature.Present() || m.ledger.cfg.Trust == nil || m.ledger.cfg.Trust.VerifyNotice(notice, order))
}

// ended reports whether a notice that is held makes an arriving order void. A
// CancelReceipt does not: the recipient may have written it for a forgery.
func (m *Mailbox) ended(now wire.Tick, order *wire.Observation, id *wire.ID) bool {
	for s := m.NoticeOn(id.Prefix(), 0); s != 0; s = m.NoticeOn(id.Prefix(), s) {
		if message := m.At(s); message.Kind != wire.KindCancelReceipt {
			if notice := m.ledger.Load(now, message.Entry); notice != nil && id.Is((*wire.ID)(notice.Payload)) && m.genuine(notice, order) {
				return true
			}
		}
	}
	return false
}

// Confirm writes the receipt for an order that was delivered here, if it lacks one. It
// returns false if that failed.
func (m *Mailbox) Confirm(now wire.Tick, s Slot) bool {
	message := m.At(s)
	id := m.index.At(message.Entry).ID
	if !m.ledger.cfg.WritesNotices || !message.ForMe || message.Mine || message.flags&flagDelivered == 0 || m.wrote(wire.KindReceipt, &id) {
		return true
	}
	o := m.ledger.Load(now, message.Entry)
	// A classic sender, whose seqs are not in the mail range, would take a receipt
	// for an order.
	return o != nil && (o.Seq&wire.MailRange == 0 || m.notify(now, wire.KindReceipt, &id, &o.Observer, o.LifetimeMS, message.Signed) != Refused)
}

// Cancel withdraws one of this node's orders.
func (m *Mailbox) Cancel(now wire.Tick, s Slot) Outcome {
	message := m.At(s)
	flags := uint16(flagCancelling)
	switch {
	case message.flags&(flagCancelling|flagDelivered) != 0:
	// A store that was restored, or damaged, may have forgotten that an earlier run sent it.
	case message.flags&(flagSent|flagEchoed) == 0 && m.index.At(message.Entry).Key > m.ledger.openKey:
		flags |= flagCancelled
	case m.ledger.cfg.WritesNotices && !m.expired(now, message):
		if outcome := m.notify(now, wire.KindCancel, &m.index.At(message.Entry).ID, &message.To, uint64(message.lifetime), message.Signed); outcome != Stored {
			return outcome
		}
	}
	if !m.flag(message, flags) {
		return Refused
	}
	m.review(now, s)
	return Stored
}

// ApplyNotices acts on every live notice again.
func (m *Mailbox) ApplyNotices(now wire.Tick) {
	for s := m.byAbout.First(aboutOrder{m}); s != 0; s = m.byAbout.After(aboutOrder{m}, s) {
		if message := m.At(s); !m.expired(now, message) {
			if o := m.ledger.Load(now, message.Entry); o != nil {
				m.applyNotice(now, m.ledger.Copy(o))
			}
		}
	}
}

// applyNotice acts on a notice that has been stored. It may overwrite notice.
func (m *Mailbox) applyNotice(now wire.Tick, notice *wire.Observation) {
	kind, id := notice.Kind(), wire.ID(notice.Payload)
	cancelsMine := kind == wire.KindCancel && notice.To.Is(&m.ledger.ID) && m.ledger.cfg.WritesNotices
	if entry := m.index.Find(&id); entry != 0 {
		s := m.index.At(entry).Message
		if s == 0 || m.At(s).Kind != wire.KindData {
			return
		}
		if order := m.ledger.Load(now, entry); order == nil || !m.genuine(notice, order) || !m.endOrder(now, s, kind) {
			return
		}
	}
	if cancelsMine && !m.wrote(wire.KindReceipt, &id) && !m.wrote(wire.KindCancelReceipt, &id) {
		m.notify(now, wire.KindCancelReceipt, &id, &notice.Observer, notice.LifetimeMS, notice.Signature.Present())
	}
}

// endOrder applies a genuine notice to an order, and reports whether it is gone.
func (m *Mailbox) endOrder(now wire.Tick, s Slot, kind wire.Kind) (gone bool) {
	switch order := m.At(s); {
	case order.ForMe && kind != wire.KindCancel:
	case order.ForMe && order.flags&flagDelivered != 0:
		m.Confirm(now, s)
	case order.Mine && !order.ForMe:
		switch {
		case kind == wire.KindReceipt:
			m.flag(order, flagDelivered)
		case kind == wire.KindCancel:
			m.flag(order, flagCancelling)
		case order.flags&flagCancelling != 0:
			m.flag(order, flagCancelled)
		}
		m.review(now, s)
	case kind != wire.KindCancelReceipt:
		m.ledger.remove(order.Entry)
		return true
	}
	return false
}
