package main

import (
	"math"
	"slices"
	"testing"

	"github.com/tines/tines/robot"
	"github.com/tines/tines/sim"
	"github.com/tines/tines/wire"
)

func TestHistoryDiffersAsDescribed(t *testing.T) {
	for _, s := range []spread{newest, scattered, ragged} {
		var only [2]int
		var early, gaps uint64
		lastSeq := map[wire.NodeID]uint64{}
		history, err := standard(10_000, 100, s).history(1)
		if err != nil {
			t.Fatal(err)
		}
		work := slices.DeleteFunc(slices.Clone(history), func(h sim.Held) bool { return robot.IsOwn(h.Topic) })
		if len(work) != 10_100 || len(history) < len(work)+10 {
			t.Errorf("%s: %d facts, of which %d are the workload's", s, len(history), len(work))
		}
		for rank, held := range work {
			if len(held.By) == 1 {
				only[held.By[0]]++
				if rank < 10_000 {
					early++
				}
			}
			if last, ok := lastSeq[held.Observer]; ok {
				gaps += held.Seq - last - 1
			}
			lastSeq[held.Observer] = held.Seq
		}
		missing, want := float64(gaps)/float64(gaps+10_100), map[spread]float64{ragged: 0.3}[s]
		if only != [2]int{50, 50} || len(lastSeq) != 10 || (early == 0) != (s == newest) || math.Abs(missing-want) > 0.02 {
			t.Errorf("%s: sides have %v, %d before the newest; %d observers; %.2f of seqs missing", s, only, early, len(lastSeq), missing)
		}
	}
}
