package main

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/tines/tines"
	"github.com/tines/tines/robot"
	"github.com/tines/tines/sim"
	"github.com/tines/tines/wire"
)

// beside samples a measurement under classic and under ours.
func beside[T any](seeds int, measure func(sim.Protocol, uint64) (T, error)) (classic, ours samples[T], err error) {
	if classic, err = sample(seeds, func(seed uint64) (T, error) { return measure(sim.Classic, seed) }); err == nil {
		ours, err = sample(seeds, func(seed uint64) (T, error) { return measure(sim.Tines, seed) })
	}
	return classic, ours, err
}

// keeping is how robot 1 of a settled pair treats its store.
type keeping struct {
	name string
	// A robot follows retention if there is one. Otherwise its node is trimmed, as a bare one is.
	retention []robot.RetentionRule
	trim      *tines.TrimPolicy
	capacity  int
}

// idle is a settled pair's air a minute, the part of it that was handshakes, and the
// seconds that a new fact then took.
type idle struct{ air, handshake, next float64 }

func (k keeping) settle(radio sim.Radio, p sim.Protocol, seed uint64) (idle, error) {
	const facts, settling, measured = 400, 5 * time.Minute, 10 * time.Minute
	history, err := heldBy(facts, seed, 0, 1)
	if err != nil {
		return idle{}, err
	}
	for i := 0; k.capacity > 0 && i < len(history)-k.capacity/2; i++ { // It fills up as it settles.
		history[i].By = []int{0}
	}
	c := sim.Config{
		Robots: 2, Radio: radio, Seed: seed, Protocol: p, History: history,
		Capacity: func(robot int) int { return robot * k.capacity },
	}
	if p == sim.Tines && k.retention != nil {
		k.trim = nil
		c.Robot = func(i int, c *robot.Config) {
			if i == 1 {
				c.Retention = k.retention
			}
		}
	}
	w, err := newWorld(c)
	if err != nil {
		return idle{}, err
	}
	w.Connect(0, 1)
	var before sim.Traffic
	for w.Now() < settling+measured {
		if w.Now() == settling {
			before = w.Traffic()
		}
		if k.trim != nil {
			if _, err := w.Node(1).Trim(w.Tick(1), *k.trim); err != nil {
				return idle{}, err
			}
			w.Poll(1)
		}
		if err := w.RunUntil(w.Now() + 5*time.Second); err != nil {
			return idle{}, err
		}
	}
	air := float64(w.Traffic().Air-before.Air) / measured.Minutes()
	handshake := (handshakeAir(w.Traffic(), radio) - handshakeAir(before, radio)) / measured.Minutes()
	if k.capacity > 0 { // A full store can take the next fact only once it has room.
		if _, err := w.Node(1).Trim(w.Tick(1), tines.TrimPolicy{MaxCount: k.capacity / 2}); err != nil {
			return idle{}, err
		}
		w.Poll(1)
	}
	next, err := crossing(w, []byte("r000/news/00"), 16, seed)
	return idle{air, handshake, next}, err
}

// crossing returns the seconds that robot 0's new fact takes to reach robot 1, up to patience.
func crossing(w *sim.World, topic []byte, payload int, seed uint64) (float64, error) {
	began := w.Now()
	id, err := w.Observe(0, topic, sim.RandomBytes(rand.New(rand.NewPCG(seed, 101)), payload))
	if err != nil {
		return 0, err
	}
	err = w.RunWhile(began+patience, func() bool { return !w.Node(1).Has(id) })
	return (w.Now() - began).Seconds(), err
}

func crossed(s samples[float64]) bool { return s.most(itself) < patience.Seconds() }

func crossingTime(s samples[float64]) string {
	if !crossed(s) {
		return "not always in 600 s"
	}
	return seconds(s.mean(itself))
}

func settled(o *options) (*table, error) {
	t := newTable("A settled pair", fmt.Sprintf(
		"Air a minute over 10 minutes, with 400 facts, after 5 minutes to settle; then the time for one new fact to cross. "+
			"The robot that keeps the latest has a retention rule. The others are trimmed by the library's call: every 5 s, or when full, just before the new fact. "+
			"The limit is 300 B, plus any handshake in those 10 minutes. Means of %d seeds.", o.seeds),
		"Radio", "One side", "Classic", "tines", "Limit", "Next fact", "")
	for _, radio := range []sim.Radio{sim.LoRa, sim.BLE} {
		for _, k := range []keeping{
			{name: "keeps all"},
			{name: "keeps each topic's latest", retention: []robot.RetentionRule{{Keep: 1}}, trim: &tines.TrimPolicy{KeepPerTopic: 1}},
			{name: "keeps 10 facts", trim: &tines.TrimPolicy{MaxCount: 10}},
			{name: "is full at 100", capacity: 100},
		} {
			classic, ours, err := beside(o.seeds, func(p sim.Protocol, seed uint64) (idle, error) { return k.settle(radio, p, seed) })
			if err != nil {
				return nil, err
			}
			air := func(i idle) float64 { return i.air }
			limit := 300 + ours.mean(func(i idle) float64 { return i.handshake })
			var next samples[float64]
			for _, i := range ours {
				next = append(next, i.next)
			}
			t.add(radio.Name, k.name, count(classic.mean(air))+" B", count(ours.mean(air))+" B", count(limit)+" B",
				crossingTime(next), verdict(ours.mean(air) <= limit && crossed(next)))
		}
	}
	return t, nil
}

// refill is how an empty robot fared among five neighbours.
type refill struct{ twice, seconds, share float64 }

func meetNeighbours(radio sim.Radio, p sim.Protocol, seed uint64) (refill, error) {
	const facts = 1000
	history, err := heldBy(facts, seed, 1, 2, 3, 4, 5)
	if err != nil {
		return refill{}, err
	}
	w, err := newWorld(sim.Config{Robots: 6, Radio: radio, Seed: seed, Protocol: p, History: history})
	if err != nil {
		return refill{}, err
	}
	for peer := 1; peer <= 5; peer++ {
		w.Connect(0, peer)
	}
	if err := w.RunWhile(patience, func() bool { return w.Copies() < facts }); err != nil {
		return refill{}, err
	}
	took := w.Now()
	err = w.RunUntil(took + 10*time.Second)
	return refill{float64(w.Node(0).Stats().Duplicates) / facts, took.Seconds(), float64(w.Copies()) / facts}, err
}

func neighbours(o *options) (*table, error) {
	t := newTable("Five neighbours", fmt.Sprintf(
		"An empty robot meets five who hold the same 1,000 facts. Facts received twice, robots' own among them, counted until 10 s after the last one. Means of %d seeds.", o.seeds),
		"Radio", "Classic", "tines", "Limit", "")
	for _, radio := range []sim.Radio{sim.LoRa, sim.BLE} {
		classic, ours, err := beside(o.seeds, func(p sim.Protocol, seed uint64) (refill, error) { return meetNeighbours(radio, p, seed) })
		if err != nil {
			return nil, err
		}
		twice, share := func(r refill) float64 { return r.twice }, func(r refill) float64 { return r.share }
		cell := func(s samples[refill]) string {
			return fmt.Sprintf("%s twice; has %s in %s", percent(s.mean(twice)), percent(s.mean(share)),
				seconds(s.mean(func(r refill) float64 { return r.seconds })))
		}
		t.add(radio.Name, cell(classic), cell(ours), "2%", verdict(ours.mean(twice) <= 0.02 && ours.mean(share) == 1))
	}
	return t, nil
}

// alarmFrame returns which of the frames that brought facts brought the alarm.
func alarmFrame(radio sim.Radio, p sim.Protocol, seed uint64) (float64, error) {
	c := sim.Config{Robots: 2, Radio: radio, Seed: seed, Protocol: p}
	if p == sim.Tines {
		c.Robot = func(_ int, c *robot.Config) { c.Priorities = []robot.PriorityRule{{Prefix: "alarm/", Level: 10}} }
	} else {
		c.Node = func(_ int, c *tines.Config) { c.Priorities = []tines.Priority{{Prefix: []byte("alarm/"), Level: 10}} }
	}
	w, err := newWorld(c)
	if err != nil {
		return 0, err
	}
	rng := rand.New(rand.NewPCG(seed, 102))
	id, err := w.Observe(0, []byte("alarm/gas/01"), sim.RandomBytes(rng, 16))
	for ; err == nil && w.Now() < time.Minute; _, err = w.Observe(0, []byte(sim.VariedTopic(0, rng.IntN(20))), sim.RandomBytes(rng, 16)) {
		if err := w.RunUntil(w.Now() + 200*time.Millisecond); err != nil {
			return 0, err
		}
	}
	if err != nil {
		return 0, err
	}
	w.Connect(0, 1)
	frames, held := 0, w.Node(1).Len() // A frame of robots' own facts counts too.
	err = w.RunWhile(w.Now()+patience, func() bool {
		if w.Node(1).Len() > held {
			frames, held = frames+1, w.Node(1).Len()
		}
		return !w.Node(1).Has(id)
	})
	if err == nil && !w.Node(1).Has(id) {
		err = fmt.Errorf("%v: the alarm never arrived", p)
	}
	return float64(frames), err
}

func alarm(o *options) (*table, error) {
	t := newTable("An alarm behind chatter", fmt.Sprintf(
		"An alarm of high priority, then a minute of facts at 5 Hz, then a contact without loss: the data frame that brings the alarm. The worst of %d seeds.", o.seeds),
		"Radio", "Classic", "tines", "Limit", "")
	for _, radio := range []sim.Radio{sim.LoRa, sim.BLE} {
		classic, ours, err := beside(o.seeds, func(p sim.Protocol, seed uint64) (float64, error) { return alarmFrame(lossless(radio), p, seed) })
		if err != nil {
			return nil, err
		}
		t.add(radio.Name, count(classic.most(itself)), count(ours.most(itself)), "1", verdict(ours.most(itself) == 1))
	}
	return t, nil
}

// largeSeeds is more than usual, since a handful of frames leaves much to luck.
func (o *options) largeSeeds() int { return 8 * o.seeds }

// crossLarge returns the seconds that the largest payload takes over a very slow link.
func (o *options) crossLarge(mtu int, loss float64) (classic, ours samples[float64], err error) {
	return beside(o.largeSeeds(), func(p sim.Protocol, seed uint64) (float64, error) {
		w, err := newWorld(sim.Config{Robots: 2, Radio: sim.Radio{MTU: mtu, Rate: 125, Overhead: 16, Loss: loss}, Seed: seed, Protocol: p})
		if err != nil {
			return 0, err
		}
		w.At(0, func() { w.Connect(0, 1) })
		return crossing(w, []byte("r000/scan/00"), wire.MaxPayload, seed)
	})
}

func largePayload(o *options) (*table, error) {
	t := newTable("A large fact on a slow link", fmt.Sprintf(
		"A 1,024-byte payload, from the start of a first contact at 125 B/s with 16 B of overhead, handshake included. The limit is twice the time without loss. Means of %d seeds.", o.largeSeeds()),
		"MTU", "Classic, 10% loss", "tines, no loss", "tines, 10% loss", "Limit", "")
	for _, mtu := range []int{sim.MinKeyedMTU, sim.LoRa.MTU} {
		_, clean, err := o.crossLarge(mtu, 0)
		if err != nil {
			return nil, err
		}
		classic, lossy, err := o.crossLarge(mtu, 0.1)
		if err != nil {
			return nil, err
		}
		limit := 2 * clean.mean(itself)
		t.add(count(mtu), crossingTime(classic), crossingTime(clean), crossingTime(lossy), seconds(limit),
			verdict(crossed(clean) && crossed(lossy) && lossy.mean(itself) <= limit))
	}
	return t, nil
}
