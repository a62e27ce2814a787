package main

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/tines/tines/internal/smallfile"
	"github.com/tines/tines/sim"
	"github.com/tines/tines/sim/trace"
	"github.com/spf13/pflag"
)

// Limits on a generated trace, whose cost grows with every pair of robots.
const (
	simMaxRobots    = 500
	simMaxPairHours = 2_000_000
)

// simOptions are the flags of tines sim.
type simOptions struct {
	scenario  sim.Scenario
	generator string
	robots    int
	duration  time.Duration
	compare   []string
	copies    uint8
	json      bool
	html      string
}

func (o *simOptions) define(f *pflag.FlagSet) {
	s := &o.scenario
	f.SortFlags = false
	f.StringVar(&o.generator, "scenario", "patrol", "the built-in scenario: patrol, ferry or teams")
	f.IntVar(&o.robots, "robots", 12, "robots in the built-in scenario")
	durationVar(f, &o.duration, "duration", 0, "time to simulate (default 4h, or the whole trace)")
	f.Uint64Var(&s.Seed, "seed", 1, "seed of everything random")

	f.StringVar(&s.Radio.Name, "radio", sim.LoRa.Name, "lora, ble or wifi")
	f.IntVar(&s.Radio.Rate, "rate", 0, "bytes a second (default: the radio's)")
	f.IntVar(&s.Radio.MTU, "mtu", 0, "largest frame, 89 to 1500 (default: the radio's)")
	f.IntVar(&s.Radio.Overhead, "overhead", 0, "bytes that the radio adds to a frame (default: the radio's)")
	f.Float64Var(&s.Radio.Loss, "loss", 0, "share of frames lost, such as 0.3 (default: the radio's)")
	f.Float64Var(&s.Radio.Duplication, "duplication", 0, "share of frames that arrive twice")
	f.Float64Var(&s.Radio.Reordering, "reordering", 0, "share of frames that arrive out of order")
	f.BoolVar(&s.Radio.Shared, "shared", false, "run the serial link on one channel, with beacons and collisions")
	f.Float64Var(&s.Radio.DutyCycle, "duty-cycle", 0, "with --shared, the share of an hour that a robot may transmit, such as 0.1")

	durationVar(f, &s.Facts.Every, "fact-every", 0, "time between one robot's facts, 0 for none (default: about 250 in the run)")
	f.IntVar(&s.Facts.Topics, "topics", 5, "topics of each robot")
	f.IntVar(&s.Facts.Payload, "payload", 16, "bytes in a fact")
	f.IntVar(&s.Mail.Count, "messages", 50, "messages in the run, each for one robot")
	f.IntVar(&s.Mail.Payload, "mail-payload", 16, "bytes in a message")
	durationVar(f, &s.Mail.Lifetime, "lifetime", 0, "how long a message lives (default: a quarter of the run, up to 24h)")
	f.Uint8Var(&o.copies, "copies", 32, "copy budget of tines' mail: 1 is a chain, 255 a flood")

	f.IntVar(&s.Capacity, "capacity", 0, "max_facts of each robot (default: as in the service)")
	f.BoolVar(&s.KeepLatest, "keep-latest", false, "keep only each topic's latest fact")
	f.IntVar(&s.PowerCuts, "power-cuts", 0, "times that each robot loses power")

	f.StringSliceVar(&o.compare, "compare", []string{"classic", "flood", "ideal"}, "what to run beside tines")
	f.BoolVar(&o.json, "json", false, "print JSON")
	f.StringVar(&o.html, "html", "", "also write a page with charts to `FILE`")
}

func (o *simOptions) variants() ([]sim.Variant, error) {
	if o.copies == 0 {
		return nil, errors.New("--copies must be from 1 to 255")
	}
	variants, others := []sim.Variant{sim.Default}, []sim.Variant{sim.Original, sim.Flood, sim.Perfect}
	variants[0].Copies = o.copies
	for _, name := range o.compare {
		i := slices.IndexFunc(others, func(v sim.Variant) bool { return v.Name == name })
		switch {
		case i < 0:
			return nil, fmt.Errorf("--compare %q: choose from classic, flood and ideal", name)
		case others[i] == sim.Flood && o.scenario.Mail.Count == 0: // It differs only in its mail.
		case !slices.Contains(variants, others[i]):
			variants = append(variants, others[i])
		}
	}
	return variants, nil
}

// build returns the scenario, and the name of its trace.
func (o *simOptions) build(f *pflag.FlagSet, args []string) (source string, s sim.Scenario, err error) {
	s = o.scenario
	if s.Radio, err = o.radio(f); err != nil {
		return "", s, err
	}
	if source, s.Trace, err = o.trace(f, args); err != nil {
		return "", s, err
	}
	if !f.Changed("fact-every") {
		s.Facts.Every = roundInterval(s.Trace.End() / 250)
	}
	if !f.Changed("lifetime") {
		s.Mail.Lifetime = roundInterval(s.Trace.End() / 4)
	}
	return source, s, s.Check()
}

func (o *simOptions) radio(f *pflag.FlagSet) (sim.Radio, error) {
	r, radios := o.scenario.Radio, []sim.Radio{sim.LoRa, sim.BLE, sim.WiFi}
	i := slices.IndexFunc(radios, func(known sim.Radio) bool { return known.Name == r.Name })
	if i < 0 {
		return r, fmt.Errorf("--radio %q: choose lora, ble or wifi", r.Name)
	}
	if !f.Changed("rate") {
		r.Rate = radios[i].Rate
	} else if r.Rate < 1 {
		return r, errors.New("--rate must be at least 1")
	}
	if !f.Changed("mtu") {
		r.MTU = radios[i].MTU
	}
	if !f.Changed("overhead") {
		r.Overhead = radios[i].Overhead
	}
	if !f.Changed("loss") {
		r.Loss = radios[i].Loss
	}
	return r, nil
}

func (o *simOptions) trace(f *pflag.FlagSet, args []string) (string, *trace.Trace, error) {
	if f.Changed("duration") && o.duration <= 0 {
		return "", nil, errors.New("--duration must be above 0")
	}
	if len(args) > 0 {
		if f.Changed("scenario") || f.Changed("robots") {
			return "", nil, errors.New("--scenario and --robots are for built-in scenarios: a trace has its own robots")
		}
		if err := smallfile.Check(args[0]); err != nil {
			return "", nil, err
		}
		t, err := trace.ReadFile(args[0])
		if err == nil && o.duration > 0 {
			t = t.Until(o.duration)
		}
		return filepath.Base(args[0]), t, err
	}
	if o.duration == 0 {
		o.duration = 4 * time.Hour
	}
	generate, ok := trace.Generators[o.generator]
	switch {
	case !ok:
		return "", nil, fmt.Errorf("--scenario %q: choose patrol, ferry or teams", o.generator)
	case o.robots < 2 || o.robots > simMaxRobots:
		return "", nil, fmt.Errorf("--robots must be from 2 to %d", simMaxRobots)
	}
	if most := min(simMaxPairHours/(o.robots*o.robots), 365*24); o.duration.Hours() > float64(most) {
		return "", nil, fmt.Errorf("--duration is past the limit of %dh for %d robots", most, o.robots)
	}
	return o.generator, generate(o.robots, o.duration, o.scenario.Seed), nil
}

// roundInterval returns the nearest time that a person would choose.
func roundInterval(d time.Duration) time.Duration {
	return slices.MinFunc([]time.Duration{
		time.Second, 5 * time.Second, 10 * time.Second, 30 * time.Second, time.Minute, 5 * time.Minute,
		10 * time.Minute, 30 * time.Minute, time.Hour, 6 * time.Hour, 12 * time.Hour, 24 * time.Hour,
	}, func(a, b time.Duration) int { return cmp.Compare((a - d).Abs(), (b - d).Abs()) })
}
