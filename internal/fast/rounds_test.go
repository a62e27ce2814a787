package fast

import (
	"testing"

	"github.com/tines/tines/internal/ledger"
	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/wire"
)

func TestEqualRootsNeedNoRound(t *testing.T) {
	r := &newSession(ledger.Config{}).rounds
	equal(t, r.inSync(), false)
	r.hearCheck(r.Ledger.Index.Root(), true)
	equal(t, r.inSync(), true)
	equal(t, r.hasData(), false)
}

func TestALostSurveyIsSentAgain(t *testing.T) {
	s := newSession(ledger.Config{})
	r := &s.rounds
	r.hearCheck(packet.Check{Root: 1}, true)
	first := s.fillWith(r.append)
	equal(t, first.items[0].Kind, packet.KindTops)
	equal(t, r.hasData(), false)
	r.onLost(&first.sentPacket, first.packetID)
	again := s.fillWith(r.append)
	equal(t, again.items[0].Kind, packet.KindTops)
	equal(t, r.state, uncompared)
	r.onAcked(&again.sentPacket, again.packetID)
	equal(t, r.state, compared)
	equal(t, r.idle(), true)
}

func TestASourceIsAskedOfOnePeerAtATime(t *testing.T) {
	a := newSession(ledger.Config{})
	b := join(a.group, a.Env, 3)
	equal(t, a.rounds.reservations.reserve(7, false, 0), true)
	equal(t, b.rounds.reservations.reserve(7, false, 0), false)
	equal(t, b.rounds.reservations.reserve(8, false, 0), true)
	a.Now += a.rounds.reservations.patience()
	equal(t, b.rounds.reservations.reserve(7, false, 0), true)
}

func TestAQuietLinkChecksOnlyAfterAChangeOrALoss(t *testing.T) {
	s := newSession(ledger.Config{})
	s.Profile.Quiet = true
	c := &s.rounds.checks
	equal(t, c.dueAt(&s.path, 0, false), wire.Never)
	s.write(fact("door", 1))
	equal(t, c.dueAt(&s.path, 0, false), checkEvery)
	s.fillWith(func(out *builder) { c.append(&s.path, out) })
	equal(t, c.dueAt(&s.path, 0, false), wire.Never)
	c.onLost(&s.path)
	equal(t, c.dueAt(&s.path, 0, false), 0)
}
