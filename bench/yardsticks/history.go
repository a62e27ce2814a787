package main

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/tines/tines"
	"github.com/tines/tines/robot"
	"github.com/tines/tines/sim"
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
	return workload{shared, differ, s, 10, 16, func(observer, n, _ int) string { return sim.VariedTopic(observer, n) }}
}

// history has third robots observe at random, every 10 s each on average. What they
// wrote about themselves meanwhile is part of it.
func (k workload) history(seed uint64) ([]sim.Held, error) {
	w, err := newWriters(k.observers, seed)
	if err != nil {
		return nil, err
	}
	rng := rand.New(rand.NewPCG(seed, 100))
	both, sides := []int{0, 1}, [2][]int{{0}, {1}}
	holders, differing := map[tines.ID][]int{}, 0
	var parted time.Duration // when the last shared fact was written
	for rank, facts := 0, k.shared+k.differ; rank < facts; rank++ {
		observer, by := rng.IntN(k.observers), both
		switch {
		case k.spread == newest && rank >= k.shared:
			observer = observer&^1 | rank%2
			by = sides[rank%2]
		case k.spread != newest && rng.IntN(facts-rank) < k.differ-differing:
			by = sides[differing%2]
			differing++
		default:
			parted = w.Now()
		}
		for kept := false; !kept; {
			id, err := w.Observe(observer, []byte(k.topic(observer, rng.IntN(20), rank)), sim.RandomBytes(rng, k.payload))
			if err != nil {
				return nil, err
			}
			if kept = k.spread != ragged || rng.Float64() >= 0.3; kept {
				holders[id] = by
			}
		}
		gap := time.Duration(1+rng.ExpFloat64()*10_000/float64(k.observers)) * time.Millisecond
		if err := w.RunUntil(w.Now() + gap); err != nil {
			return nil, err
		}
	}
	return written(w, k.observers, func(observer int, f *tines.Fact) []int {
		switch {
		case !robot.IsOwn(f.Topic):
			return holders[f.ID]
		case k.spread == newest && w.Now()-robot.Milliseconds(f.AgeMS) > parted:
			return sides[observer%2]
		}
		return both
	}), nil
}

// heldBy returns a history of n facts that the same robots all hold.
func heldBy(n int, seed uint64, robots ...int) ([]sim.Held, error) {
	facts, err := standard(n, 0, newest).history(seed)
	for i := range facts {
		facts[i].By = robots
	}
	return facts, err
}

func (k workload) String() string {
	return fmt.Sprintf("%s shared, %s %s", count(k.shared), count(k.differ), k.spread)
}
