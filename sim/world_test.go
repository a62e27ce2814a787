package sim_test

import (
	"context"
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/tines/tines"
	"github.com/tines/tines/sim"
	"github.com/tines/tines/sim/trace"
	"github.com/tines/tines/wire"
)

func TestRadioIsHalfDuplexAndFair(t *testing.T) {
	var frames []sim.Frame
	radio := sim.Radio{MTU: 222, Rate: 1_000_000, Overhead: 16}
	w := newWorld(t, sim.Config{Robots: 2, Radio: radio, Protocol: sim.Classic, Tap: func(f sim.Frame) bool {
		frames = append(frames, f)
		return true
	}})
	for i := range 200 {
		observe(t, w, i%2, "door", nil)
	}
	meet(t, w, 0, 1, time.Second)
	if len(frames) < 100 {
		t.Fatalf("only %d frames", len(frames))
	}
	for i, f := range frames[3:100] { // Both have had a summary by then.
		before := frames[i+2]
		if free := before.At + time.Duration(len(before.Bytes)+16)*time.Microsecond; f.At != free || f.From == before.From {
			t.Fatalf("robot %d sent at %v, after robot %d freed the air at %v", f.From, f.At, before.From, free)
		}
	}
}

func TestPowerCutLosesWhatWasNotSynced(t *testing.T) {
	for downtime, age := range map[sim.Downtime]time.Duration{sim.KnownDowntime: time.Hour + 15*time.Second, sim.UnknownDowntime: 10 * time.Second} {
		w := newWorld(t, sim.Config{Robots: 1, Radio: lossless})
		synced := observe(t, w, 0, "door", []byte("open"))
		wait(t, w, 10*time.Second)
		check(t, w.Node(0).Sync(w.Tick(0)))
		wait(t, w, 5*time.Second)
		unsynced := observe(t, w, 0, "door", []byte("closed"))
		_, err := w.Node(0).Trim(w.Tick(0), tines.TrimPolicy{KeepPerTopic: 1})
		check(t, err)
		w.PowerOff(0)
		wait(t, w, time.Hour)
		w.PowerOn(0, downtime)
		kept, ok := w.Node(0).Get(w.Tick(0), synced)
		if !ok || kept.AgeMS != uint64(age.Milliseconds()) || w.Node(0).Has(unsynced) {
			t.Errorf("kept: %v, at age %d ms, want %v; unsynced kept: %v", ok, kept.AgeMS, age, w.Node(0).Has(unsynced))
		}
	}
}

func TestRobotThatReusesItsSeqsConverges(t *testing.T) {
	w := newWorld(t, sim.Config{Robots: 2, Radio: lossless, Node: func(_ int, c *tines.Config) { c.FirstSeq = wire.FirstSeq(1, 1) }})
	first := observe(t, w, 0, "door", []byte("open"))
	meet(t, w, 0, 1, time.Second)
	w.PowerOff(0)
	w.PowerOn(0, sim.KnownDowntime)
	second := observe(t, w, 0, "door", []byte("closed"))
	meet(t, w, 0, 1, time.Minute)
	if !w.Node(0).Has(first) || !w.Node(1).Has(second) {
		t.Errorf("the first came back: %v; the second crossed: %v", w.Node(0).Has(first), w.Node(1).Has(second))
	}
}

func smallScenario() sim.Scenario {
	return sim.Scenario{
		Trace: trace.Patrol(5, time.Hour, 1), Radio: sim.LoRa, Seed: 1,
		Facts: sim.Facts{Every: time.Minute, Topics: 5, Payload: 16}, Mail: sim.Mail{Count: 10, Lifetime: 30 * time.Minute},
	}
}

func TestRunIsExactForItsSeed(t *testing.T) {
	s := smallScenario()
	s.PowerCuts, s.KeepLatest, s.Capacity, s.Radio.Duplication, s.Radio.Reordering = 2, true, 40, 0.1, 0.1
	run := func(seed uint64) []*sim.Result {
		s.Seed = seed
		results, err := sim.Compare(t.Context(), s, []sim.Variant{sim.Default, sim.Original, sim.Perfect}, nil)
		check(t, err)
		return results
	}
	if first := run(1); !reflect.DeepEqual(first, run(1)) || reflect.DeepEqual(first, run(2)) {
		t.Error("results do not follow the seed")
	}
}

// One contact that is long enough leaves little to chance.
func TestResultsOfOneLongContact(t *testing.T) {
	s := smallScenario()
	s.Trace, s.Radio = trace.New([]string{"a", "b"}, []trace.Contact{{Start: 30 * time.Minute, End: time.Hour, A: 0, B: 1}}), lossless
	results, err := sim.Compare(t.Context(), s, []sim.Variant{sim.Default}, nil)
	check(t, err)
	r, air := results[0], results[0].Traffic
	if r.Facts < 110 || r.Facts > 130 || r.Facts != results[1].Facts || r.Coverage != 1 || r.Lateness > 1 {
		t.Errorf("%d facts, coverage %v, %v s late", r.Facts, r.Coverage, r.Lateness)
	}
	if r.Delay.Max < 29*60 || r.Delay.Max > 30*60+1 || r.CopiesByStep[sim.Steps/2-2] != 0 {
		t.Errorf("the longest delay is %v s", r.Delay.Max)
	}
	if m := *r.Mail; m.Sent != 10 || m.OnTime != 10 || m.Confirmed != 10 || air.MailTransfers != 10 {
		t.Errorf("mail: %+v in %d transfers", m, air.MailTransfers)
	}
	if air.FindBytes+air.FactBytes+air.MailBytes+air.OtherBytes+air.HandshakeBytes+air.EncryptionBytes+air.OverheadBytes != air.Air {
		t.Errorf("the air does not add up: %+v", air)
	}
}

func TestBadScenariosAreRefused(t *testing.T) {
	for want, spoil := range map[string]func(*sim.Scenario){
		"ever meet": func(s *sim.Scenario) { s.Trace = s.Trace.Until(0) },
		"MTU":       func(s *sim.Scenario) { s.Radio.MTU = 84 },
		"loss":      func(s *sim.Scenario) { s.Radio.Loss = 30 },
		"payload":   func(s *sim.Scenario) { s.Facts.Payload = 1025 },
		"limit":     func(s *sim.Scenario) { s.Facts.Every = time.Millisecond },
	} {
		s := smallScenario()
		spoil(&s)
		if _, err := sim.Run(t.Context(), s, sim.Default, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestRunStopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	if _, err := sim.Run(ctx, smallScenario(), sim.Default, cancel); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
