package main

import (
	"math"
	"testing"

	"github.com/tines/tines/wire"
)

func TestHistoryDiffersAsDescribed(t *testing.T) {
	for _, s := range []spread{newest, scattered, ragged} {
		var only [2]int
		var early, gaps uint64
		lastSeq := map[wire.NodeID]uint64{}
		for rank, held := range standard(10_000, 100, s).history(1) {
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
