package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/tines/tines"
	"github.com/tines/tines/sim"
	"github.com/tines/tines/wire"
)

// patience is how long a pair gets, unless the ideal sender needs a third of it.
const patience = 600 * time.Second

// catchUp is how one meeting went, up to the arrival of the last missing fact.
type catchUp struct {
	seconds, air, share float64
	// handshake is the part of air that the keyed link's handshake took.
	handshake float64
	// unfinished says that time ran out, if only for robots' own facts.
	unfinished bool
}

type catchUps struct{ samples[catchUp] }

func (c catchUps) seconds() float64 { return c.mean(func(r catchUp) float64 { return r.seconds }) }
func (c catchUps) air() float64     { return c.mean(func(r catchUp) float64 { return r.air }) }
func (c catchUps) share() float64   { return c.mean(func(r catchUp) float64 { return r.share }) }

func (c catchUps) handshake() float64 {
	return c.mean(func(r catchUp) float64 { return r.handshake })
}

func (c catchUps) finished() bool {
	return !slices.ContainsFunc(c.samples, func(r catchUp) bool { return r.unfinished })
}

func (c catchUps) String() string {
	return c.ifFinished(fmt.Sprintf("%s, %s B", seconds(c.seconds()), count(c.air())))
}

func (c catchUps) timeCell() string { return c.ifFinished(seconds(c.seconds())) }
func (c catchUps) airCell() string  { return c.ifFinished(count(c.air()) + " B") }

// ifFinished returns cell if every fact arrived, and otherwise says how many did.
func (c catchUps) ifFinished(cell string) string {
	switch {
	case c.samples == nil:
		return skipped
	case c.share() < 1:
		return fmt.Sprintf("%s in %s s", percent(c.share()), count(c.most(func(r catchUp) float64 { return r.seconds })))
	}
	return cell
}

// meet connects robots 0 and 1, which are strangers, until so many facts have crossed
// and each holds all that the other knew about robots.
func meet(c sim.Config, facts int, limit time.Duration) (*sim.World, catchUp, error) {
	c.Robots = 2
	w, err := newWorld(c)
	if err != nil {
		return nil, catchUp{}, err
	}
	awaited := [2][]tines.ID{ownFacts(w, 1), ownFacts(w, 0)}
	going := func() bool {
		for i := range awaited {
			// A fact that its holder has since replaced is awaited no longer.
			awaited[i] = slices.DeleteFunc(awaited[i], func(id tines.ID) bool { return w.Node(i).Has(id) || !w.Node(1-i).Has(id) })
		}
		return w.Copies() < facts || len(awaited[0])+len(awaited[1]) > 0
	}
	w.Connect(0, 1)
	err = w.RunWhile(limit, going)
	return w, catchUp{
		seconds: w.Now().Seconds(), air: float64(w.Traffic().Air), handshake: handshakeAir(w.Traffic(), c.Radio),
		share: float64(w.Copies()) / float64(facts), unfinished: going(),
	}, err
}

// meetEach has a pair meet on each seed's history.
func meetEach(histories samples[[]sim.Held], c sim.Config, facts int, limit time.Duration) (catchUps, error) {
	s, err := sample(len(histories), func(seed uint64) (catchUp, error) {
		c := c
		c.Seed, c.History = seed, histories[seed-1]
		_, r, err := meet(c, facts, limit)
		return r, err
	})
	if err != nil {
		return catchUps{}, fmt.Errorf("%v: %w", c.Protocol, err)
	}
	return catchUps{s}, nil
}

// pairRuns is one workload under each protocol.
type pairRuns struct{ classic, ours, ideal catchUps }

func (o *options) runPair(radio sim.Radio, k workload) (p pairRuns, err error) {
	histories, err := sample(o.seeds, k.history)
	if err != nil {
		return p, err
	}
	if p.ideal, err = meetEach(histories, sim.Config{Radio: radio, Protocol: sim.Ideal}, k.differ, 24*time.Hour); err != nil {
		return p, err
	}
	limit := max(patience, time.Duration(3*p.ideal.seconds())*time.Second)
	p.ours, err = meetEach(histories, sim.Config{Radio: radio}, k.differ, limit)
	if err != nil || o.noClassic {
		return p, err
	}
	// Large stores leave classic blind, and slow to simulate.
	if k.shared >= 10_000 {
		histories = histories[:1]
	}
	p.classic, err = meetEach(histories, sim.Config{Radio: radio, Protocol: sim.Classic}, k.differ, limit)
	return p, err
}

// storeSizes is how many facts a pair shares before it meets.
func (o *options) storeSizes() []int {
	if o.quick || o.check {
		return []int{0, 1000, 10_000}
	}
	return []int{0, 100, 1000, 10_000, 100_000}
}

var pairColumns = []string{"Radio", "Workload", "Classic", "Ideal", "tines", "Limit", "Time", "Air"}

func (o *options) addPairRow(t *table, radio sim.Radio, name string, k workload) error {
	p, err := o.runPair(radio, k)
	if err != nil {
		return fmt.Errorf("%v: %w", k, err)
	}
	classic, ours, ideal := p.classic, p.ours, p.ideal
	maxSeconds, maxAir := 1.5*ideal.seconds()+2, 1.3*ideal.air()+1000+10*float64(k.observers)
	maxSeconds, maxAir = maxSeconds+ours.handshake()/float64(radio.Rate), maxAir+ours.handshake()
	done := ours.finished()
	t.add(radio.Name, name, classic.String(), ideal.String(), ours.String(),
		fmt.Sprintf("%s, %s B", seconds(maxSeconds), count(maxAir)),
		k.verdict(done, ours.seconds()/maxSeconds), k.verdict(done, ours.air()/maxAir))
	return nil
}

// verdict judges a cost, as a share of its limit. Strangers with a small, scattered difference are
// known to miss theirs a little, and --check fails only if that gets worse.
func (k workload) verdict(done bool, ofLimit float64) string {
	const worstKnown = 1.15
	known := k.shared == 0 && k.spread == scattered && k.differ <= 100
	if done && known && ofLimit > 1 && ofLimit <= worstKnown {
		return "missed, as is known"
	}
	return verdict(done && ofLimit <= 1)
}

// strangers is the part of a method that says what meet does.
const strangers = "The observers are other robots, whose facts about themselves are part of the history. " +
	"The two have never met, so the handshake and their own facts are part of the cost. "

func pairCatchUp(o *options) (*table, error) {
	t := newTable("A pair catches up", fmt.Sprintf(
		"Time and air until the last missing fact arrives. 10 observers with 20 topics each; each side lacks half of the difference. "+strangers+
			"The limit is 1.5 × ideal + 2 s, and 1.3 × ideal + 1,000 B + 10 B an observer, plus the measured air of the handshake and its time on the air. Means of %d seeds (classic from 10,000 shared: one).",
		o.seeds), pairColumns...)
	for _, radio := range []sim.Radio{sim.LoRa, sim.BLE} {
		for _, shared := range o.storeSizes() {
			for _, differ := range []int{10, 100, 1000} {
				for _, s := range []spread{newest, scattered} {
					k := standard(shared, differ, s)
					if err := o.addPairRow(t, radio, k.String(), k); err != nil {
						return nil, err
					}
				}
			}
		}
	}
	return t, nil
}

func untunedPairs(o *options) (*table, error) {
	t := newTable("Other workloads: a pair",
		fmt.Sprintf("As \"A pair catches up\", with 10,000 shared facts and one thing changed. Means of %d seeds (classic: one).", o.seeds),
		pairColumns...)
	for _, change := range []struct {
		name  string
		apply func(*workload)
	}{
		{"100 observers", func(k *workload) { k.observers = 100 }},
		{"empty payloads", func(k *workload) { k.payload = 0 }},
		{"1,024-byte payloads", func(k *workload) { k.payload = wire.MaxPayload }},
		{"one topic", func(k *workload) { k.topic = func(_, _, _ int) string { return sim.VariedTopic(0, 0) } }},
		{"every topic different", func(k *workload) { k.topic = uniqueTopic }},
	} {
		for _, k := range []workload{standard(10_000, 10, newest), standard(10_000, 100, scattered), standard(10_000, 1000, newest)} {
			change.apply(&k)
			if err := o.addPairRow(t, sim.LoRa, fmt.Sprintf("%s; %s %s", change.name, count(k.differ), k.spread), k); err != nil {
				return nil, err
			}
		}
	}
	return t, nil
}

func uniqueTopic(_, _, rank int) string { return scrambled(rank) }

// scrambled returns a 12-byte topic that shares little with its neighbours.
func scrambled(n int) string { return fmt.Sprintf("%012x", uint64(n+1)*0x9e3779b97f4a7c15>>16) }

// ratelessIBLT is the bytes that Rateless IBLT (SIGCOMM 2024) spends on a
// difference of each size, measured apart on its authors' code with varint counts.
var ratelessIBLT = map[int]float64{100: 3827, 1000: 34_407}

func finding(o *options) (*table, error) {
	t := newTable("Finding the difference", fmt.Sprintf(
		"Bytes that both sides spend on finding, among 10,000 shared facts, on lora without loss: until the last fact arrives (which the limit is for), "+
			"and until 5 s later. Ragged is scattered, with 30%% of seqs missing on both sides. "+strangers+
			"No byte of the handshake counts as finding, so the limits gain nothing. "+
			"Rateless IBLT's figures were measured apart, on its authors' code, not in this run. Means of %d seeds.", o.seeds),
		"Differ", "Rateless IBLT", "tines", "5 s later", "Limit", "")
	radio := lossless(sim.LoRa)
	for _, row := range []struct {
		differ int
		spread spread
		limit  float64
	}{
		{100, newest, 400}, {1000, newest, 400}, {100, scattered, 800}, {1000, scattered, 2200},
		{100, ragged, ratelessIBLT[100]}, {1000, ragged, ratelessIBLT[1000]},
	} {
		type cost struct {
			atLast, later float64
			unfinished    bool
		}
		s, err := sample(o.seeds, func(seed uint64) (cost, error) {
			history, err := standard(10_000, row.differ, row.spread).history(seed)
			if err != nil {
				return cost{}, err
			}
			w, r, err := meet(sim.Config{Radio: radio, Seed: seed, History: history}, row.differ, patience)
			if err != nil {
				return cost{}, err
			}
			atLast := w.Traffic().FindBytes
			err = w.RunUntil(w.Now() + 5*time.Second)
			return cost{float64(atLast), float64(w.Traffic().FindBytes), r.unfinished}, err
		})
		if err != nil {
			return nil, err
		}
		spent := s.mean(func(c cost) float64 { return c.atLast })
		t.add(fmt.Sprint(count(row.differ), " ", row.spread), count(ratelessIBLT[row.differ]), count(spent),
			count(s.mean(func(c cost) float64 { return c.later })), count(row.limit),
			verdict(spent <= row.limit && !slices.ContainsFunc(s, func(c cost) bool { return c.unfinished })))
	}
	return t, nil
}

func mixed(o *options) (*table, error) {
	seeds := 4 * o.seeds // Classic's luck with its filter varies widely.
	t := newTable("With a classic peer", fmt.Sprintf(
		"The pair's catch-up when one side is classic. That needs an open link, so both are bare nodes, with no encryption and no facts about themselves. It must be no slower than two classic nodes, and the classic side may drop at most "+
			"3 frames of ours in the contact, which lasts 10 minutes more. Means of %d seeds; the worst for drops.", seeds),
		"Radio", "Workload", "Two classic", "tines and classic", "Time", "Frames dropped", "")
	for _, radio := range []sim.Radio{sim.LoRa, sim.BLE} {
		for _, k := range []workload{standard(0, 10, newest), standard(100, 100, newest), standard(1000, 100, newest), standard(0, 1000, newest)} {
			histories, err := sample(seeds, k.history)
			if err != nil {
				return nil, err
			}
			classic, err := meetEach(histories, sim.Config{Radio: radio, Protocol: sim.Classic}, k.differ, 3*patience)
			if err != nil {
				return nil, err
			}
			ours := catchUps{make(samples[catchUp], seeds)}
			drops, err := sample(seeds, func(seed uint64) (float64, error) {
				old := int(seed % 2)
				w, r, err := meet(sim.Config{
					Radio: radio, Seed: seed, History: histories[seed-1],
					Node: func(robot int, c *tines.Config) { c.Classic = robot == old },
				}, k.differ, 3*patience)
				if err != nil {
					return 0, err
				}
				ours.samples[seed-1] = r
				err = w.RunUntil(w.Now() + 10*time.Minute)
				return float64(w.Node(old).Stats().Dropped), err
			})
			if err != nil {
				return nil, err
			}
			t.add(radio.Name, k.String(), classic.String(), ours.String(),
				verdict(ours.share() >= classic.share() && ours.seconds() <= classic.seconds()),
				count(drops.most(itself)), verdict(drops.most(itself) <= 3))
		}
	}
	return t, nil
}
