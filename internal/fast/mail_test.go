package fast

import (
	"testing"

	"github.com/tines/tines/internal/custody"
	"github.com/tines/tines/internal/ledger"
	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/wire"
)

// withOrder returns a session whose node has an order for node 9, and a way to fill packets with it.
func withOrder(cfg ledger.Config) (s *Session, message *ledger.Message, next func() []packet.Item) {
	s = newSession(cfg)
	slot := s.Ledger.Index.At(s.write(wire.Observation{Addressed: true, To: wire.NodeID{9}, LifetimeMS: 1e9})).Message
	s.messageChanged(slot)
	return s, s.Ledger.Mail.At(slot), func() []packet.Item {
		s.mail.advance()
		return s.fillWith(func(out *builder) { s.mail.append(out, custody.Transit) }).items
	}
}

func (s *Session) hearVerdict(offer packet.Offer, verdict packet.Verdict) {
	s.mail.hear(&packet.Item{Kind: packet.KindReply, Reply: packet.Reply{Prefix: offer.Prefix, Verdict: verdict}}, delay{})
}

func TestMailIsRepeatedByItsTimerAndDebitedOnce(t *testing.T) {
	s, message, next := withOrder(ledger.Config{})
	var offer packet.Offer
	for range 2 {
		offer = next()[0].Offer
		equal(t, len(next()), 0)
		s.hearVerdict(offer, packet.Want)
		equal(t, next()[0].Mail.Copies, 4)
		s.Now = s.Mail.RetryAt()
	}
	s.hearVerdict(offer, packet.Took)
	equal(t, len(next()), 0)
	equal(t, message.Copies, 4)
	equal(t, s.Mail.RetryAt(), wire.Never)
}

func TestMailWaitsForItsDebitToBeDurable(t *testing.T) {
	s, _, next := withOrder(ledger.Config{HostSyncs: true})
	s.hearVerdict(next()[0].Offer, packet.Want)
	equal(t, len(next()), 0)
	s.Ledger.Watermark.EndSync(s.Ledger.Watermark.BeginSync(0))
	s.Mail.Synced()
	equal(t, next()[0].Kind, packet.KindMail)
}
