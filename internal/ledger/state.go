package ledger

import "github.com/tines/tines/wire"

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

// StateOf returns where an entry stands.
func (m *Mailbox) StateOf(now wire.Tick, entry Slot) State {
	if m.index.At(entry).Message == 0 {
		return NotMail
	}
	message := m.At(m.index.At(entry).Message)
	switch expired := m.expired(now, message); {
	case message.Kind != wire.KindData:
		return Notice
	case message.ForMe && expired:
		return Lapsed
	case message.ForMe && m.SurelyLive(now, message) && message.flags&flagHeld == 0:
		return Ready
	case message.ForMe:
		return HeldBack
	case !message.Mine:
		return Carried
	case message.flags&flagDelivered != 0 && message.flags&flagCancelling != 0:
		return TooLate
	case message.flags&flagDelivered != 0:
		return Delivered
	case message.flags&flagCancelled != 0:
		return Cancelled
	case expired:
		return Unconfirmed
	case message.flags&flagCancelling != 0:
		return Cancelling
	case message.flags&flagHandedOn != 0:
		return HandedOn
	}
	return Waiting
}
