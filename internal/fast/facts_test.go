package fast

import (
	"testing"

	"github.com/tines/tines/internal/ledger"
	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/internal/session"
)

func TestFactsGoByPriorityThenLatestThenYoungest(t *testing.T) {
	s := newSession(ledger.Config{})
	for _, topic := range []string{"alarm", "b", "a", "a", "c", "c"} {
		s.facts.push(s.write(fact(topic, 1)))
	}
	equal(t, s.fillWith(s.facts.append).topics(), "alarm c a b c a")
}

func TestALostFactIsSentAgainUntilItIsAcked(t *testing.T) {
	s := newSession(ledger.Config{})
	f := &s.facts
	f.push(s.write(fact("door", 1)))
	first := s.fillWith(f.append)
	equal(t, f.hasData(), false)
	f.onLost(&first.sentPacket)
	again := s.fillWith(f.append)
	equal(t, again.topics(), "door")
	f.onAcked(&again.sentPacket)
	equal(t, f.queue.pending.Len(), 0)
	event, _ := s.Events.Next()
	equal(t, event.Kind, session.Delivered)
}

func TestARefusedShortNameIsSpeltOut(t *testing.T) {
	s := newSession(ledger.Config{})
	f, entry := &s.facts, s.write(fact("door", 1))
	f.holdings.seen(s.Ledger.Index.At(entry).Source, 1)
	f.push(entry)
	first := s.fillWith(f.append)
	first.state = refused
	f.hearHeader(&packet.Header{Unresolved: true})
	f.onAcked(&first.sentPacket)
	again := s.fillWith(f.append)
	equal(t, first.relies, onLatest)
	equal(t, again.relies, standAlone)
	equal(t, again.topics(), "door")
}

func TestAFullPeerIsOwedNothing(t *testing.T) {
	s := newSession(ledger.Config{})
	f := &s.facts
	f.push(s.write(fact("a", 150)))
	f.push(s.write(fact("b", 150)))
	first := s.fillWith(f.append)
	f.hearHeader(&packet.Header{Full: true})
	f.onLost(&first.sentPacket)
	equal(t, f.queue.pending.Len(), 0)
}
