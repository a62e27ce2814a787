package tines_test

import (
	"cmp"
	"testing"
	"time"

	"github.com/tines/tines"
	"github.com/tines/tines/internal/must"
)

const (
	megabit = 125_000
	ms      = time.Millisecond
)

// These paths run on a virtual clock. transport/links has the same between real services.
func TestABacklogIsPacedToThePath(t *testing.T) {
	for name, c := range map[string]struct {
		route
		senders             int
		leastUsed, mostLost float64
	}{
		"a short queue":              {route{rate: megabit, queue: 20_000}, 1, 0.85, 0.05},
		"a short queue, far away":    {route{rate: megabit, queue: 20_000, delay: 100 * ms}, 1, 0.85, 0.05},
		"a short queue, shared by 6": {route{rate: megabit, queue: 20_000, delay: 5 * ms}, 6, 0.8, 0.1},
		"a long, fast path":          {route{rate: 20 * megabit, queue: 500_000, delay: 100 * ms}, 1, 0.8, 0.05},
		"random loss":                {route{rate: 5 * megabit, queue: 100_000, delay: 2 * ms, loss: 0.1}, 1, 0.6, 0.05},
		"random loss, far away":      {route{rate: megabit, queue: 100_000, delay: 100 * ms, loss: 0.1}, 1, 0.6, 0.05},
	} {
		t.Run(name, func(t *testing.T) {
			c.burst = 3000
			if used, lost := newNetwork(t, c.route, c.senders).use(10*c.rate/c.senders, 200); used < c.leastUsed || lost > c.mostLost {
				t.Errorf("payloads took %.0f%% of the link, and its queue dropped %.1f%% of the packets", 100*used, 100*lost)
			}
		})
	}
}

func TestPacingFollowsAPathThatChanges(t *testing.T) {
	n := newNetwork(t, route{rate: megabit, burst: 3000, queue: 50_000, delay: 20 * ms}, 1)
	n.backlog(40*megabit, 200)
	for _, rate := range []int{4 * megabit, megabit / 2, 0, megabit} {
		n.rate, n.loss = cmp.Or(rate, n.rate), 0
		if rate == 0 {
			n.loss = 1
		}
		n.wait(4 * time.Second)
		before := n.robots[0].Len()
		n.wait(time.Second)
		if got := 200 * (n.robots[0].Len() - before); got < rate*3/4 {
			t.Errorf("%d bytes a second of %d", got, rate)
		}
	}
}

func TestAnAlarmIsNotHeldUpByADeepQueue(t *testing.T) {
	for _, roundTrip := range []time.Duration{0, 200 * ms, 600 * ms} {
		n := newNetwork(t, route{rate: megabit, burst: 3000, queue: 4 << 20, delay: roundTrip / 2}, 1)
		if took := n.slowestAlarm(15 * megabit); took > roundTrip+200*ms {
			t.Errorf("an alarm took %v, on a round trip of %v", took, roundTrip)
		}
	}
}

func TestAnyPathMTUIsFound(t *testing.T) {
	for _, mtu := range []int{576, 1000, 1280, 1420} {
		for _, payload := range []int{64, 1024} {
			for _, narrowsAt := range []int{0, 100_000} {
				n := newNetwork(t, route{rate: 10 * megabit, burst: 3000, queue: 100_000, delay: 25 * ms}, 1)
				facts := n.backlog(400_000, payload)
				n.untilHeld(narrowsAt / payload)
				n.mtu = mtu
				if took := n.untilHeld(facts); took > 10*time.Second {
					t.Errorf("%v for payloads of %d at an MTU of %d", took, payload, mtu)
				}
			}
		}
	}
}

func TestALargeOrderCrossesANarrowLossyPath(t *testing.T) {
	n := newNetwork(t, route{rate: megabit, burst: 3000, queue: 20_000, delay: 10 * ms, mtu: 576, loss: 0.1}, 1)
	base, sender := n.robots[0], n.robots[1]
	order := must.Get(sender.ObserveTo(0, base.ID(), time.Hour, []byte("task"), make([]byte, tines.MaxPayload)))
	n.backlog(0, 1)
	if took := n.until(func() bool { return sender.state(order) == tines.MailDelivered }); took > 10*time.Second {
		t.Errorf("it took %v", took)
	}
	n.untilHeld(base.Len() + n.backlog(50_000, 1024))
}

func TestAPeerThatStopsAnsweringIsShown(t *testing.T) {
	n := newNetwork(t, route{rate: megabit, burst: 3000, queue: 20_000}, 1)
	sender := n.robots[1]
	since := func() tines.Tick { return sender.AppendPeers(nil)[0].UnansweredSince }
	n.untilHeld(n.backlog(1000, 100))
	n.wait(time.Second)
	equal(t, since(), tines.Never)
	n.loss = 1
	cutAt, id := sender.now, sender.observe("door", "open")
	n.wait(time.Minute)
	equal(t, since()-cutAt < 1000, true)
	n.loss = 0
	equal(t, n.until(func() bool { return n.robots[0].Has(id) }) < 5*time.Second, true)
	equal(t, since(), tines.Never)
}
