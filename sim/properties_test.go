package sim_test

import (
	"bytes"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/tines/tines"
	"github.com/tines/tines/sim"
	"github.com/tines/tines/sim/trace"
	"github.com/tines/tines/wire"
	"pgregory.net/rapid"
)

// broadcasts reads a robot's store, hashing each fact anew so that damage shows.
func broadcasts(w *sim.World, robot int) map[tines.ID]bool {
	held, node, now := map[tines.ID]bool{}, w.Node(robot), w.Tick(robot)
	for f, ok := node.Next(now, 0); ok; f, ok = node.Next(now, f.Cursor) {
		if !f.Addressed {
			held[f.Observation.ID()] = true
		}
	}
	return held
}

// copiesDue is how many copies it takes for each fact to fill its group.
func (f fleet) copiesDue(origins map[tines.ID]int) (due int) {
	groups := f.groups()
	for _, origin := range origins {
		for robot, group := range groups {
			if robot != origin && group == groups[origin] {
				due++
			}
		}
	}
	return due
}

func TestConnectedRobotsConverge(t *testing.T) {
	forEachFleet(t, func(t *rapid.T, f fleet) {
		f.drawHistory(t)
		w, origins := f.start(t, f.drawWrites(t))
		wait(t, w, contactsEnd)
		for _, c := range f.Contacts {
			w.Connect(c.A, c.B)
		}
		due, groups := f.copiesDue(origins), f.groups()
		check(t, w.RunWhile(30*time.Minute, func() bool { return w.Copies() < due }))
		for robot, group := range groups {
			want := map[tines.ID]bool{}
			for id, origin := range origins {
				if groups[origin] == group {
					want[id] = true
				}
			}
			if got := broadcasts(w, robot); !maps.Equal(got, want) {
				t.Fatalf("robot %d holds %d facts, and its group made %d", robot, len(got), len(want))
			}
		}
	})
}

func TestOrderOfContactsIsImmaterial(t *testing.T) {
	forEachFleet(t, func(t *rapid.T, f fleet) {
		f.drawHistory(t)
		writes := f.drawWrites(t)
		play := func(order []trace.Contact) *sim.World {
			apart := f
			apart.Contacts = nil
			w, origins := apart.start(t, writes)
			wait(t, w, contactsEnd)
			for due := f.copiesDue(origins); w.Copies() < due; {
				if w.Now() > 2*time.Hour {
					t.Fatalf("%d of %d copies after two hours of short contacts", w.Copies(), due)
				}
				for _, c := range order {
					meet(t, w, c.A, c.B, 5*time.Second+c.End-c.Start)
				}
			}
			return w
		}
		one, other := play(f.Contacts), play(rapid.Permutation(f.Contacts).Draw(t, "order"))
		for robot := range f.Robots {
			if !maps.Equal(broadcasts(one, robot), broadcasts(other, robot)) {
				t.Fatalf("robot %d's store depends on the order of contacts", robot)
			}
		}
	})
}

func TestStoresOnlyGrow(t *testing.T) {
	forEachFleet(t, func(t *rapid.T, f fleet) {
		f.drawHistory(t)
		w, origins := f.start(t, f.drawWrites(t))
		had := make([][]tines.ID, f.Robots)
		check(t, w.RunWhile(contactsEnd, func() bool {
			for robot, before := range had {
				node := w.Node(robot)
				if slices.ContainsFunc(before, func(id tines.ID) bool { return !node.Has(id) }) {
					t.Fatalf("robot %d lost a fact at %v", robot, w.Now())
				}
				if node.Len() != len(before) {
					had[robot] = slices.Collect(maps.Keys(broadcasts(w, robot)))
				}
			}
			return true
		}))
		for _, id := range slices.Concat(had...) {
			if _, ok := origins[id]; !ok {
				t.Fatalf("nobody observed %v", id)
			}
		}
	})
}

// recordFrames plays the fleet's contacts, and returns what was said.
func (f fleet) recordFrames(t *rapid.T) (*sim.World, [][]byte) {
	var frames [][]byte
	f.Tap = func(frame sim.Frame) bool {
		frames = append(frames, frame.Bytes)
		return true
	}
	f.drawHistory(t)
	w, _ := f.start(t, f.drawWrites(t))
	wait(t, w, contactsEnd)
	return w, frames
}

// drawDamaged returns noise, or a real frame that was cut, extended or altered.
func drawDamaged(t *rapid.T, frames [][]byte) []byte {
	noise := rapid.SliceOfN(rapid.Byte(), 0, 40).Draw(t, "noise")
	if len(frames) == 0 || rapid.IntRange(0, 3).Draw(t, "kind") == 3 {
		return noise
	}
	frame := bytes.Clone(frames[rapid.IntRange(0, len(frames)-1).Draw(t, "frame")])
	at := len(frame) - 1 - rapid.IntRange(0, len(frame)-1).Draw(t, "at")
	if rapid.Bool().Draw(t, "cut") {
		return append(frame[:at], noise...)
	}
	frame[at] ^= rapid.ByteRange(1, 255).Draw(t, "flip")
	return frame
}

func TestGarbageChangesNothing(t *testing.T) {
	forEachFleet(t, func(t *rapid.T, f fleet) {
		w, frames := f.recordFrames(t)
		from, to := f.drawPair(t)
		before := broadcasts(w, to)
		for range 30 {
			garbage := drawDamaged(t, frames)
			if new(wire.Frame).Parse(garbage) == nil {
				continue
			}
			dropped := w.Node(to).Stats().Dropped
			w.Inject(from, to, garbage)
			wait(t, w, time.Millisecond)
			if !maps.Equal(broadcasts(w, to), before) || w.Node(to).Stats().Dropped != dropped+1 {
				t.Fatalf("%x changed the store, or was not counted", garbage)
			}
		}
	})
}

// A damaged frame may still parse, and then says something untrue.
func TestConfusedPeerCannotMakeANodeBabble(t *testing.T) {
	forEachFleet(t, func(t *rapid.T, f fleet) {
		w, frames := f.recordFrames(t)
		from, to := f.drawPair(t)
		before, id := broadcasts(w, to), w.ID(from)
		w.Connect(from, to)
		for range 20 {
			frame := drawDamaged(t, frames)
			if len(frame) >= wire.HeaderLen {
				copy(frame[2:], id[:])
			}
			w.Inject(from, to, frame)
			wait(t, w, 10*time.Millisecond)
		}
		wait(t, w, 3*time.Minute)
		sent := w.Traffic().Frames
		// A settled pair checks a few times a minute, and two classic nodes send 60 summaries.
		minutes, most := uint64(10), uint64(30)
		if f.classic[from] || f.classic[to] {
			minutes, most = 1, 1000
		}
		wait(t, w, time.Duration(minutes)*time.Minute)
		if rate := (w.Traffic().Frames - sent) / minutes; rate > most {
			t.Fatalf("the pair still sends %d frames a minute", rate)
		}
		for id := range before {
			if !w.Node(to).Has(id) {
				t.Fatalf("lost %v", id)
			}
		}
	})
}
