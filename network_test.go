package tines_test

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/tines/tines"
)

// route is one direction of an IP path: a token bucket with a queue before it, as `tc tbf`
// makes, and then a delay.
type route struct {
	// rate is in bytes a second. burst, queue and mtu count IP packets' bytes.
	rate, burst, queue, mtu int
	delay                   time.Duration
	loss                    float64
}

// ipOverhead is what IP, UDP and encryption add to a frame.
const ipOverhead = 28 + 4

type datagram struct {
	at       time.Duration
	from, to byte
	frame    []byte
}

// network joins robots through one bottleneck towards the first of them, on a virtual clock.
type network struct {
	route
	t      testing.TB
	robots []*robot
	rng    *rand.Rand
	now    time.Duration
	// emptyAt is when the queue would be empty, were there no tokens saved up.
	emptyAt time.Duration
	flying  []datagram
	// sent and dropped count the packets that came to the bottleneck.
	sent, dropped int
}

func newNetwork(t testing.TB, r route, senders int) *network {
	n := &network{route: r, t: t, rng: rand.New(rand.NewPCG(1, 2)), emptyAt: -time.Hour}
	for id := range byte(senders + 1) {
		robot := newRobot(t, id+1, tines.Config{Priorities: []tines.Priority{{Prefix: []byte("alarm"), Level: 1}}})
		robot.link.mtu = 1396
		n.robots = append(n.robots, robot)
	}
	return n
}

// backlog has each sender write about so many bytes, and meet the first robot.
func (n *network) backlog(bytes, payload int) (facts int) {
	for _, r := range n.robots[1:] {
		for range bytes / payload {
			r.observeNoise("pose", payload)
			facts++
		}
		join(n.robots[0], r)
	}
	return facts
}

func (n *network) timeFor(bytes int) time.Duration {
	return time.Duration(bytes) * time.Second / time.Duration(n.rate)
}

func (n *network) send(d datagram) {
	size := len(d.frame) + ipOverhead
	d.at = n.now
	if d.to == 1 {
		n.sent++
		passes := max(n.emptyAt, n.now-n.timeFor(n.burst)) + n.timeFor(size)
		if passes-n.now > n.timeFor(n.queue) {
			n.dropped++
			return
		}
		n.emptyAt, d.at = passes, max(passes, n.now)
	}
	if size <= cmp.Or(n.mtu, 1500) && n.rng.Float64() >= n.loss {
		d.at += n.delay
		i, _ := slices.BinarySearchFunc(n.flying, d.at+1, func(other datagram, at time.Duration) int { return cmp.Compare(other.at, at) })
		n.flying = slices.Insert(n.flying, i, d)
	}
}

// until runs the network until done, and returns how long that took.
func (n *network) until(done func() bool) time.Duration {
	n.t.Helper()
	start := n.now
	for ; !done(); n.now += time.Millisecond / 4 {
		if n.now > start+5*time.Minute {
			n.t.Fatalf("stuck, with %d facts across", n.robots[0].Len())
		}
		for ; len(n.flying) > 0 && n.flying[0].at <= n.now; n.flying = n.flying[1:] {
			n.robots[n.flying[0].to-1].event(tines.LinkFrame, n.flying[0].from, n.flying[0].frame)
		}
		for _, r := range n.robots {
			r.now = tines.Tick(n.now.Milliseconds())
			for _, e := range r.talk() {
				n.send(datagram{from: r.ID()[0], to: byte(e.Addr), frame: e.Frame})
			}
		}
	}
	return n.now - start
}

func (n *network) wait(d time.Duration) {
	end := n.now + d
	n.until(func() bool { return n.now >= end })
}

func (n *network) untilHeld(facts int) time.Duration {
	n.t.Helper()
	return n.until(func() bool { return n.robots[0].Len() >= facts })
}

// use sends a backlog. It returns the share of the link that carried payloads, from the
// first fact on, and the share of packets that the queue dropped.
func (n *network) use(bytes, payload int) (used, dropped float64) {
	facts := n.backlog(bytes, payload)
	n.untilHeld(1)
	took := n.untilHeld(facts)
	return n.timeFor(facts*payload).Seconds() / took.Seconds(), float64(n.dropped) / float64(n.sent)
}

// slowestAlarm writes alarms all through a backlog, and returns the longest that one took.
func (n *network) slowestAlarm(bytes int) (slowest time.Duration) {
	facts, writer := n.backlog(bytes, 200), n.robots[1]
	n.untilHeld(1)
	for n.robots[0].Len() < facts {
		id := writer.observe("alarm", "gas")
		slowest = max(slowest, n.until(func() bool { return n.robots[0].Has(id) }))
		n.wait(37 * time.Millisecond)
	}
	return slowest
}
