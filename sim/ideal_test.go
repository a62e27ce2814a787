package sim

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/tines/tines/internal/testenv"
	"github.com/tines/tines/sim/trace"
	"github.com/tines/tines/wire"
)

func idealPair(t *testing.T, radio Radio, facts, payload int) *World {
	t.Helper()
	rng := rand.New(rand.NewPCG(1, 1))
	history := make([]Held, facts)
	for i := range history {
		o := wire.Observation{Seq: uint64(i), Topic: []byte(DoorTopic(0, i%20)), Payload: RandomBytes(rng, payload)}
		history[i] = Held{o, []int{i % 2}}
	}
	w, err := NewWorld(Config{Robots: 2, Radio: radio, Protocol: Ideal, History: history})
	if err != nil {
		t.Fatal(err)
	}
	w.Connect(0, 1)
	if err := w.RunWhile(time.Hour, func() bool { return w.Copies() < facts }); err != nil {
		t.Fatal(err)
	}
	return w
}

func TestIdealSpendsWhatArithmeticSays(t *testing.T) {
	radio := LoRa
	radio.Loss = 0
	for _, c := range []struct{ facts, payload, air int }{
		{700, 16, 700*28 + 100*16},  // seven whole facts a frame
		{20, 1024, 20*1036 + 94*16}, // 47 full frames each way
	} {
		w := idealPair(t, radio, c.facts, c.payload)
		if air := w.Traffic().Air; air != uint64(c.air) || math.Abs(w.Now().Seconds()-float64(c.air)/680) > 1e-3 {
			t.Errorf("%d facts took %d bytes and %v, want %d bytes at 680 a second", c.facts, air, w.Now(), c.air)
		}
	}
	if air := float64(idealPair(t, LoRa, 14_000, 16).Traffic().Air); math.Abs(air/(2000*212/0.9)-1) > 0.02 {
		t.Errorf("with 10%% loss the air was %v bytes", air)
	}
}

// An independent model gave 1.20 million copies, 73 minutes late.
func TestIdealFleetAgreesWithTheModel(t *testing.T) {
	workplace, err := trace.ReadFile(testenv.Shared(t, "traces/workplace/tij_InVS.dat"))
	if err != nil {
		t.Fatal(err)
	}
	s := Scenario{Trace: workplace, Radio: LoRa, Seed: 1, Facts: Facts{Every: time.Hour, Topics: 5, Payload: 16}}
	results, err := Compare(t.Context(), s, []Variant{Perfect}, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Log(results[0].Copies, results[0].Lateness/60)
	if r := results[0]; math.Abs(float64(r.Copies)/1.2e6-1) > 0.03 || math.Abs(r.Lateness/60/73-1) > 0.25 {
		t.Errorf("%d copies, %.0f minutes late", r.Copies, r.Lateness/60)
	}
}
