package main

import (
	"fmt"
	"time"

	"github.com/tines/tines"
	"github.com/tines/tines/internal/telemetry"
	"github.com/tines/tines/sim"
)

const (
	writers   = 5
	collected = 1000
)

// poses has each writer write a fact a second, on a topic for each kind in turn. Robot 0 holds them all.
func poses(seed uint64, kinds []telemetry.Kind) ([]sim.Held, error) {
	w, err := newWriters(writers, seed)
	if err != nil {
		return nil, err
	}
	streams := make([]func() []byte, writers*len(kinds))
	for i := range streams {
		streams[i] = kinds[i/writers].Stream(seed<<16|uint64(i), time.Duration(len(kinds))*time.Second)
	}
	for n := range collected {
		const pose = 2 // the first topic is r00N/pose/02
		i := n % len(streams)
		if _, err := w.Observe(i%writers, []byte(sim.VariedTopic(i%writers, pose+i/writers)), streams[i]()); err != nil {
			return nil, err
		}
		if err := w.RunUntil(w.Now() + time.Second/writers); err != nil {
			return nil, err
		}
	}
	return written(w, writers, func(int, *tines.Fact) []int { return []int{0} }), nil
}

// collection is one row of the telemetry section.
type collection struct {
	name  string
	radio sim.Radio
	kinds []telemetry.Kind
	// least is the limit on facts for each byte of air against the ideal's, or 0 for none.
	least float64
}

// uncoded is the ratio that this section measured for random payloads of each size,
// over 5 seeds, on the core of commit 46a9487, before payloads were coded.
var uncoded = map[int]float64{16: 0.970, 64: 0.777, 1000: 0.792}

func collections() (rows []collection) {
	one := func(kind telemetry.Kind, least float64) collection {
		return collection{kind.Name, sim.LoRa, []telemetry.Kind{kind}, least}
	}
	rows = append(rows, one(telemetry.JSON, 2), one(telemetry.PoseStamped, 1.5), one(telemetry.Odometry, 6))
	for _, size := range []int{16, 64, 1000} {
		row := one(telemetry.Random(size), uncoded[size]/1.01)
		row.name, row.radio = fmt.Sprintf("%d random bytes, without loss", size), lossless(sim.LoRa)
		rows = append(rows, row)
	}
	for _, kind := range telemetry.Untuned {
		rows = append(rows, one(kind, 0))
	}
	return append(rows,
		collection{"the three poses, interleaved", sim.LoRa, telemetry.Tuned, 0},
		collection{"the other four, interleaved", sim.LoRa, telemetry.Untuned, 0})
}

func lossless(radio sim.Radio) sim.Radio {
	radio.Loss = 0
	return radio
}

func (c collection) addTo(t *table, seeds int) error {
	histories, err := sample(seeds, func(seed uint64) ([]sim.Held, error) { return poses(seed, c.kinds) })
	if err != nil {
		return err
	}
	ideal, err := meetEach(histories, sim.Config{Radio: c.radio, Protocol: sim.Ideal}, collected, time.Hour)
	if err != nil {
		return err
	}
	ours, err := meetEach(histories, sim.Config{Radio: c.radio}, collected, time.Hour)
	if err != nil {
		return err
	}
	ratio, limit, met := ours.share()*ideal.air()/ours.air(), skipped, ""
	if c.least > 0 {
		limit, met = fmt.Sprintf("%.3f ×", c.least), verdict(ours.finished() && ratio >= c.least)
	}
	each := func(runs catchUps) string { return runs.ifFinished(fmt.Sprintf("%.1f B", runs.air()/collected)) }
	t.add(c.name, each(ideal), each(ours), fmt.Sprintf("%.3f ×", ratio), limit, met)
	return nil
}

// pushFrames returns the frames that each of ten Odometry messages takes to a settled peer.
func pushFrames(seed uint64) (frames samples[float64], err error) {
	const period = 5 * time.Second
	w, err := newWorld(sim.Config{Robots: 2, Radio: lossless(sim.LoRa), Seed: seed})
	if err != nil {
		return nil, err
	}
	w.Connect(0, 1)
	next := telemetry.Odometry.Stream(seed, period)
	for at := time.Minute; len(frames) < 10; at += period {
		if err := w.RunUntil(at); err != nil {
			return nil, err
		}
		before := w.Node(0).Stats().FramesSent
		id, err := w.Observe(0, []byte("r000/odom/00"), next())
		if err != nil {
			return nil, err
		}
		if err := w.RunWhile(at+patience, func() bool { return !w.Node(1).Has(id) }); err != nil {
			return nil, err
		}
		if !w.Node(1).Has(id) {
			return nil, fmt.Errorf("message %d never arrived", len(frames))
		}
		frames = append(frames, float64(w.Node(0).Stats().FramesSent-before))
	}
	return frames, nil
}

func telemetrySection(o *options) (*table, error) {
	t := newTable("Telemetry", fmt.Sprintf(
		"Five robots each write a payload a second. Another collects 1,000 of those over lora, from a carrier that it has never met. "+
			"Air for each fact, with the handshake and all seven robots' own facts, and facts for each byte of air against the ideal's. "+
			"Random payloads may cost 1%% more than they did before payloads were coded. "+
			"The last rows push ten messages, 5 s apart, to a settled peer without loss. Means of %d seeds; the worst for frames.", o.seeds),
		"Payload", "Ideal", "tines", "Against the ideal", "Limit", "")
	for _, c := range collections() {
		if err := c.addTo(t, o.seeds); err != nil {
			return nil, fmt.Errorf("%s: %w", c.name, err)
		}
	}
	pushes, err := sample(o.seeds, pushFrames)
	if err != nil {
		return nil, err
	}
	addPush := func(name string, of func(samples[float64]) float64) {
		frames := pushes.most(of)
		t.add(name, skipped, "frames: "+count(frames), skipped, "1", verdict(frames == 1))
	}
	addPush("Odometry pushed, the first on its topic", func(frames samples[float64]) float64 { return frames[0] })
	addPush("Odometry pushed, each later one", func(frames samples[float64]) float64 { return frames[1:].most(itself) })
	return t, nil
}
