package main

import (
	"fmt"
	"math/rand/v2"

	"github.com/tines/tines/sim"
	"github.com/tines/tines/wire"
)

// spread says where in history two robots differ.
type spread string

const (
	// newest: each robot lacks the newest facts of half the observers.
	newest spread = "newest"
	// scattered: anywhere in history, on either side.
	scattered spread = "scattered"
	// ragged: scattered, and both also lack 30% of seqs.
	ragged spread = "ragged"
)

// workload is what robots 0 and 1 hold before they meet.
type workload struct {
	shared, differ int
	spread         spread
	observers      int
	payload        int
	// topic names a fact from its observer, a random number below 20 and its rank in history.
	topic func(observer, n, rank int) string
}

func standard(shared, differ int, s spread) workload {
	return workload{shared, differ, s, 10, 16, func(observer, n, _ int) string { return sim.DoorTopic(observer, n) }}
}

// history has third robots observe at random, every 10 s each on average.
func (k workload) history(seed uint64) []sim.Held {
	rng := rand.New(rand.NewPCG(seed, 100))
	next := make([]wire.Observation, k.observers)
	for i := range next {
		first := wire.FirstSeq(uint16(rng.IntN(wire.MaxIncarnation+1)), 1+rng.Uint32N(200))
		next[i] = wire.Observation{Observer: sim.RandomID(rng), Seq: first}
	}
	both, sides := []int{0, 1}, [2][]int{{0}, {1}}
	facts, differing := make([]sim.Held, k.shared+k.differ), 0
	for rank := range facts {
		observer, by := rng.IntN(k.observers), both
		switch {
		case k.spread == newest && rank >= k.shared:
			observer = observer&^1 | rank%2
			by = sides[rank%2]
		case k.spread != newest && rng.IntN(len(facts)-rank) < k.differ-differing:
			by = sides[differing%2]
			differing++
		}
		for k.spread == ragged && rng.Float64() < 0.3 {
			next[observer].Seq++
		}
		o := next[observer]
		next[observer].Seq++
		o.Topic, o.Payload = []byte(k.topic(observer, rng.IntN(20), rank)), sim.RandomBytes(rng, k.payload)
		facts[rank] = sim.Held{Observation: o, By: by}
	}
	var age uint64
	for rank := len(facts) - 1; rank >= 0; rank-- {
		age += 1 + uint64(rng.ExpFloat64()*10_000/float64(k.observers))
		facts[rank].AgeMS = age
	}
	return facts
}

// heldBy returns n facts that the same robots all hold.
func heldBy(n int, seed uint64, robots ...int) []sim.Held {
	facts := standard(n, 0, newest).history(seed)
	for i := range facts {
		facts[i].By = robots
	}
	return facts
}

func (k workload) String() string {
	return fmt.Sprintf("%s shared, %s %s", count(k.shared), count(k.differ), k.spread)
}
