package fast

import (
	"testing"

	"github.com/tines/tines/internal/ledger"
	"github.com/tines/tines/internal/packet"
)

// announced writes a fact on a topic once a period, and counts those that the peer would be told of.
func announced(s *Session, topic string, period Tick) (count int) {
	for range 180 {
		s.Now += period
		if _, ok := s.rounds.announcer.plan(s.write(fact(topic, 1)), false); ok {
			count++
		}
	}
	return count
}

func TestACrowdIsLazyOnlyAboutStreamsThatComeByOtherWays(t *testing.T) {
	s := newSession(ledger.Config{})
	for id := range byte(9) {
		join(s.group, s.Env, 3+id)
	}
	a := &s.rounds.announcer
	equal(t, announced(s, "pose", 1000), 180)

	const source = 1
	a.told(source, true)
	equal(t, announced(s, "pose", 1000), 10)
	equal(t, a.dueAt(false) > a.dueAt(true), true)
	equal(t, announced(s, "door", 60_000), 180)
	equal(t, a.dueAt(false), a.dueAt(true))
	equal(t, announced(s, "alarm", 1000), 180)

	s.rounds.queue(source, packet.Range{}, false)
	equal(t, announced(s, "pose", 1000), 180)
}
