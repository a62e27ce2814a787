package tines_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tines/tines"
	"github.com/tines/tines/internal/must"
	"github.com/tines/tines/sim"
	"github.com/tines/tines/wire"
)

// Whatever the tables' sizes, the link's faults and the history, robots that stay
// in range converge, deliver their mail once, and then go quiet.
func TestConnectedRobotsConvergeAndSettle(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		seed := rapid.Uint64().Draw(t, "seed")
		rng := rand.New(rand.NewPCG(seed, 0))
		pick := func(values ...int) int { return values[rng.IntN(len(values))] }
		robots, capacity, queue := 2+rng.IntN(3), pick(0, 700), pick(0, 8, 32)
		radio := sim.Radio{
			MTU: pick(85, 100, 222, 1500), Rate: pick(2000, 25_000, 1e7), Overhead: 16,
			Loss: float64(pick(0, 10, 30)) / 100, Duplication: float64(pick(0, 10)) / 100, Reordering: float64(pick(0, 20)) / 100,
		}
		history, ids := raggedHistory(rng, robots, pick(1, 5, 60), pick(0, 30, 500))
		frames := 0
		w := must.Get(sim.NewWorld(sim.Config{
			Robots: robots, Radio: radio, Seed: seed, History: history, Capacity: func(int) int { return capacity },
			Tap: func(sim.Frame) bool { frames++; return true },
			Node: func(_ int, c *tines.Config) {
				c.QueueLen, c.Priorities = queue, []tines.Priority{{Prefix: []byte("t1"), Level: 3}, {Prefix: []byte("t2"), Level: -1}}
			},
		}))
		run := func(d time.Duration) {
			if err := w.RunUntil(w.Now() + d); err != nil {
				t.Fatal(err)
			}
		}
		var letters []tines.ID
		for range 30 {
			a, payload := rng.IntN(robots), make([]byte, pick(0, 16, 16, 190, 1024))
			b := (a + 1 + rng.IntN(robots-1)) % robots
			switch rng.IntN(6) {
			case 0, 1:
				w.Connect(a, b)
			case 2:
				w.Disconnect(a, b)
			case 3:
				letters = append(letters, must.Get(w.Send(a, b, 24*time.Hour, []byte("task"), payload)))
			default:
				ids = append(ids, must.Get(w.Observe(a, fmt.Append(nil, "t", rng.IntN(4)), payload)))
			}
			run(time.Duration(rng.IntN(300)) * time.Millisecond)
		}
		for a := 1; a < robots; a++ {
			w.Connect(a-1, a)
		}
		run(30 * time.Minute)

		for a := range robots {
			for _, id := range ids {
				if !w.Node(a).Has(id) {
					t.Fatalf("robot %d lacks a fact; %+v", a, w.Node(a).AppendPeers(nil))
				}
			}
		}
		if len(w.Opened()) != len(letters) {
			t.Fatalf("%d of %d letters were opened", len(w.Opened()), len(letters))
		}
		frames = 0
		run(10 * time.Minute)
		if frames < 2*10 || frames > 21*robots*(robots-1) {
			t.Fatalf("%d frames in ten settled minutes", frames)
		}
	})
}

// raggedHistory has gaps, reboots and reused seqs, and each fact is held by some robots.
func raggedHistory(rng *rand.Rand, robots, observers, facts int) (history []sim.Held, ids []tines.ID) {
	next := make([]tines.Observation, observers)
	for i := range next {
		next[i] = tines.Observation{Observer: sim.RandomID(rng), Seq: rng.Uint64() &^ (wire.MailRange | 1<<47)}
	}
	for i := range facts {
		o := &next[rng.IntN(observers)]
		o.Seq += []uint64{0, 1, 1, 1, 1, 1, 1, 2, 5, 1 << 32}[rng.IntN(10)]
		o.AgeMS, o.Topic, o.Payload = uint64(facts-i)*1e5, fmt.Append(nil, "t", rng.IntN(20)), fmt.Append(nil, i)
		history = append(history, sim.Held{Observation: *o, By: rng.Perm(robots)[:1+rng.IntN(robots)]})
		ids = append(ids, o.ID())
	}
	return history, ids
}

// Under a flood of news that the link cannot carry, old facts still get their turn.
func TestNothingStarves(t *testing.T) {
	w := must.Get(sim.NewWorld(sim.Config{Robots: 2, Radio: sim.LoRa, Node: func(_ int, c *tines.Config) {
		c.Priorities = []tines.Priority{{Prefix: []byte("log"), Level: -1}}
	}}))
	old := must.Get(w.Observe(0, []byte("log"), nil))
	w.Connect(0, 1)
	for i := range 6000 {
		must.Get(w.Observe(0, fmt.Append(nil, "pose/", i%50), noise(16, uint64(i))))
		equal(t, w.RunUntil(w.Now()+10*time.Millisecond), nil)
	}
	equal(t, w.Node(1).Has(old), true)
	equal(t, w.Node(1).Len() < 3000, true)
}

// FuzzPeer lets a confused peer say anything. The node must survive, and fall
// back to a rare probe once the peer stops.
func FuzzPeer(f *testing.F) {
	peer := func(t testing.TB, id byte) *robot {
		r := newRobot(t, id, tines.Config{Store: tines.NewFixedStore(24, 4096), QueueLen: 8, MaxPeers: 2})
		for i := range 6 * id {
			r.observe(fmt.Sprint("t", i%3), string(noise(int(i)*20, uint64(i%4))))
		}
		must.Get(r.ObserveTo(0, tines.NodeID{3 - id}, time.Minute, []byte("task"), nil))
		return r
	}
	// The seed is what a real peer says, each frame behind its length.
	var said []byte
	a, b := peer(f, 1), peer(f, 2)
	a.event(tines.LinkContact, 2, nil)
	for relay(a, b) {
		for _, e := range b.talk() {
			said = append(append(append(said, byte(len(e.Frame)-wire.HeaderLen)), e.Frame[1]), e.Frame[wire.HeaderLen:]...)
			a.event(tines.LinkFrame, 2, e.Frame)
		}
	}
	f.Add(said)
	f.Fuzz(func(t *testing.T, data []byte) {
		r := peer(t, 1)
		r.event(tines.LinkContact, 2, nil)
		for r.talk(); len(data) >= 2; r.now += 7 {
			body := data[2:min(2+int(data[0]), len(data))]
			r.event(tines.LinkFrame, 2, append(wire.AppendHeader(nil, wire.Tag(data[1]), &tines.NodeID{2}), body...))
			equal(t, len(r.talk()) < 200, true)
			data = data[2+len(body):]
		}
		sent := 0
		for end := r.now + 600_000; r.now < end; r.now = r.NextPoll(r.now) {
			sent += len(r.talk())
		}
		equal(t, sent < 600, true)
	})
}

// With every table too small, and trims, cancellations and power cuts at random,
// nodes keep their books straight and still go quiet.
func TestCrampedRobotsStaySound(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		seed := rapid.Uint64().Draw(t, "seed")
		rng := rand.New(rand.NewPCG(seed, 0))
		pick := func(values ...int) int { return values[rng.IntN(len(values))] }
		const robots = 4
		var configs [robots]tines.Config
		for i := range configs {
			configs[i] = tines.Config{
				MaxFacts: pick(0, 10, 20), MaxObservers: pick(0, 2), MaxTopics: pick(0, 3), MaxMail: pick(0, 4), QueueLen: pick(0, 8),
				Retention: []tines.Retention{{Prefix: []byte("t1"), Keep: pick(0, 1), MaxAge: time.Duration(pick(0, 5)) * time.Second}},
			}
		}
		frames, capacity := 0, pick(0, 20, 60)
		w := must.Get(sim.NewWorld(sim.Config{
			Robots: robots, Seed: seed, Capacity: func(int) int { return capacity }, Tap: func(sim.Frame) bool { frames++; return true },
			Radio: sim.Radio{MTU: pick(85, 222), Rate: 25_000, Loss: 0.1, Duplication: 0.1, Reordering: 0.1},
			Node: func(i int, c *tines.Config) {
				c.MaxFacts, c.MaxObservers, c.MaxTopics, c.MaxMail = configs[i].MaxFacts, configs[i].MaxObservers, configs[i].MaxTopics, configs[i].MaxMail
				c.QueueLen, c.Retention = configs[i].QueueLen, configs[i].Retention
			},
		}))
		run := func(d time.Duration) {
			if err := w.RunUntil(w.Now() + d); err != nil {
				t.Fatal(err)
			}
		}
		var letters [robots]tines.ID
		for range 200 {
			a, topic, payload := rng.IntN(robots), fmt.Append(nil, "t", rng.IntN(5)), make([]byte, pick(0, 16, 300))
			node, now := w.Node(a), w.Tick(a)
			b := (a + 1 + rng.IntN(robots-1)) % robots
			switch rng.IntN(12) { // refusals are expected
			case 0, 1:
				w.Connect(a, b)
			case 2:
				w.Disconnect(a, b)
			case 3:
				letters[a], _ = w.Send(a, b, time.Duration(pick(1, 200_000))*time.Second, topic, payload)
			case 4:
				_ = node.Cancel(now, letters[a])
			case 5:
				must.Get(node.Trim(now, tines.TrimPolicy{KeepPerTopic: pick(0, 1), KeepPerObserver: pick(0, 2), MaxCount: pick(0, 5)}))
			case 6:
				must.Get(node.Retain(now))
				_ = node.Sync(now)
			case 7:
				w.PowerOff(a)
				w.PowerOn(a, sim.Downtime(rng.IntN(2)))
			default:
				_, _ = w.Observe(a, topic, payload)
			}
			w.Poll(a)
			run(time.Duration(rng.IntN(200)) * time.Millisecond)
		}
		run(30 * time.Minute)
		frames = 0
		run(10 * time.Minute)
		if frames > 150*robots*(robots-1) {
			t.Fatalf("%d frames in ten settled minutes", frames)
		}
		for a := range robots {
			node, listed := w.Node(a), 0
			for f, ok := node.Next(w.Tick(a), 0); ok; f, ok = node.Next(w.Tick(a), f.Cursor) {
				listed++
			}
			if listed != node.Len() || configs[a].MaxFacts > 0 && listed > configs[a].MaxFacts {
				t.Fatalf("robot %d lists %d of %d", a, listed, node.Len())
			}
		}
	})
}

// A crowd stops announcing what each gets at first hand. That must not strand one that loses its writer.
func TestAStreamFindsAnotherWayThroughACrowd(t *testing.T) {
	const robots = 12
	w := must.Get(sim.NewWorld(sim.Config{Robots: robots, Radio: sim.WiFi, Seed: 1}))
	for a := range robots {
		for b := range a {
			w.Connect(a, b)
		}
	}
	stream := func(seconds int) (last tines.ID) {
		for range seconds {
			for r := range robots {
				id := must.Get(w.Observe(robots-1-r, fmt.Append(nil, "pose/", r), noise(32, uint64(w.Now()))))
				equal(t, w.RunUntil(w.Now()+time.Second/robots), nil)
				last = id // robot 0's
			}
		}
		return last
	}
	stream(10)
	before := w.Traffic().FindBytes
	stream(10)
	equal(t, (w.Traffic().FindBytes-before)/(10*robots*(robots-1)) < 20, true)

	w.Disconnect(0, 1)
	for range 2 {
		id := stream(1)
		stream(6)
		equal(t, w.Node(1).Has(id), true)
	}

	// Nor may a stream's last fact be left for the next Check.
	for peer := 2; peer < robots; peer++ {
		stream(5)
		w.Disconnect(0, peer)
		last := must.Get(w.Observe(0, []byte("pose/11"), nil))
		if peer < robots-1 {
			equal(t, w.RunUntil(w.Now()+8*time.Second), nil)
			equal(t, w.Node(peer).Has(last), true)
		}
	}
}
