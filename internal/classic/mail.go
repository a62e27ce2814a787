package classic

import (
	"github.com/tines/tines/internal/custody"
	"github.com/tines/tines/internal/ledger"
	"github.com/tines/tines/wire"
)

// maxTries bounds the resends of a message, since a classic node answers a copy that
// it has released with silence.
const maxTries = 4

// composeMail returns the next message, or starts its fragments.
func (s *Session) composeMail() []byte {
	for s.Mail.MayDebit() {
		m := s.nextMessage()
		if m == 0 {
			break
		}
		o, _ := s.LoadMessage(m, custody.OneCopy)
		if o == nil {
			continue
		}
		message := s.Ledger.Mail.At(m)
		frame := s.frameOrFragments(o, message.Entry)
		if frame == nil && !s.fragments.sending {
			s.Mail.Skip(m)
			continue
		}
		s.Mail.Arm(s.Now, summaryEvery)
		// A debit must be on disk before the copy leaves.
		if !s.Ledger.Watermark.SyncMail(s.Now) {
			s.Mail.Postpone(m)
			s.fragments.sending, s.Wake = false, 0
			break
		}
		// Resends are not counted, since the original makes none.
		if s.Mail.Tries(m) == 0 {
			s.Traffic.Transfers.Count(message.Kind)
		}
		s.Mail.Sent(m)
		s.Cost.Mail = len(frame)
		return frame
	}
	return nil
}

func (s *Session) nextMessage() Slot {
	for _, line := range [...]custody.List{custody.Direct, custody.Transit} {
		for m := s.Mail.First(line); m != 0; m = s.Mail.First(line) {
			switch {
			case !s.eligible(m):
				s.Mail.Dequeue(m)
			case line == custody.Transit && !s.group.original && s.Mail.PutOff(m):
			default:
				return m
			}
		}
	}
	return 0
}

func (s *Session) eligible(m Slot) bool {
	mail := &s.Ledger.Mail
	message, forPeer := mail.At(m), s.Mail.ForPeer(m)
	switch {
	case !mail.Outgoing().Has(m) || s.Mail.Tries(m) >= maxTries:
		return false
	case !mail.SurelyLive(s.Now, message) || forPeer && message.Kind != wire.KindData:
		// A classic node would lose the doubt of its age, or take a notice for an order.
		return false
	}
	return message.Copies > 0 || forPeer && !s.group.original
}

// hearMail stores a message. To a classic node an ack means custody, so a second copy
// counts as Refused once this node has let go of its own.
func (s *Session) hearMail(o *wire.Observation) (wire.ID, ledger.Outcome) {
	id, m, outcome := s.Mail.Receive(s.Now, o, ledger.Unsaid, 1)
	if outcome != ledger.Duplicate {
		return id, outcome
	}
	if m == 0 || !s.Ledger.Mail.At(m).ForMe && s.Ledger.Mail.At(m).Copies == 0 {
		return id, ledger.Refused
	}
	// Were this node to let go on one peer's word, and the sender on this node's,
	// nobody might be left holding it.
	for _, p := range s.Peers {
		p.Mail.Keep(m)
	}
	return id, outcome
}

func (s *Session) hearMailAck(entry Slot) {
	x := s.Ledger.Index
	if s.fragments.sending && s.fragments.entry == x.Ref(entry) {
		return
	}
	m := x.At(entry).Message
	switch {
	case s.Mail.Tries(m) == 0:
	case s.Mail.ForPeer(m):
		s.Mail.Finish(m)
		s.Ledger.Mail.Delivered(s.Now, m)
	default:
		s.Ledger.Mail.HandedOn(m, s.Mail.Finish(m))
	}
	s.Mail.Answered()
	s.ReviewMail()
}
