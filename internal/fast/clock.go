package fast

import "github.com/tines/tines/internal/packet"

const (
	// Two clocks are taken to drift apart by at most one part in driftEvery.
	driftEvery = 5000
	// clash is how far a stamp may contradict the baseline, in ms, before that is given up.
	clash = 1000
	// maxSlop is the longest round trip that can set a baseline, in ms.
	maxSlop = packet.StampWrap / 4
	// maxAirTime is the longest that passes for time on the air, and leaves ages certain.
	maxAirTime = 10_000
)

type baselineState uint8

const (
	noBaseline baselineState = iota
	// distrusted follows a stamp that clashed. It may be this node's time that is stale,
	// so nothing counts until that has moved.
	distrusted
	hasBaseline
)

// A ping is an empty packet, whose ack is stamped.
type pingState uint8

const (
	notPinged pingState = iota // since the baseline was set aside
	pinged
	ponged // a round trip that began with the ping, or later, has ended
)

// clockOffset measures how long the peer's packets have waited in queues, of whatever kind,
// so that their ages can allow for it. Packets that hold ages are stamped with the sender's
// clock. The promptest of them is the baseline, and a round trip shows how prompt that was.
type clockOffset struct {
	// offset is this node's clock less the peer's, as of the promptest packet, which
	// itself took at most slop.
	offset, slop int64
	// at is the time up to which offset has followed any drift, or that of the clash.
	at       Tick
	pingedAt Tick
	state    baselineState
	ping     pingState
	pingDue  bool
	// stampDue says that the peer is owed a stamp, and echoed that it has had one with an ack.
	stampDue, echoed bool
}

// lag returns how much longer than the baseline a packet has taken.
func (c *clockOffset) lag(now Tick, stamp packet.Stamp) int64 {
	lag := (int64(now) - int64(stamp)*packet.StampUnit - c.offset) & (packet.StampWrap - 1)
	if lag >= packet.StampWrap/2 {
		lag -= packet.StampWrap
	}
	return lag
}

func (c *clockOffset) forget() {
	c.ping = notPinged
	if c.state == hasBaseline {
		c.state = noBaseline
	}
}

func (c *clockOffset) forgetIfStale(now Tick) {
	if c.state == hasBaseline && now > c.at+packet.StampWrap/2 {
		c.forget()
	}
}

func (c *clockOffset) distrust(now Tick) { c.state, c.ping, c.at = distrusted, notPinged, now }

// hear takes a packet's stamp. If it acks a packet, sentAt is when that went, or else Never.
func (c *clockOffset) hear(now Tick, stamp packet.Stamp, sentAt Tick) {
	roundTrip := int64(maxSlop + packet.StampWrap)
	if sentAt <= now {
		roundTrip = int64(now - sentAt)
		if c.ping == pinged && sentAt >= c.pingedAt {
			c.ping = ponged
		}
	}
	c.forgetIfStale(now)
	switch {
	case c.state == hasBaseline:
		c.refine(now, stamp, roundTrip)
	case c.state == distrusted && now == c.at:
	case roundTrip > maxSlop:
		c.state = noBaseline
	default:
		c.state, c.offset, c.slop, c.at = hasBaseline, int64(now)-int64(stamp)*packet.StampUnit, roundTrip, now
	}
}

func (c *clockOffset) refine(now Tick, stamp packet.Stamp, roundTrip int64) {
	drift := int64(max(now, c.at)-c.at) / driftEvery
	c.at += Tick(drift * driftEvery)
	c.offset += min(max(c.lag(now, stamp), -drift), drift)
	lag := c.lag(now, stamp)
	// A packet from the future, or from before what it acks: one side's time was stale.
	if lag < -c.slop-clash || lag > roundTrip+clash {
		c.distrust(now)
		return
	}
	c.slop = max(min(c.slop, roundTrip-lag)+min(lag, 0), 0)
	c.offset += min(lag, 0)
}

// prepare has a round trip made before the first age needs one.
func (c *clockOffset) prepare() {
	c.pingDue = c.pingDue || c.state != hasBaseline && c.ping == notPinged
}

// ready reports whether ages can be taken, and if not has a round trip made. One that was
// longer than usual is worth making again.
func (c *clockOffset) ready(now, usual Tick) bool {
	c.forgetIfStale(now)
	ready := c.state == hasBaseline && (c.slop <= int64(usual) || c.ping == ponged)
	c.pingDue = c.pingDue || !ready
	return ready
}

// measure returns how long something has been on its way, if ready.
func (c *clockOffset) measure(now Tick, stamp packet.Stamp, usual Tick) (d delay, ok bool) {
	lag := c.lag(now, stamp)
	if c.state == hasBaseline && lag < -c.slop-clash {
		c.distrust(now)
	}
	if !c.ready(now, usual) {
		return d, false
	}
	d.ms = uint64(max(lag-packet.StampUnit, 0))
	if c.slop > min(int64(usual), maxAirTime) {
		d.doubt = packet.DoubtOf(c.slop)
	}
	c.pingDue = c.pingDue || c.slop > int64(usual) && now > c.pingedAt+Tick(4*c.slop)
	return d, true
}

func (c *clockOffset) onPingSent(now Tick) {
	c.pingDue = false
	if c.ping != pinged {
		c.ping, c.pingedAt = max(c.ping, pinged), now
	}
}

// delay is what to add to the ages in a packet.
type delay struct {
	ms    uint64
	doubt packet.Doubt
}

// apply adds the delay to an age, and returns its doubt.
func (d delay) apply(ageMS *uint64, doubt packet.Doubt) packet.Doubt {
	*ageMS = max(*ageMS+d.ms, *ageMS)
	return doubt.Plus(d.doubt)
}
