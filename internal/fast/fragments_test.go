package fast

import (
	"slices"
	"testing"

	"github.com/tines/tines/internal/ledger"
	"github.com/tines/tines/wire"
)

func cutFact(mtu int) (s *Session, pieces []*filled) {
	s = newSession(ledger.Config{})
	s.mtu.reset(mtu)
	s.facts.push(s.write(fact("map", wire.MaxPayload)))
	s.fillWith(s.facts.append)
	for s.fragmenter.hasData() {
		pieces = append(pieces, s.fillWith(s.fragmenter.append))
	}
	return s, pieces
}

func TestOnASlowLinkOnlyTheLostPieceIsSentAgain(t *testing.T) {
	s, pieces := cutFact(testMTU)
	equal(t, len(pieces), 6)
	s.fragmenter.onLost(&pieces[2].sentPacket)
	pieces = append(slices.Delete(pieces, 2, 3), s.fillWith(s.fragmenter.append))
	equal(t, pieces[5].items[0].Piece.Index, 2)

	var r reassembler
	for _, p := range pieces {
		equal(t, r.state <= joining && s.fragmenter.state == cuttingFact, true)
		r.add(&s.Joiner, p.items[0].Piece)
		s.fragmenter.onAcked(&p.sentPacket)
	}
	equal(t, s.facts.queue.pending.Len(), 0)
	repeat, _ := r.repeats(pieces[0].items[0].Piece)
	equal(t, repeat, true)
}

func TestOnAWidePathAFactWithALostPieceIsSentAgainWhole(t *testing.T) {
	s, pieces := cutFact(baseMTU)
	equal(t, s.fragmenter.state, notCutting) // the next fact need not wait
	var r reassembler
	last := pieces[len(pieces)-1]
	r.add(&s.Joiner, last.items[0].Piece)
	equal(t, r.incomplete(&last.items[0]), true)
	s.onLost(&last.sentPacket, last.packetID)
	equal(t, s.facts.hasData(), true)
}
