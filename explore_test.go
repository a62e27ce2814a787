package tines_test

import (
	"bytes"
	"flag"
	"fmt"
	"slices"
	"testing"

	"github.com/tines/tines"
	"github.com/tines/tines/internal/must"
	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/store"
)

// This file searches every interleaving of three real carriers of one message,
// whose recipient is out of range, for a state in which none holds a copy.
//
// A step is a frame that arrives, in any order; or a fault: a frame that arrives
// and stays in flight, a crash that loses what was not synced, or a timeout. A
// lost frame is one that never arrives, so losses cost no step.

var (
	exploreDepth  = flag.Int("explore.depth", 5, "steps in the search for lost mail")
	exploreFaults = flag.Int("explore.faults", 2, "duplicates, crashes and timeouts among those steps")
)

const (
	carriers    = 3
	recipient   = 9
	crashInput  = -1
	expireInput = -2
)

func TestNoInterleavingLosesMail(t *testing.T) {
	for _, classic := range []bool{false, true} {
		for _, copies := range [][carriers]uint8{{1, 0, 0}, {4, 0, 0}, {1, 1, 0}, {1, 1, 1}} {
			if classic && copies[0] > 1 {
				continue
			}
			t.Run(fmt.Sprint("classic=", classic, copies), func(t *testing.T) {
				t.Parallel()
				e := &explorer{t: t, copies: copies, classic: classic}
				if e.search(*exploreDepth, *exploreFaults) {
					t.Fatalf("the message is lost after %v", e.path)
				}
				t.Logf("%d states", len(e.visited))
			})
		}
	}
}

// The planted defect: a holder takes a second copy as if it had none.
func TestTheSearchFindsCrossingHandovers(t *testing.T) {
	e := &explorer{t: t, copies: [carriers]uint8{1, 1, 0}, planted: true}
	equal(t, e.search(8, 0), true)
	t.Log(e.path)
	equal(t, (&explorer{t: t, copies: e.copies}).search(8, 0), false)
}

// local is one carrier after some inputs. A node is deterministic, so each is
// worked out once, by replay, and shared by all the interleavings that reach it.
type local struct {
	inputs []int // frames, or the two faults
	sent   []int // in answer to the last input
	holds  bool
	next   map[int]*local
}

type flying struct {
	from, to int
	bytes    string
}

type global struct {
	locals [carriers]*local
	faults int
	flight string
}

type explorer struct {
	t       *testing.T
	copies  [carriers]uint8
	classic bool
	planted bool

	frames  []flying
	numbers map[flying]int
	visited map[global]int
	path    []string
}

// search starts once the carriers have greeted each other.
func (e *explorer) search(depth, faults int) (lost bool) {
	e.numbers, e.visited = map[flying]int{}, map[global]int{}
	var locals [carriers]*local
	var greetings, flight []int
	for i := range locals {
		locals[i] = e.replay(i, nil)
		greetings = append(greetings, locals[i].sent...)
	}
	for _, frame := range greetings {
		to := e.frames[frame].to
		locals[to] = e.after(to, locals[to], frame)
		flight = append(flight, locals[to].sent...)
	}
	return e.explore(locals, flight, depth, faults)
}

func (e *explorer) explore(locals [carriers]*local, flight []int, depth, faults int) bool {
	if !slices.ContainsFunc(locals[:], func(l *local) bool { return l.holds }) {
		return true
	}
	if depth == 0 {
		return false
	}
	slices.Sort(flight)
	key := global{locals, faults, fmt.Sprint(flight)}
	if e.visited[key] >= depth {
		return false
	}
	e.visited[key] = depth

	step := func(i, input int, rest []int, faults int) bool {
		next := locals
		next[i] = e.after(i, locals[i], input)
		lost := e.explore(next, slices.Concat(rest, next[i].sent), depth-1, faults)
		if lost {
			e.path = slices.Insert(e.path, 0, e.name(i, input))
		}
		return lost
	}
	for k, frame := range flight {
		to := e.frames[frame].to
		if step(to, frame, slices.Concat(flight[:k], flight[k+1:]), faults) || faults > 0 && step(to, frame, flight, faults-1) {
			return true
		}
	}
	for i := 0; i < carriers && faults > 0; i++ {
		if step(i, crashInput, flight, faults-1) || step(i, expireInput, flight, faults-1) {
			return true
		}
	}
	return false
}

func (e *explorer) name(i, input int) string {
	if input < 0 {
		return fmt.Sprintf("\n%d %s", i, map[int]string{crashInput: "crashes", expireInput: "times out"}[input])
	}
	return fmt.Sprintf("\n%d>%d %s", e.frames[input].from, i, describe([]byte(e.frames[input].bytes), nil))
}

func (e *explorer) after(i int, l *local, input int) *local {
	if l.next == nil {
		l.next = map[int]*local{}
	}
	if l.next[input] == nil {
		l.next[input] = e.replay(i, append(slices.Clone(l.inputs), input))
	}
	return l.next[input]
}

func (e *explorer) replay(i int, inputs []int) *local {
	letter := mail(8, recipient, 0, 1<<30)
	disk := &volatile{Memory: tines.NewFixedStore(2, 100)}
	if e.copies[i] > 0 {
		must.Get(disk.Put(&store.Record{Obs: letter, Marks: store.Marks{Copies: e.copies[i]}}))
	}
	equal(e.t, disk.Sync(0), nil)
	r := e.boot(i, disk, 0)
	sent := r.talk()
	for n, input := range inputs {
		switch input {
		case crashInput:
			disk.crash()
			r = e.boot(i, disk, n+1)
		case expireInput:
			r.now += 5000
		default:
			r.event(tines.LinkFrame, byte(e.frames[input].from+1), []byte(e.frames[input].bytes))
		}
		sent = r.talk()
	}
	held, _ := r.Get(r.now, letter.ID())
	l := &local{inputs: inputs, holds: held.Copies > 0}
	for _, event := range sent {
		if e.planted {
			e.plant(event.Frame, inputs)
		}
		f := flying{i, int(event.Addr) - 1, string(event.Frame)}
		if _, known := e.numbers[f]; !known {
			e.numbers[f], e.frames = len(e.frames), append(e.frames, f)
		}
		l.sent = append(l.sent, e.numbers[f])
	}
	return l
}

// boot starts a carrier that met the recipient later than those before it did,
// so that last copies move.
func (e *explorer) boot(i int, disk *volatile, boots int) *robot {
	r := newRobot(e.t, byte(i+1), tines.Config{Store: disk, Classic: e.classic, FirstSeq: uint64(boots) << 32, MaxPeers: 2, EventQueue: 1})
	r.link.refuse[recipient] = tines.ErrUnreachable
	r.now = tines.Tick(10_000 * i)
	r.hear(recipient, summaryFrame(0xff), 0)
	r.event(tines.LinkLost, recipient, nil)
	r.talk()
	r.now = 60_000
	for peer := range carriers {
		if peer != i {
			r.event(tines.LinkContact, byte(peer+1), nil)
		}
	}
	return r
}

// plant turns a Have into what a node without the letter would have said.
func (e *explorer) plant(frame []byte, inputs []int) {
	letter := mail(8, recipient, 0, 0)
	id := letter.ID()
	if at := bytes.Index(frame, packet.Reply{Prefix: id.Prefix(), Verdict: packet.Have}.Append(nil)); at >= 0 {
		verdict := packet.Want
		if bytes.Contains([]byte(e.frames[inputs[len(inputs)-1]].bytes), letter.Topic) {
			verdict = packet.Took
		}
		copy(frame[at:], packet.Reply{Prefix: id.Prefix(), Verdict: verdict}.Append(nil))
	}
}

// volatile is a store that loses what was not synced.
type volatile struct {
	*store.Memory
	synced []store.Record
}

func (v *volatile) Sync(tines.Tick) error {
	v.synced = nil
	for key, ok := v.Next(0); ok; key, ok = v.Next(key) {
		var r store.Record
		if err := v.Get(key, &r); err != nil {
			return err
		}
		r.Obs.Topic, r.Obs.Payload, r.Marks.At = bytes.Clone(r.Obs.Topic), bytes.Clone(r.Obs.Payload), 0
		v.synced = append(v.synced, r)
	}
	return nil
}

func (v *volatile) crash() {
	v.Memory = tines.NewFixedStore(2, 100)
	for _, r := range v.synced {
		must.Get(v.Put(&r))
	}
}
