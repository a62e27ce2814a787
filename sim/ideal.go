package sim

import (
	"math"
	"math/bits"
	"slices"
	"time"

	"github.com/tines/tines/wire"
)

// ideal is the baseline sender. It knows what its peer lacks, sends nothing but
// topics and payloads, each series' latest first, and learns of losses for free.
type ideal struct {
	world *World
	index int
	seq   uint64
	peers []int
	// latest is the youngest fact held of each series, as a set and by series.
	latest   bitset
	latestOf map[int]int
	believed map[string]time.Duration
	partial  map[int]partial
}

// partial is how much a peer has of a fact that no one frame can hold.
type partial struct{ fact, bytes int }

func newIdeal(w *World, index int) *ideal {
	return &ideal{
		world: w, index: index,
		latestOf: map[int]int{}, believed: map[string]time.Duration{}, partial: map[int]partial{},
	}
}

func (s *ideal) preload(_ *wire.Observation, fact int) error {
	s.learn(fact)
	return nil
}

func (s *ideal) observe(topic, payload []byte) (wire.ID, error) {
	w := s.world
	s.seq++
	o := wire.Observation{Observer: w.ID(s.index), Seq: s.seq, Topic: topic, Payload: payload}
	id := o.ID()
	s.learn(w.made(s.index, id, &o))
	return id, nil
}

func (s *ideal) belief(topic string) (time.Duration, bool) {
	born, ok := s.believed[topic]
	return born, ok
}

func (s *ideal) learn(f int) {
	l := &s.world.ledger
	fact := l.facts[f]
	if older, ok := s.latestOf[fact.series]; ok && older >= f {
		return
	} else if ok {
		s.latest.clear(older)
	}
	s.latest.set(f)
	s.latestOf[fact.series] = f
	if born, ok := s.believed[l.topics[fact.series]]; !ok || fact.born > born {
		s.believed[l.topics[fact.series]] = fact.born
	}
}

func (s *ideal) linkChanged(peer int, up bool) {
	delete(s.partial, peer)
	s.peers = slices.DeleteFunc(s.peers, func(p int) bool { return p == peer })
	if up {
		s.peers = append(s.peers, peer)
	}
}

func (s *ideal) talk() {
	m := &s.world.medium
	for _, peer := range s.peers {
		r := route{s.index, peer}
		if m.claim(r) == nil && s.sendTo(peer) {
			_ = m.claim(r) // Busy now, so this queues for the next frame.
		}
	}
}

func (s *ideal) sendTo(peer int) bool {
	w := s.world
	facts, size, rest := s.fill(peer)
	if len(facts) == 0 && size == 0 {
		return false
	}
	w.medium.transmit(route{s.index, peer}, size, func() {
		s.partial[peer] = rest
		for _, f := range facts {
			w.ledger.arrive(peer, f)
			w.robots[peer].(*ideal).learn(f)
		}
	})
	return true
}

// fill returns the facts that the next frame completes, its size, and what the
// peer will then have of an unfinished one.
func (s *ideal) fill(peer int) (facts []int, size int, rest partial) {
	l, mtu := &s.world.ledger, s.world.medium.radio.MTU
	if s.world.medium.radio.Rate == 0 {
		mtu = math.MaxInt
	}
	mine, theirs, begun := l.reached[s.index], l.reached[peer], s.partial[peer]
	take := func(f, had int) bool {
		switch need := l.facts[f].size - had; {
		case need <= mtu-size:
			facts, size = append(facts, f), size+need
			return true
		case l.facts[f].size > mtu:
			rest, size = partial{f, had + mtu - size}, mtu
		}
		return false
	}
	if begun.bytes == 0 || theirs.has(begun.fact) {
		begun.fact = -1
	} else if !take(begun.fact, begun.bytes) {
		return facts, size, rest
	}
	for _, flip := range []uint64{0, math.MaxUint64} { // The latest, then the others.
		for i := len(mine) - 1; i >= 0; i-- {
			for lacks := mine[i] &^ theirs.word(i) & (s.latest.word(i) ^ flip); lacks != 0; {
				bit := bits.Len64(lacks) - 1
				lacks &^= 1 << bit
				if f := 64*i + bit; f != begun.fact && !take(f, 0) {
					return facts, size, rest
				}
			}
		}
	}
	return facts, size, rest
}
