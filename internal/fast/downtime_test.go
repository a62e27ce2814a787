package fast

import (
	"testing"

	"github.com/tines/tines/internal/ledger"
	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/store"
)

// afterDowntime returns a session of a node that wrote one fact, and was then off for an unknown time.
func afterDowntime() (*Session, Slot) {
	disk := store.NewMemory()
	entry := newSession(ledger.Config{Store: disk}).write(fact("door", 1))
	return newSession(ledger.Config{Store: disk, DowntimeUnknown: true, FirstSeq: 1 << 32}), entry
}

func TestAnAnswerEndsTheWaitAndTheDoubt(t *testing.T) {
	s, entry := afterDowntime()
	d := &s.downtime
	ask := s.fillWith(s.control.append).items[0].Ask
	d.advance()
	equal(t, d.state, awaitingAnswers)
	d.hearAnswer(packet.Answer{Number: ask.Number, Held: true, Prefix: s.Ledger.Index.At(entry).ID.Prefix(), AgeMS: 60_000}, delay{ms: 500})
	d.advance()
	equal(t, d.state, answered)
	equal(t, s.Ledger.Ages.Answer(0, entry), packet.Answer{Held: true, Prefix: s.Ledger.Index.At(entry).ID.Prefix(), AgeMS: 60_500})
}

func TestASilentPeerHoldsFactsBackOnlyForAWhile(t *testing.T) {
	s, _ := afterDowntime()
	s.Now = s.downtime.nextTimer()
	s.downtime.advance()
	equal(t, s.Now, answerWithin)
	equal(t, s.downtime.state, answered)
}
