// Package bbr paces a sender to its path, by the BBR congestion control of Cardwell and others
// (draft-ietf-ccwg-bbr). It measures the path's bandwidth and its least round trip, and keeps
// about their product in flight. So queues stay short, and random loss does not slow it.
//
// It has the four states and the gain cycle of BBR's first version. As in later ones, heavy
// loss cuts the estimates, and the window allows for acks that come in bunches. Loss counts
// as heavy from a quarter, not from 2%, since radios lose that much with no queue in sight.
package bbr

import "github.com/tines/tines/wire"

type state uint8

const (
	startup        state = iota // the rate doubles in each round, until the bandwidth stops growing
	drain                       // of the queue that startup made
	probeBandwidth              // the steady state: a little faster, a little slower, then six rounds as is
	probeRTT                    // with less in flight, to see the round trip with no queue
)

// Gains, in percent of the bandwidth.
const (
	startupGain, drainGain = 277, 35
	upGain, downGain       = 125, 75
)

const (
	// The window is at least minWindow packets. It starts at that, and at what firstRate, in
	// bytes a second, sends in a round trip: a long path starts sooner, and a short one needs no help.
	minWindow = 4
	firstRate = 80_000
	// A least round trip is believed for rttLifetime, and then probed for probeRTTFor, in ms.
	rttLifetime, probeRTTFor = 10_000, 200
	// maxBurst is how much sending time may be saved up, in ms, to make up for late timers.
	maxBurst    = 5
	cyclePhases = 8
	noCeiling   = 1 << 30
)

// Controller is the congestion control of one path.
type Controller struct {
	meter meter
	state state
	mtu   int64
	// window is the bytes that may be in flight.
	window, inFlight int64
	// ceiling keeps the window below what has overflowed a queue.
	ceiling int64

	rtt minRTTFilter
	// The bandwidth has not passed fullRate by a quarter for flatRounds.
	fullRate   int64
	flatRounds uint8
	// phase is the place in the gain cycle. It, or probeRTT, began at since.
	phase uint8
	since wire.Tick

	// rate is in bytes a second, and credit in thousandths of a byte, as of creditAt.
	rate, credit int64
	creditAt     wire.Tick
}

// Reset starts on a new path.
func (c *Controller) Reset(mtu int) {
	*c = Controller{mtu: int64(mtu), window: minWindow * int64(mtu), ceiling: noCeiling}
}

// Restart forgets the bandwidth, after losses that said nothing of it.
func (c *Controller) Restart() {
	inFlight, delivered := c.inFlight, c.meter.delivered
	c.Reset(int(c.mtu))
	c.inFlight, c.meter.delivered, c.meter.lastDelivered = inFlight, delivered, delivered
}

// Window returns how many full packets may be in flight.
func (c *Controller) Window() int { return int(c.window / c.mtu) }

// SendAt returns when the next packet may go, or Never if that takes an ack.
func (c *Controller) SendAt() wire.Tick {
	switch {
	case c.inFlight >= c.window:
		return wire.Never
	case c.credit >= 0:
		return 0
	}
	return c.creditAt + wire.Tick((c.rate-1-c.credit)/c.rate)
}

// OnSent notes a packet, and returns what to give OnAck if it is the last that an ack covers.
// more says that the sender has another ready.
func (c *Controller) OnSent(now wire.Tick, size int, more bool) Snapshot {
	if c.rate > 0 {
		c.earn(now)
		c.credit -= 1000 * int64(size)
	}
	idle := c.inFlight == 0
	c.inFlight += int64(size)
	return c.meter.onSent(now, idle, more, c.inFlight)
}

func (c *Controller) earn(now wire.Tick) {
	c.credit = min(c.credit+c.rate*int64(min(now-min(c.creditAt, now), rttLifetime)), c.rate*maxBurst)
	c.creditAt = now
}

// OnArrived notes a packet that an ack covers.
func (c *Controller) OnArrived(size int) {
	c.inFlight -= int64(size)
	c.meter.onArrived(size)
}

// OnLost notes a packet that was lost.
func (c *Controller) OnLost(size int) {
	c.inFlight -= int64(size)
	c.meter.lost++
}

// OnAck follows the calls of OnArrived and OnLost for one ack.
func (c *Controller) OnAck(now wire.Tick, last *Snapshot) {
	rtt := now - min(last.sentAt, now)
	first := c.rtt.samples == 0
	rttExpired := c.rtt.sample(now, rtt)
	before := c.meter.bandwidth()
	arrived, ended := c.meter.onAck(now, last, c.rtt.least)
	if ended != noRound {
		c.endRound(now, ended, before)
	}
	c.move(now, rttExpired)

	c.earn(now)
	if first {
		c.window += firstRate * int64(min(rtt, 1000)) / 1000
		c.rate = startupGain * 10 * c.window / int64(max(rtt, 1))
	}
	c.setWindow(arrived, rtt)
	c.setRate()
	// A round trip too short for the clock has met no queue, and cannot be paced by that clock.
	if rtt == 0 {
		c.credit = max(c.credit, 0)
	}
}

// endRound follows a round, before which the bandwidth was taken to be as given.
func (c *Controller) endRound(now wire.Tick, kind roundKind, before int64) {
	switch kind {
	case clearRound:
		c.ceiling = min(c.ceiling+max(c.ceiling/8, c.mtu/2), noCeiling)
	case queuedRound:
		c.ceiling = min(c.ceiling+c.mtu/4, noCeiling)
	default:
		c.ceiling = max(c.window*3/4, 2*c.mtu)
	}
	bandwidth := c.meter.bandwidth()
	switch {
	case kind == lossyRound && bandwidth < before/2:
		// The estimate was far out, or the path was cut for a while.
		c.state, c.flatRounds, c.window, c.rate = startup, 0, minWindow*c.mtu, 0
	case kind == lossyRound:
		c.flatRounds = 3
	case c.pipeFull():
		// While there is more bandwidth to be had, look for it again at once.
		if c.state == probeBandwidth && c.phase > 0 && bandwidth >= c.fullRate*9/8 {
			c.phase, c.since = 0, now
		}
	case bandwidth >= c.fullRate*5/4:
		c.flatRounds = 0
	default:
		c.flatRounds++
		return
	}
	c.fullRate = bandwidth
}

func (c *Controller) pipeFull() bool { return c.flatRounds >= 3 }

// product returns the bytes that the path holds in so many ms.
func (c *Controller) product(ms wire.Tick) int64 { return c.meter.bandwidth() * int64(ms) / 1000 }

func (c *Controller) move(now wire.Tick, rttExpired bool) {
	drained := c.inFlight <= max(c.product(c.rtt.least), 2*c.mtu)
	switch {
	case c.state == probeRTT:
		if now >= c.since+probeRTTFor+2*c.rtt.least {
			c.state, c.since, c.rtt.leastAt = startup, now, now
			if c.pipeFull() {
				c.state = probeBandwidth
			}
		}
	// A sender with little to send sees the bare round trip anyway.
	case rttExpired && !c.meter.limited():
		c.state, c.since = probeRTT, now
	case c.state == startup && c.pipeFull():
		c.state = drain
	case c.state == drain && drained:
		c.state, c.phase, c.since = probeBandwidth, 2, now
	case c.state == probeBandwidth && c.phase == 1 && !drained && now <= c.since+3*c.rtt.least:
	case c.state == probeBandwidth && (now > c.since+c.rtt.least || c.phase == 1):
		c.phase, c.since = (c.phase+1)%cyclePhases, now
	}
}

func (c *Controller) setWindow(arrived int64, rtt wire.Tick) {
	// Beyond what the path holds there is room for a queue. On a long path that is kept
	// short enough for an urgent packet to arrive within a round trip and a little.
	target := c.product(c.rtt.least + min(c.rtt.least, c.rtt.least/2+100))
	target = max(target, c.product(c.rtt.least)+2*c.meter.bunch(), minWindow*c.mtu)
	switch {
	case c.state == probeRTT:
		c.window = min(c.window, max(c.product(c.rtt.least/2), 2*c.mtu))
	case c.pipeFull():
		c.window = min(c.window+arrived, target)
	case rtt <= c.rtt.least+standingQueue:
		// The bandwidth lags a round behind, which would keep the window from doubling.
		c.window = max(c.window, min(c.window+arrived, target*5/4))
	default:
		c.window = max(c.window, min(c.window+arrived, target))
	}
	c.window = min(c.window, c.ceiling)
}

func (c *Controller) setRate() {
	gain := int64(100)
	switch {
	case c.state == startup:
		gain = startupGain
	case c.state == drain:
		gain = drainGain
	case c.state == probeBandwidth && c.phase == 0:
		gain = upGain
	case c.state == probeBandwidth && c.phase == 1:
		gain = downGain
	}
	// A packet a second at the least, so that the estimate can always recover.
	rate := max(c.meter.bandwidth()*gain/100, c.mtu)
	if c.pipeFull() || rate > c.rate {
		c.rate = rate
	}
}
