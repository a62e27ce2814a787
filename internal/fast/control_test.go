package fast

import (
	"testing"

	"github.com/tines/tines/internal/ledger"
	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/wire"
)

func TestAControlItemIsKeptUntilItIsAcked(t *testing.T) {
	s := newSession(ledger.Config{})
	c := &s.control
	c.addAnswer(s.write(fact("door", 1)), 2)
	first := s.fillWith(c.append)
	equal(t, c.hasData(), false)
	c.onLost(first.packetID)
	s.Now += 5000
	again := s.fillWith(c.append)
	equal(t, again.items[0].Answer.AgeMS, 5000)
	c.onAcked(again.packetID)
	equal(t, len(c.items), 0)
}

func TestAVerdictWaitsForTheDiskAndHoldsUpNoOtherItem(t *testing.T) {
	s := newSession(ledger.Config{HostSyncs: true})
	s.write(wire.Observation{Addressed: true, To: wire.NodeID{9}, LifetimeMS: 1e9})
	s.mail.reply(1, packet.Took)
	s.mail.reply(2, packet.Want)
	equal(t, s.fillWith(s.control.append).items[0].Reply.Verdict, packet.Want)
	equal(t, s.control.hasData(), false)
	s.Ledger.Watermark.EndSync(s.Ledger.Watermark.BeginSync(0))
	equal(t, s.fillWith(s.control.append).items[0].Reply.Verdict, packet.Took)
}
