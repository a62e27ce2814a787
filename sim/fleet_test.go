package sim_test

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tines/tines"
	"github.com/tines/tines/internal/telemetry"
	"github.com/tines/tines/sim"
	"github.com/tines/tines/sim/trace"
	"github.com/tines/tines/wire"
)

// fleet is a random small fleet, with a bad radio and contacts that end at any frame.
type fleet struct {
	sim.Config
	classic []bool
	// maxPayload is the most that this fleet can be expected to carry.
	maxPayload int
}

// contactsEnd is when the last random contact is over.
const contactsEnd = 30 * time.Second

// forEachFleet checks a property of all-new, all-classic and mixed fleets.
func forEachFleet(t *testing.T, property func(*rapid.T, fleet)) {
	for kind, isClassic := range map[string]*rapid.Generator[bool]{
		"new": rapid.Just(false), "classic": rapid.Just(true), "mixed": rapid.Bool(),
	} {
		t.Run(kind, rapid.MakeCheck(func(t *rapid.T) { property(t, drawFleet(t, isClassic)) }))
	}
}

func drawFleet(t *rapid.T, isClassic *rapid.Generator[bool]) fleet {
	f := fleet{classic: rapid.SliceOfN(isClassic, 2, 5).Draw(t, "classic"), maxPayload: wire.MaxPayload}
	f.Robots, f.Seed = len(f.classic), rapid.Uint64().Draw(t, "seed")
	chance := rapid.SampledFrom([]float64{0, 0.1, 0.3, 0.3})
	f.Radio = sim.Radio{
		MTU:  rapid.IntRange(sim.MinMTU, wire.MaxFrame).Draw(t, "mtu"),
		Rate: rapid.SampledFrom([]int{2000, 25_000, 1_000_000}).Draw(t, "rate"), Overhead: 16,
		Loss: chance.Draw(t, "loss"), Duplication: chance.Draw(t, "duplication"), Reordering: chance.Draw(t, "reordering"),
	}
	for _, classic := range f.classic {
		if classic {
			// Classic resends every fragment when one is lost, so it can finish only a few.
			f.maxPayload = min(f.Radio.MTU-sim.MinMTU+8, wire.MaxPayload)
		}
	}
	f.Node = func(robot int, c *tines.Config) { c.Classic = f.classic[robot] }
	contacts := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) trace.Contact {
		a, b := f.drawPair(t)
		start := drawTime(t, contactsEnd-5*time.Second)
		return trace.Contact{Start: start, End: start + 1 + drawTime(t, 4*time.Second), A: a, B: b}
	}), 1, 12).Draw(t, "contacts")
	f.Contacts = trace.New(nil, contacts).Contacts
	return f
}

func (f fleet) drawRobot(t *rapid.T) int { return rapid.IntRange(0, f.Robots-1).Draw(t, "robot") }

func (f fleet) drawPair(t *rapid.T) (int, int) {
	a := f.drawRobot(t)
	return a, (a + rapid.IntRange(1, f.Robots-1).Draw(t, "other")) % f.Robots
}

// drawTime favours short times, in steps finer than a frame.
func drawTime(t *rapid.T, most time.Duration) time.Duration {
	share := rapid.IntRange(0, 1000).Draw(t, "share")
	if rapid.Bool().Draw(t, "late") {
		share = 1000 - share
	}
	return most / 1000 * time.Duration(share)
}

func (f fleet) drawPayload(t *rapid.T) []byte {
	size := rapid.IntRange(0, f.maxPayload).Draw(t, "size")
	// Those with one seed share their start, and are coded against each other.
	return telemetry.Random(size).Stream(uint64(size%4), 0)()
}

var topics = rapid.SampledFrom([]string{"", "door/3", "door/30", "pose"})

// drawHistory gives robots facts of two absent observers who reused their seqs.
func (f *fleet) drawHistory(t *rapid.T) {
	f.History = rapid.SliceOfNDistinct(rapid.Custom(func(t *rapid.T) sim.Held {
		return sim.Held{By: []int{f.drawRobot(t)}, Observation: wire.Observation{
			Observer: wire.NodeID{rapid.ByteRange(1, 2).Draw(t, "observer")},
			Seq:      wire.FirstSeq(9, rapid.Uint32Range(1, 2).Draw(t, "boot")) + rapid.Uint64Range(0, 5).Draw(t, "seq"),
			Topic:    []byte(topics.Draw(t, "topic")), Payload: f.drawPayload(t),
		}}
	}), 0, 16, func(h sim.Held) wire.ID { return h.ID() }).Draw(t, "history")
}

// write is a fact that a robot will observe.
type write struct {
	At      time.Duration
	Robot   int
	Topic   string
	Payload []byte
}

func (f fleet) drawWrites(t *rapid.T) []write {
	return rapid.SliceOfN(rapid.Custom(func(t *rapid.T) write {
		return write{drawTime(t, contactsEnd), f.drawRobot(t), topics.Draw(t, "topic"), f.drawPayload(t)}
	}), 1, 16).Draw(t, "writes")
}

// start returns the fleet's world, and where each fact begins. Writes join that as they happen.
func (f fleet) start(t *rapid.T, writes []write) (*sim.World, map[tines.ID]int) {
	w, origins := newWorld(t, f.Config), map[tines.ID]int{}
	for _, held := range f.History {
		origins[held.ID()] = held.By[0]
	}
	for _, next := range writes {
		w.At(next.At, func() { origins[observe(t, w, next.Robot, next.Topic, next.Payload)] = next.Robot })
	}
	return w, origins
}

// groups labels each robot with the least robot that a chain of contacts joins it to.
func (f fleet) groups() []int {
	group := make([]int, f.Robots)
	for i := range group {
		group[i] = i
	}
	for range f.Robots {
		for _, c := range f.Contacts {
			least := min(group[c.A], group[c.B])
			group[c.A], group[c.B] = least, least
		}
	}
	return group
}
