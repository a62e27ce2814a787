package tines_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tines/tines"
	"github.com/tines/tines/internal/must"
	"github.com/tines/tines/internal/telemetry"
	"github.com/tines/tines/sim"
)

func TestAPushedFactIsCodedAgainstOneThatThePeerHolds(t *testing.T) {
	a, b := newRobot(t, 1, tines.Config{}), newRobot(t, 2, tines.Config{})
	report := string(noise(1000, 1))
	a.observe("a/topic/that/is/rather/long", report+"1")
	meet(a, b)
	join(a, b)
	converse(a, b, 10)
	for _, end := range []string{"2", "33", ""} {
		sent := a.Stats().FactBytes
		a.observe("a/topic/that/is/rather/long", report+end)
		converse(a, b, 1)
		equal(t, b.believes("a/topic/that/is/rather/long"), report+end)
		// The first has no base, since the contact began with nothing to compare.
		if sent = a.Stats().FactBytes - sent; sent > 50 && end != "2" {
			t.Errorf("%d bytes", sent)
		}
	}
}

func TestAFactWhoseBaseWasTrimmedGoesAgainAlone(t *testing.T) {
	for _, size := range []int{40, 1000} {
		a, b := newRobot(t, 1, tines.Config{}), newRobot(t, 2, tines.Config{})
		join(a, b)
		converse(a, b, 10)
		// Half of each is new, so that a large one is cut up even against its base.
		for i := range uint64(20) {
			id := a.observe("scan", string(noise(size/2, 0))+string(noise(size/2, 1+i)))
			converse(a, b, 2)
			equal(t, b.Has(id), true)
			equal(t, must.Get(b.Trim(b.now, tines.TrimPolicy{MaxAge: time.Millisecond})), 1)
		}
		// After a few refusals it no longer relies on the peer.
		if frames, alone := int(a.Stats().FramesSent), 20*(1+size/190); frames > alone*3/2 {
			t.Errorf("%d frames, where %d would do", frames, alone)
		}
	}
}

// Two copies of a robot have written other facts under the same seqs. Decoding against the wrong
// one would make up a fact that nobody wrote.
func TestABaseAtAReusedSeqIsNotMistaken(t *testing.T) {
	write := func(r *robot, word string, count int) (ids []tines.ID) {
		for i := range count {
			ids = append(ids, r.observe(fmt.Sprint("state/of/", i%2), fmt.Sprint(strings.Repeat(word, 8), i)))
		}
		return ids
	}
	one, other := newRobot(t, 1, tines.Config{}), newRobot(t, 1, tines.Config{})
	carrier, base := newRobot(t, 2, tines.Config{}), newRobot(t, 3, tines.Config{})
	// They share their first fact, which makes a true anchor.
	one.observe("state/of/0", "the same")
	other.observe("state/of/0", "the same")
	one.observe("state/of/1", "left left left")
	other.observe("state/of/1", "right right right")
	written := write(other, "right ", 7)
	meet(one, base)
	meet(other, carrier)
	meet(carrier, base)
	equal(t, slices.ContainsFunc(written, func(id tines.ID) bool { return !base.Has(id) }), false)
	equal(t, base.Len(), 3+len(written))
}

func TestTelemetryCrossesWholeWhateverIsLostOrTrimmed(t *testing.T) {
	kinds := slices.Concat(telemetry.Tuned, telemetry.Untuned, []telemetry.Kind{telemetry.Random(300)})
	rapid.Check(t, func(t *rapid.T) {
		radio := sim.Radio{MTU: rapid.SampledFrom([]int{85, 222, 1400}).Draw(t, "mtu"), Rate: 20_000, Loss: 0.2, Duplication: 0.1, Reordering: 0.1}
		w := must.Get(sim.NewWorld(sim.Config{Robots: 3, Radio: radio, Seed: rapid.Uint64().Draw(t, "seed")}))
		var streams []func() []byte
		for i, kind := range kinds {
			streams = append(streams, kind.Stream(uint64(i), time.Second))
		}
		written := map[tines.ID]bool{}
		for range rapid.IntRange(1, 40).Draw(t, "steps") {
			r, kind := rapid.IntRange(0, 2).Draw(t, "robot"), rapid.IntRange(0, len(kinds)-1).Draw(t, "kind")
			switch rapid.IntRange(0, 4).Draw(t, "step") {
			case 0:
				w.Connect(r, (r+1)%3)
			case 1:
				w.Disconnect(r, (r+1)%3)
			case 2:
				must.Get(w.Node(2).Trim(w.Tick(2), tines.TrimPolicy{KeepPerTopic: 1}))
				w.Poll(2)
			default:
				for i := range 6 {
					written[must.Get(w.Observe(r%2, fmt.Append(nil, "sensor/", (kind+i%2)%3), streams[(kind+i%2)%len(kinds)]()))] = true
				}
			}
			must.Do(w.RunUntil(w.Now() + 200*time.Millisecond))
		}
		w.Connect(0, 1)
		must.Do(w.RunUntil(w.Now() + 5*time.Minute))
		for r := range 3 {
			node, held := w.Node(r), 0
			for f, ok := node.Next(w.Tick(r), 0); ok; f, ok = node.Next(w.Tick(r), f.Cursor) {
				held++
				if !written[f.ID] {
					t.Fatalf("robot %d holds %q, which nobody wrote", r, f.Payload)
				}
			}
			if r < 2 && held != len(written) || node.Stats().Dropped > 0 {
				t.Fatalf("robot %d holds %d of %d, and dropped %d frames", r, held, len(written), node.Stats().Dropped)
			}
		}
	})
}

// A robot at its bound keeps few of the facts that later ones in a packet are coded against.
func TestARobotThatKeepsNoHistoryCostsFewResends(t *testing.T) {
	const facts, topics = 3000, 5
	a, b := newRobot(t, 1, tines.Config{}), newRobot(t, 2, tines.Config{MaxFacts: 2 * topics})
	for i := range facts {
		a.observeNoise(fmt.Sprintf("%x/of/a/long/topic", noise(4, uint64(i%topics))), 8)
	}
	a.link.mtu, b.link.mtu = 400, 400
	meet(a, b)
	equal(t, b.Stats().Stored+b.Stats().Refused >= facts, true)
	if again := b.Stats().Stored + b.Stats().Refused + b.Stats().Duplicates - facts; again > facts/10 {
		t.Errorf("%d facts were taken twice", again)
	}
}

func TestABacklogStaysCodedForARobotAtItsBound(t *testing.T) {
	const facts, topics, size = 3000, 5, 1000
	for _, bound := range []int{32, 500} {
		a, b := newRobot(t, 1, tines.Config{}), newRobot(t, 2, tines.Config{MaxFacts: bound})
		for i := range facts {
			a.observe(fmt.Sprint("tile/", i%topics), fmt.Sprintf("%s%4d", noise(size-4, uint64(i%topics)), i))
		}
		a.link.mtu, b.link.mtu = 1400, 1400
		meet(a, b)
		equal(t, b.Stats().Stored+b.Stats().Refused >= facts, true)
		if sent := a.Stats().FactBytes; sent > facts*size/10 {
			t.Errorf("at a bound of %d, %d bytes took %d", bound, facts*size, sent)
		}
	}
}
