package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tines/tines/sim"
	"github.com/tines/tines/sim/trace"
	"github.com/tines/tines/wire"
)

// quickSpan is the workplace trace's first three working days.
const quickSpan = 58 * time.Hour

func (o *options) workplace() (*trace.Trace, error) {
	t, err := trace.ReadFile(o.tracePath)
	if err != nil {
		return nil, fmt.Errorf("%w (docs/simulator.md says where the trace is published; pass it with --trace)", err)
	}
	if o.quick {
		t = t.Until(quickSpan)
	}
	return t, nil
}

// results holds each variant's runs, by its name.
type results map[string]samples[*sim.Result]

func (o *options) compare(scenario func(seed uint64) sim.Scenario, variants ...sim.Variant) (results, error) {
	seeds, err := sample(o.fleetSeeds, func(seed uint64) ([]*sim.Result, error) {
		s := scenario(seed)
		s.Seed = seed
		return sim.Compare(context.Background(), s, variants, nil)
	})
	if err != nil {
		return nil, err
	}
	all := results{}
	for _, r := range slices.Concat(seeds...) {
		all[r.Name] = append(all[r.Name], r)
	}
	return all, nil
}

func (o *options) factVariants() []sim.Variant {
	if o.noClassic {
		return []sim.Variant{sim.Default, sim.Perfect}
	}
	return []sim.Variant{sim.Original, sim.Default, sim.Perfect}
}

func copies(r *sim.Result) float64   { return float64(r.Copies) }
func lateness(r *sim.Result) float64 { return r.Lateness }

func hourly(t *trace.Trace) sim.Scenario {
	return sim.Scenario{Trace: t, Radio: sim.LoRa, Facts: sim.Facts{Every: time.Hour, Topics: 5, Payload: 16}}
}

func fleet(o *options) (*table, error) {
	workplace, err := o.workplace()
	if err != nil {
		return nil, err
	}
	all, err := o.compare(func(uint64) sim.Scenario { return hourly(workplace) }, o.factVariants()...)
	if err != nil {
		return nil, err
	}
	t := newTable("A fleet", fmt.Sprintf(
		"The workplace trace (%d robots, %.1f days) on lora; each robot observes one of its 5 topics about every hour. "+
			"Copies count those facts only. Own facts are those that robots write about themselves: their packed bytes, with their share of each frame's overhead. "+
			"The limits are 92%% of the ideal's copies, 120 minutes, and under 3%% of the air for own facts. Means of %d seeds.",
		len(workplace.Names), workplace.End().Hours()/24, o.fleetSeeds),
		"", "Copies", "Of ideal", "Lateness", "Air", "Finding / facts / other / handshake / encryption / radio", "Own facts", "Duplicates", "Enough", "Timely", "Few own facts")
	for _, v := range o.factVariants() {
		runs := all[v.Name]
		total := func(of func(sim.Traffic) uint64) float64 {
			return runs.mean(func(r *sim.Result) float64 { return float64(of(r.Traffic)) })
		}
		air := total(func(t sim.Traffic) uint64 { return t.Air })
		share := runs.mean(copies) / all[sim.Perfect.Name].mean(copies)
		own := total(func(t sim.Traffic) uint64 { return t.OwnFactAir }) / air
		enough, timely, few := "", "", ""
		if v == sim.Default {
			enough, timely, few = verdict(share >= 0.92), verdict(runs.mean(lateness) <= 120*60), verdict(own < 0.03)
		}
		t.add(v.Name, count(runs.mean(copies)), percent(share), minutes(runs.mean(lateness)), fmt.Sprintf("%.1f MB", air/1e6),
			fmt.Sprintf("%s / %s / %s / %s / %s / %s",
				percent(total(func(t sim.Traffic) uint64 { return t.FindBytes })/air),
				percent(total(func(t sim.Traffic) uint64 { return t.FactBytes })/air),
				percent(total(func(t sim.Traffic) uint64 { return t.OtherBytes })/air),
				percent(total(func(t sim.Traffic) uint64 { return t.HandshakeBytes })/air),
				percent(total(func(t sim.Traffic) uint64 { return t.EncryptionBytes })/air),
				percent(total(func(t sim.Traffic) uint64 { return t.OverheadBytes })/air)),
			percent(own), percent(total(func(t sim.Traffic) uint64 { return t.Duplicates })/runs.mean(copies)), enough, timely, few)
	}
	return t, nil
}

func untunedFleets(o *options) (*table, error) {
	workplace, err := o.workplace()
	if err != nil {
		return nil, err
	}
	t := newTable("Other workloads: a fleet", fmt.Sprintf(
		"As \"A fleet\", over the trace's first 58 hours, with one thing changed: copies and lateness. "+
			"The ideal sender never trims, so it has history to copy where the others keep only the latest. These rows have no limit. Means of %d seeds.", o.fleetSeeds),
		"Workload", "Classic", "Ideal", "tines", "Of ideal")
	for _, change := range []struct {
		name  string
		apply func(s *sim.Scenario, seed uint64)
	}{
		{"empty payloads", func(s *sim.Scenario, _ uint64) { s.Facts.Payload = 0 }},
		{"1,024-byte payloads", func(s *sim.Scenario, _ uint64) { s.Facts.Payload = wire.MaxPayload }},
		{"one topic for all", func(s *sim.Scenario, _ uint64) {
			s.Facts.Topic = func(_, _ int) string { return sim.VariedTopic(0, 0) }
		}},
		{"every topic different", func(s *sim.Scenario, _ uint64) {
			s.Facts.Topics, s.Facts.Topic = 1<<20, func(robot, n int) string { return scrambled(robot<<20 | n) }
		}},
		{"all keep only the latest", func(s *sim.Scenario, _ uint64) { s.KeepLatest = true }},
		{"100 robots on patrol for 8 hours, a fact every 10 minutes", func(s *sim.Scenario, seed uint64) {
			s.Trace, s.Facts.Every = trace.Patrol(100, 8*time.Hour, seed), 10*time.Minute
		}},
	} {
		all, err := o.compare(func(seed uint64) sim.Scenario {
			s := hourly(workplace.Until(quickSpan))
			change.apply(&s, seed)
			return s
		}, o.factVariants()...)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", change.name, err)
		}
		cell := func(v sim.Variant) string {
			if runs := all[v.Name]; runs != nil {
				return fmt.Sprintf("%s, %s", count(runs.mean(copies)), minutes(runs.mean(lateness)))
			}
			return skipped
		}
		t.add(change.name, cell(sim.Original), cell(sim.Perfect), cell(sim.Default),
			percent(all[sim.Default.Name].mean(copies)/all[sim.Perfect.Name].mean(copies)))
	}
	return t, nil
}
