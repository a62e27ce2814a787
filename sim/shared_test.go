package sim_test

import (
	"testing"
	"time"

	"github.com/tines/tines/sim"
)

func TestSharedChannelRelaysAndCountsItsBeacons(t *testing.T) {
	radio := sim.LoRa
	radio.Shared = true
	w := newWorld(t, sim.Config{Robots: 3, Radio: radio, Seed: 1})
	id := observe(t, w, 0, "door/3", []byte("open"))
	wait(t, w, time.Minute)
	if alone := w.Traffic(); w.Copies() > 0 || alone.Air == 0 || alone.Air != alone.OverheadBytes {
		t.Fatalf("out of range: %d copies, and %+v", w.Copies(), alone)
	}
	meet(t, w, 0, 1, 2*time.Minute)
	check(t, w.Node(1).Sync(w.Tick(1)))
	w.PowerOff(1)
	w.PowerOn(1, sim.KnownDowntime)
	meet(t, w, 1, 2, 2*time.Minute)
	if !w.Node(2).Has(id) {
		t.Fatal("the fact was not relayed")
	}
}
