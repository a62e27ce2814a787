package ble

import (
	"fmt"
	"slices"
	"testing"

	"github.com/tines/tines/transport"
	"github.com/tines/tines/transport/secure"
	"github.com/tines/tines/transport/transporttest"
	"github.com/tines/tines/wire"
)

// crowd is keyed robots with the ids 1, 2 and so on, which greet each peer that they meet.
type crowd struct {
	*room
	ends []*transporttest.End
	// met counts the greetings from one id to another.
	met map[[2]byte]int
}

func inCrowd(t *testing.T, capacity int, test func(*testing.T, *crowd)) {
	inRoom(t, func(t *testing.T, r *room) {
		r.capacity = capacity
		test(t, &crowd{room: r, met: map[[2]byte]int{}})
	})
}

func (c *crowd) join(config Config) *transporttest.End {
	id := byte(len(c.ends) + 1)
	e, _ := c.node(id, config, secure.Key{1})
	e.Step = func(wire.Tick) wire.Tick {
		for event, ok := e.Transport.Poll(); ok; event, ok = e.Transport.Poll() {
			if event.Kind == transport.Contact {
				_ = e.Transport.Send(event.Addr, e.Frame(0, 0))
			}
			if sender, ok := wire.Sender(event.Frame); ok {
				c.met[[2]byte{sender[0], id}]++
			} else {
				e.Events = append(e.Events, event)
			}
		}
		return wire.Never
	}
	c.ends = append(c.ends, e)
	return e
}

func (c *crowd) allHaveMet(times int) bool {
	for _, a := range c.ends {
		for _, b := range c.ends {
			from, to := a.Host.ID[0], b.Host.ID[0]
			if a != b && (c.apart == nil || !c.apart(from, to)) && c.met[[2]byte{from, to}] < times {
				return false
			}
		}
	}
	return true
}

func TestEveryPairGetsItsTurns(t *testing.T) {
	inARow := func(a, b byte) bool { return a != b+1 && b != a+1 }
	around := func(hub byte) func(a, b byte) bool {
		return func(a, b byte) bool { return a != hub && b != hub }
	}
	for name, setup := range map[string]struct {
		robots, capacity, connections int
		apart                         func(a, b byte) bool
	}{
		"three":                        {3, 1, 0, nil},
		"six":                          {6, 1, 0, nil},
		"in a row":                     {5, 1, 0, inARow},
		"around the smallest":          {5, 1, 0, around(1)},
		"around the middle":            {5, 1, 0, around(3)},
		"around the largest":           {5, 1, 0, around(5)},
		"with better adapters":         {6, 3, 3, around(2)},
		"with worse ones than it says": {5, 2, 8, around(1)},
	} {
		t.Run(name, func(t *testing.T) {
			inCrowd(t, setup.capacity, func(t *testing.T, c *crowd) {
				c.apart = setup.apart
				for range setup.robots {
					c.join(Config{Connections: setup.connections})
				}
				c.await("all to meet", func() bool { return c.allHaveMet(1) })
				t.Logf("all had met after %d s", c.Now()/1000)
				c.await("all to meet again", func() bool { return c.allHaveMet(2) })

				c.do(func() {
					if slices.ContainsFunc(c.dials, func(ids [2]byte) bool { return ids[0] >= ids[1] }) {
						t.Errorf("the larger id dialled: %v", c.dials)
					}
					if c.dialledInView > 0 {
						t.Errorf("%d dials were made by a robot that could be dialled", c.dialledInView)
					}
				})
				for _, e := range c.ends {
					if e.Problems() != nil {
						t.Errorf("%v: %v", e.Host.ID, e.Problems())
					}
				}
			})
		})
	}
}

func TestAnAdapterWithRoomKeepsEveryChannel(t *testing.T) {
	inCrowd(t, 5, func(t *testing.T, c *crowd) {
		c.apart = func(a, b byte) bool { return a != 1 && b != 1 }
		hub := c.join(Config{Connections: 4})
		for range 4 {
			c.join(Config{})
		}
		c.await("all to be connected", func() bool { return len(hub.Peers()) == 4 })
		hub.Events = nil
		c.For(lookAroundAfter / 2)
		if lost := hub.Count(transport.Lost); lost > 0 {
			t.Errorf("%d channels were closed", lost)
		}
	})
}

func TestASpareOpenLinkStaysUpInSilence(t *testing.T) {
	inRoom(t, func(t *testing.T, r *room) {
		a, _ := r.node(1, Config{})
		r.node(2, Config{})
		r.For(lookAroundAfter / 2)
		if len(a.Peers()) != 1 || a.Count(transport.Lost) > 0 {
			t.Errorf("events: %v", a.Events)
		}
	})
}

func TestTwoPairsThatCannotHearEachOtherStillMeet(t *testing.T) {
	inCrowd(t, 1, func(t *testing.T, c *crowd) {
		for range 2 {
			a, _ := c.join(Config{}), c.join(Config{})
			c.await("a pair", func() bool { return len(a.Peers()) == 1 })
		}
		c.await("the pairs to mix", func() bool {
			return c.met[[2]byte{1, 3}]+c.met[[2]byte{1, 4}]+c.met[[2]byte{2, 3}]+c.met[[2]byte{2, 4}] > 0
		})
	})
}

func TestAStrangerEndsFewTurns(t *testing.T) {
	for _, id := range []wire.NodeID{{0, 1}, {9}} {
		t.Run(fmt.Sprint(id[0]), func(t *testing.T) {
			inCrowd(t, 1, func(t *testing.T, c *crowd) {
				a, _ := c.join(Config{}), c.join(Config{})
				c.await("a pair", func() bool { return len(a.Peers()) == 1 })
				stranger := c.Add(id)
				c.equip(stranger, c.add(id), Config{Peer: &wire.NodeID{8}}, secure.Key{2})
				c.For(600_000)
				// Were it taken for a member, it would end some fifty.
				if lost := a.Count(transport.Lost); lost > 25 {
					t.Errorf("%d turns were ended", lost)
				}
			})
		})
	}
}

func TestWhenATurnEnds(t *testing.T) {
	for name, c := range map[string]struct {
		full, short wire.Tick // how long each kind of frame flows
		othersWait  bool
		want        wire.Tick
	}{
		"a backlog, then silence": {10_000, 0, true, 10_000 + idleAfter},
		"a backlog, then chatter": {10_000, wire.Never, true, 10_000 + chatterAfter},
		"an endless backlog":      {wire.Never, 0, true, longestTurn},
		"nobody waits":            {10_000, 0, false, lookAroundAfter},
		"a long backlog, alone":   {600_000, 0, false, 600_000 + idleAfter},
	} {
		used := newTurn(0)
		var now wire.Tick
		for ; now < used.endsAt(c.othersWait); now += 100 {
			if now <= max(c.full, c.short) {
				used.carried(now <= c.full, now)
			}
		}
		if now != c.want {
			t.Errorf("%s: ended at %d, want %d", name, now, c.want)
		}
	}
}
