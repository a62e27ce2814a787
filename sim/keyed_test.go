package sim_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"github.com/tines/tines/robot"
	"github.com/tines/tines/sim"
	"github.com/tines/tines/transport/secure"
	"github.com/tines/tines/wire"
)

func TestKeyedFramesAreSecretAndExactForTheirSeed(t *testing.T) {
	overheard := func(seed uint64) (frames []sim.Frame) {
		w := newWorld(t, sim.Config{Robots: 3, Radio: sim.LoRa, Seed: seed, Whole: true, Tap: func(f sim.Frame) bool {
			frames = append(frames, f)
			return true
		}})
		id := observe(t, w, 0, "door/secret", nil)
		w.Connect(0, 1)
		meet(t, w, 1, 2, time.Minute)
		if !w.Node(2).Has(id) {
			t.Fatal("the fact did not cross")
		}
		return frames
	}
	frames := overheard(1)
	if !reflect.DeepEqual(frames, overheard(1)) || bytes.Equal(frames[0].Bytes, overheard(2)[0].Bytes) {
		t.Error("the frames do not follow from the seed")
	}
	for _, f := range frames {
		if bytes.Contains(f.Bytes, []byte("secret")) {
			t.Errorf("in the clear: %q", f.Bytes)
		}
	}
}

func TestKeyedSharedChannelIsExactForItsSeed(t *testing.T) {
	traffic := func() sim.Traffic {
		c := wholeRobots(3)
		c.Radio, c.Radio.Shared = sim.LoRa, true
		w := newWorld(t, c)
		w.Connect(0, 1)
		meet(t, w, 1, 2, 5*time.Minute)
		return w.Traffic()
	}
	if one, again := traffic(), traffic(); one != again || one.HandshakeFrames < 4 || one.EncryptionBytes == 0 {
		t.Errorf("%+v, then %+v", one, again)
	}
}

func TestHandshakeAndEncryptionAreCountedApart(t *testing.T) {
	w := newWorld(t, wholeRobots(2))
	meet(t, w, 0, 1, 2*time.Second)
	air, frames := w.Traffic(), w.Node(0).Stats().FramesSent+w.Node(1).Stats().FramesSent
	if air.HandshakeFrames != air.Frames-frames || air.HandshakeBytes != 67*air.HandshakeFrames || air.EncryptionBytes != secure.Overhead*frames {
		t.Errorf("%d frames of the nodes', and %+v", frames, air)
	}
}

// Random payloads cannot shrink, so the air that is not theirs bounds what the own facts took.
func TestOwnFactsAirIsThatOfTheirBytes(t *testing.T) {
	const facts, size, robots = 200, 40, 20
	c, rng := wholeRobots(2), rand.New(rand.NewPCG(1, 1))
	for i := range facts {
		topic := sim.VariedTopic(0, i%5)
		if i%(facts/robots) == 0 {
			topic = fmt.Sprint(robot.OwnPrefix, "x", i)
		}
		o := wire.Observation{Observer: wire.NodeID{1}, Seq: uint64(i + 1), Topic: []byte(topic), Payload: sim.RandomBytes(rng, size)}
		c.History = append(c.History, sim.Held{Observation: o, By: []int{0}})
	}
	met := func(c sim.Config) *sim.World {
		w := newWorld(t, c)
		meet(t, w, 0, 1, 2*time.Second)
		return w
	}
	w, alone := met(c), met(wholeRobots(2)).Traffic()
	own, air := float64(w.Traffic().OwnFactAir-alone.OwnFactAir), float64(w.Traffic().Air-alone.Air)
	if w.Copies() != facts-robots || own < robots*size || own > 1.2*air*robots/facts {
		t.Errorf("%d copies; own facts took %v of %v bytes", w.Copies(), own, air)
	}
	if alone.OwnFactAir < alone.FactBytes*3/4 || alone.OwnFactAir > alone.Air-alone.HandshakeBytes {
		t.Errorf("with no other facts: %+v", alone)
	}
}

func TestLargestFactCrossesAKeyedLinkOfTheLeastMTU(t *testing.T) {
	c := wholeRobots(2)
	c.Radio.MTU = sim.MinKeyedMTU - 1
	if _, err := sim.NewWorld(c); err == nil {
		t.Error("an MTU below the least was taken")
	}
	c.Radio.MTU++
	w := newWorld(t, c)
	rng := rand.New(rand.NewPCG(1, 1))
	id := observe(t, w, 0, string(bytes.Repeat([]byte("t"), wire.MaxTopic)), sim.RandomBytes(rng, wire.MaxPayload))
	meet(t, w, 0, 1, time.Minute)
	if !w.Node(1).Has(id) {
		t.Error("it did not cross")
	}
}

func TestFactsTakeTheirPayloadsFromASourceForEachTopic(t *testing.T) {
	s, seeds, drawn := smallScenario(), map[uint64]bool{}, 0
	s.Facts.Payloads = func(_, _ int, seed uint64) func() []byte {
		seeds[seed] = true
		return func() []byte {
			drawn++
			return []byte("open")
		}
	}
	r, err := sim.Run(t.Context(), s, sim.Default, nil)
	check(t, err)
	if len(seeds) != len(s.Trace.Names)*s.Facts.Topics || drawn != r.Facts {
		t.Errorf("%d sources gave %d payloads, for %d facts", len(seeds), drawn, r.Facts)
	}
}
