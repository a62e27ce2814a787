package udp

import (
	"math/rand/v2"
	"testing"
)

// beatsToAlarm plays a neighbour that sends no frames, over a path that loses a share
// of the packets each way. It returns the beat at which the path is taken for one-way, or 0.
func beatsToAlarm(seed uint64, lossIn, lossOut float64, beats uint32) uint32 {
	var r reach
	rng := rand.New(rand.NewPCG(seed, 0))
	for beat := uint32(1); beat <= beats; beat++ {
		if rng.Float64() >= lossIn {
			r.heard(beat)
		}
		if !r.inDoubt() {
			continue
		}
		if r.called() {
			return beat
		}
		if rng.Float64() >= lossOut && rng.Float64() >= lossIn {
			r.confirm()
		}
	}
	return 0
}

func TestAnHourAtTheEdgeOfRangeIsNotOneWay(t *testing.T) {
	for seed := range uint64(10) {
		for loss := 0.0; loss < 1; loss += 0.1 {
			if beat := beatsToAlarm(seed, loss, loss, 3600); beat != 0 {
				t.Errorf("seed %d, %.0f%% loss: an alarm at beat %d", seed, 100*loss, beat)
			}
		}
	}
}

func TestAOneWayPathIsFoundThroughLoss(t *testing.T) {
	if beat := beatsToAlarm(0, 0, 1, 3600); beat != patience {
		t.Errorf("a clean path was found at beat %d", beat)
	}
	for seed := range uint64(100) {
		if beatsToAlarm(seed, 0.1, 1, 90) == 0 {
			t.Errorf("seed %d: not found in 90 beats", seed)
		}
	}
}
