package sim_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tines/tines"
	"github.com/tines/tines/robot"
	"github.com/tines/tines/sim"
	"github.com/tines/tines/sim/trace"
	"github.com/tines/tines/wire"
)

func wholeRobots(n int) sim.Config {
	return sim.Config{Robots: n, Radio: lossless, Seed: 1, Whole: true}
}

// seqsOn lists the facts that a robot holds on a topic.
func seqsOn(w *sim.World, robot int, topic string) (seqs []uint64) {
	node, now := w.Node(robot), w.Tick(robot)
	for f, ok := node.Next(now, 0); ok; f, ok = node.Next(now, f.Cursor) {
		if string(f.Topic) == topic {
			seqs = append(seqs, f.Seq)
		}
	}
	return seqs
}

func TestRobotsIntroduceThemselvesOnTheAirButNotInTheCount(t *testing.T) {
	shared := sim.LoRa
	shared.Shared = true
	for _, radio := range []sim.Radio{lossless, shared} {
		w := newWorld(t, sim.Config{Robots: 2, Radio: radio, Whole: true})
		meet(t, w, 0, 1, 2*time.Minute)
		if id, err := w.Robot(0).Resolve(w.Tick(0), "r001"); err != nil || id != w.ID(1) {
			t.Errorf("r001 stands for %v (%v), want %v", id, err, w.ID(1))
		}
		if w.Copies() != 0 || w.Traffic().FactBytes == 0 {
			t.Errorf("%d copies, and %+v", w.Copies(), w.Traffic())
		}
	}
}

func TestWorldIsBareUnlessAsked(t *testing.T) {
	w := newWorld(t, sim.Config{Robots: 1, Radio: lossless})
	observe(t, w, 0, "door", nil)
	wait(t, w, time.Hour)
	w.PowerOff(0)
	w.PowerOn(0, sim.UnknownDowntime)
	if w.Robot(0) != nil || w.Node(0).Len() != 0 {
		t.Errorf("a bare node wrote or synced %d facts by itself", w.Node(0).Len())
	}
}

func TestRunTakesWholeRobotsUnlessBare(t *testing.T) {
	s := smallScenario()
	s.Facts, s.Mail, s.PowerCuts = sim.Facts{}, sim.Mail{}, 1
	for v, whole := range map[sim.Variant]bool{sim.Default: true, sim.Flood: true, sim.Original: false, {Bare: true}: false} {
		r, err := sim.Run(t.Context(), s, v, nil)
		check(t, err)
		if r.Facts != 0 || r.Copies != 0 || (r.Traffic.FactBytes > 0) != whole {
			t.Errorf("%+v: %d facts, %d copies, %d bytes of facts", v, r.Facts, r.Copies, r.Traffic.FactBytes)
		}
	}
}

func TestScenarioSettingsReachTheRobots(t *testing.T) {
	run := func(change func(*sim.Scenario, *sim.Variant)) *sim.Result {
		s, v := smallScenario(), sim.Default
		s.Trace = trace.Patrol(8, 2*time.Hour, 1)
		change(&s, &v)
		r, err := sim.Run(t.Context(), s, v, nil)
		check(t, err)
		return r
	}
	plain := run(func(*sim.Scenario, *sim.Variant) {})
	if r := run(func(s *sim.Scenario, _ *sim.Variant) { s.KeepLatest = true }); r.Facts != plain.Facts || r.Copies > plain.Copies*3/4 {
		t.Errorf("keeping the latest: %d copies of %d facts, against %d of %d", r.Copies, r.Facts, plain.Copies, plain.Facts)
	}
	if r := run(func(s *sim.Scenario, _ *sim.Variant) { s.Capacity = 80 }); r.Copies > plain.Copies*3/4 {
		t.Errorf("with a bound: %d copies, against %d", r.Copies, plain.Copies)
	}
	if r := run(func(_ *sim.Scenario, v *sim.Variant) { v.Copies = 1 }); r.Traffic.MailTransfers >= plain.Traffic.MailTransfers {
		t.Errorf("a chain took %d transfers, against %d", r.Traffic.MailTransfers, plain.Traffic.MailTransfers)
	}
}

func TestRobotSyncsItsOwnFactsAtOnceAndOthersWithinSeconds(t *testing.T) {
	for after, want := range map[time.Duration]bool{0: false, 10 * time.Second: true} {
		w := newWorld(t, wholeRobots(2))
		wait(t, w, 30*time.Minute+time.Second) // long idle, and just after a round
		id := observe(t, w, 0, "door", nil)
		w.PowerOff(0)
		w.PowerOn(0, sim.KnownDowntime)
		meet(t, w, 0, 1, time.Second)
		if !w.Node(1).Has(id) {
			t.Fatal("the fact did not outlive its writer's power, or did not cross")
		}
		wait(t, w, after)
		w.PowerOff(1)
		w.PowerOn(1, sim.KnownDowntime)
		if kept := w.Node(1).Has(id); kept != want {
			t.Errorf("a cut %v after the contact: kept %v", after, kept)
		}
	}
}

func TestIdleRobotRenewsItsReportEveryTwoHours(t *testing.T) {
	w := newWorld(t, wholeRobots(1))
	infos := map[uint64]bool{}
	for range 4 {
		held := seqsOn(w, 0, robot.OwnPrefix+"node")
		infos[slices.Max(held)] = true
		wait(t, w, 2*time.Hour+20*time.Minute)
	}
	if held := seqsOn(w, 0, robot.OwnPrefix+"node"); len(infos) != 4 || len(held) != 1 {
		t.Errorf("it wrote %d infos, and holds %d", len(infos), len(held))
	}
}

func TestRobotThatWritesRenewsNothing(t *testing.T) {
	w := newWorld(t, wholeRobots(1))
	first := seqsOn(w, 0, robot.OwnPrefix+"node")
	for range 10 {
		observe(t, w, 0, "door", nil)
		wait(t, w, time.Hour)
	}
	if held := seqsOn(w, 0, robot.OwnPrefix+"node"); len(first) != 1 || !slices.Equal(held, first) {
		t.Errorf("it held %v, and then %v", first, held)
	}
}

func TestRobotLearnsItsDowntimeFromAPeer(t *testing.T) {
	w := newWorld(t, wholeRobots(2))
	meet(t, w, 0, 1, time.Minute)
	id := observe(t, w, 0, "door", nil)
	w.PowerOff(0)
	wait(t, w, time.Hour)
	w.PowerOn(0, sim.UnknownDowntime)
	if f, _ := w.Node(0).Get(w.Tick(0), id); !f.Uncertain {
		t.Fatal("it knew its downtime unaided")
	}
	meet(t, w, 0, 1, time.Minute)
	if f, _ := w.Node(0).Get(w.Tick(0), id); f.Uncertain || (robot.Milliseconds(f.AgeMS)-61*time.Minute).Abs() > 5*time.Second {
		t.Errorf("the fact is %d ms old, uncertain: %v", f.AgeMS, f.Uncertain)
	}
	boots := seqsOn(w, 1, robot.OwnPrefix+"boot")
	if len(boots) != 3 || slices.ContainsFunc(boots, func(seq uint64) bool { return seq%(1<<wire.BootShift) == 0 }) {
		t.Errorf("want three boots, each counting from a random start: %x", boots)
	}
}

func TestOrderIsOpenedOnceAcrossPowerCuts(t *testing.T) {
	w := newWorld(t, wholeRobots(3))
	id := send(t, w, 0, 2, week)
	meet(t, w, 0, 1, time.Minute)
	w.Connect(1, 2)
	check(t, w.RunWhile(time.Hour, func() bool { return len(w.Opened()) == 0 }))
	for _, downtime := range []sim.Downtime{sim.UnknownDowntime, sim.KnownDowntime} {
		w.PowerOff(2)
		w.PowerOn(2, downtime)
		meet(t, w, 0, 2, time.Minute)
	}
	sent, _ := w.Node(0).Get(w.Tick(0), id)
	if len(w.Opened()) != 1 || timesOpened(w, 2, id) != 1 || sent.Mail != tines.MailDelivered {
		t.Errorf("opened: %v; its sender has it in state %v", w.Opened(), sent.Mail)
	}
}

func TestFullRobotRefusesAsANodeDoes(t *testing.T) {
	c := wholeRobots(1)
	c.Capacity = func(int) int { return 20 }
	w := newWorld(t, c)
	var err error
	for n := 0; n < 20 && err == nil; n++ {
		_, err = w.Observe(0, []byte(sim.DoorTopic(0, n)), nil)
	}
	if !errors.Is(err, tines.ErrFull) {
		t.Errorf("got %v, with %d facts held", err, w.Node(0).Len())
	}
}

func TestSettingsForTheOtherKindAreRefused(t *testing.T) {
	for want, c := range map[string]sim.Config{
		"not the classic":    {Whole: true, Protocol: sim.Classic},
		"not Config.Node":    {Whole: true, Node: func(int, *tines.Config) {}},
		"needs Config.Whole": {Robot: func(int, *robot.Config) {}},
	} {
		c.Robots, c.Radio = 1, lossless
		if _, err := sim.NewWorld(c); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
