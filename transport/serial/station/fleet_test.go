package station

import (
	"flag"
	"fmt"
	"slices"
	"testing"

	"github.com/tines/tines"
	"github.com/tines/tines/internal/telemetry"
	"github.com/tines/tines/transport"
	"github.com/tines/tines/transport/mux"
	"github.com/tines/tines/transport/secure"
	"github.com/tines/tines/transport/transporttest"
	"github.com/tines/tines/wire"
)

var seeds = flag.Uint64("seeds", 1, "how many times to run each fleet")

// robot is a real node on the links that the service would give it.
type robot struct {
	*tines.Node
	field *field
	end   *transporttest.End
}

func (f *field) robot(keys ...secure.Key) robot {
	e := f.add(keys...)
	e.Transport = mux.New(e.Host, mux.Member{Link: e.Transport.(transport.Link)})
	node, err := tines.NewNode(tines.Config{
		ID: e.Host.ID, FirstSeq: 1 << 32, Store: tines.NewMemStore(), Transport: e.Transport,
		Priorities: []tines.Priority{{Prefix: []byte("alarm/"), Level: 1}},
	})
	if err != nil {
		f.t.Fatal(err)
	}
	e.Step = func(now wire.Tick) wire.Tick {
		if _, err := node.Poll(now); err != nil {
			f.t.Fatal(err)
		}
		return node.NextPoll(now)
	}
	return robot{node, f, e}
}

func (r robot) observe(topic string) wire.ID {
	id, err := r.Observe(r.field.Now(), []byte(topic), telemetry.Random(16).Stream(r.NextSeq()^uint64(r.ID()[0])<<56, 0)())
	if err != nil {
		r.field.t.Fatal(err)
	}
	r.end.Host.Wake()
	return id
}

// settle runs until no node has sent anything for half an hour.
func (f *field) settle(robots []robot) {
	for before := ^uint64(0); f.Now() < 12*hour; f.For(hour / 2) {
		var sent uint64
		for _, r := range robots {
			sent += r.Stats().FramesSent
		}
		if sent == before {
			return
		}
		before = sent
	}
	f.t.Fatal("the nodes never fell silent")
}

func TestRobotsConvergeAndGoQuiet(t *testing.T) {
	for _, keys := range [][]secure.Key{{{1}}, nil} {
		for _, count := range []int{2, 3, 8} {
			var took, settled []float64
			for seed := range *seeds {
				f := newField(t, transporttest.NewDriver(t), slowRadio, 0.1, seed)
				var robots []robot
				for i := range count {
					robots = append(robots, f.robot(keys...))
					for door := range 20 {
						robots[i].observe(fmt.Sprintf("r%03d/door/%02d", i, door))
					}
				}
				holdAll := func(facts int) func() bool {
					return func() bool { return !slices.ContainsFunc(robots, func(r robot) bool { return r.Len() < facts }) }
				}
				f.Until("every fact to reach everyone", holdAll(20*count))
				took = append(took, float64(f.Now())/1000)

				f.settle(robots)
				before := f.airtime(f.modems...)
				f.For(hour)
				settled = append(settled, 100*(f.airtime(f.modems...)-before)/hour)

				robots[0].observe("late")
				f.Until("one more fact", holdAll(20*count+1))
			}
			t.Logf("%d robots, keyed %t: converge in %.0f s, then use %.1f%% of the channel", count, keys != nil, took, settled)
			if slices.Max(settled) >= 5 {
				t.Error("want under 5%")
			}
		}
	}
}

func TestAnAlarmCrossesDespiteChatter(t *testing.T) {
	radio := slowRadio
	radio.DutyPPM = 100_000
	var took []float64
	for seed := range *seeds {
		f := newField(t, transporttest.NewDriver(t), radio, 0.1, seed)
		a, b := f.robot(secure.Key{1}), f.robot(secure.Key{1})
		chatter := func() {
			a.observe("a/pose")
			b.observe("b/pose")
			f.For(200)
		}
		for f.Now() < 300_000 {
			chatter()
		}
		alarm, raised := a.observe("alarm/gas"), f.Now()
		for !b.Has(alarm) {
			chatter()
			if f.Now() > raised+300_000 {
				t.Fatalf("seed %d: no alarm after five minutes", seed)
			}
		}
		took = append(took, float64(f.Now()-raised)/1000)
	}
	t.Logf("behind five minutes of 5 Hz chatter at 10%%, an alarm crosses in %.0f s", took)
}
