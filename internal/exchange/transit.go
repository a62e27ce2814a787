package exchange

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

// transit measures how long the peer's packets have waited in queues, of whatever kind,
// so that their ages can allow for it. Packets that hold ages are stamped with the sender's
// clock. The promptest of them is the baseline, and a round trip shows how prompt that was.
type transit struct {
	// offset is this node's clock less the peer's, as of the promptest packet, which
	// itself took at most slop. Both count only if known.
	known        bool
	offset, slop int64
	// at is the time up to which offset has followed any drift.
	at Tick
	// distrusted says that a stamp clashed at that time, so it may be this node's that is stale.
	distrusted bool
	// A ping is an empty packet, whose ack is stamped. pinged says that one has gone
	// since the baseline was set aside, and retried that a later round trip has ended.
	pingDue, pinged, retried bool
	pingedAt                 Tick
	// stampDue says that the peer is owed a stamp, and echoed that it has had one with an ack.
	stampDue, echoed bool
}

// lag returns how much longer than the baseline a packet has taken.
func (t *transit) lag(now Tick, stamp packet.Stamp) int64 {
	lag := (int64(now) - int64(stamp)*packet.StampUnit - t.offset) & (packet.StampWrap - 1)
	if lag >= packet.StampWrap/2 {
		lag -= packet.StampWrap
	}
	return lag
}

func (t *transit) stale(now Tick) bool { return now > t.at+packet.StampWrap/2 }

func (t *transit) forget() { t.known, t.pinged, t.retried = false, false, false }

func (t *transit) distrust(now Tick) {
	t.forget()
	t.distrusted, t.at = true, now
}

// hear takes a packet's stamp. If it acks a packet, sentAt is when that went, or else Never.
func (t *transit) hear(now Tick, stamp packet.Stamp, sentAt Tick) {
	roundTrip := int64(maxSlop + packet.StampWrap)
	if sentAt <= now {
		roundTrip = int64(now - sentAt)
		t.retried = t.retried || t.pinged && sentAt >= t.pingedAt
	}
	if t.known && t.stale(now) {
		t.forget()
	}
	if t.distrusted && now == t.at {
		return
	}
	if !t.known {
		t.distrusted = false
		t.known = roundTrip <= maxSlop
		t.offset, t.slop, t.at = int64(now)-int64(stamp)*packet.StampUnit, roundTrip, now
		return
	}
	drift := int64(max(now, t.at)-t.at) / driftEvery
	t.at += Tick(drift * driftEvery)
	t.offset += min(max(t.lag(now, stamp), -drift), drift)
	lag := t.lag(now, stamp)
	// A packet from the future, or from before what it acks: one side's time was stale.
	if lag < -t.slop-clash || lag > roundTrip+clash {
		t.distrust(now)
		return
	}
	t.slop = max(min(t.slop, roundTrip-lag)+min(lag, 0), 0)
	t.offset += min(lag, 0)
}

// delay is what to add to the ages in a packet.
type delay struct {
	ms    uint64
	doubt packet.Doubt
}

// ready reports whether ages can be taken, and if not has a round trip made. One that was
// longer than usual is worth making again.
func (t *transit) ready(now, usual Tick) bool {
	if t.known && t.stale(now) {
		t.forget()
	}
	ready := t.known && (t.slop <= int64(usual) || t.retried)
	t.pingDue = t.pingDue || !ready
	return ready
}

// measure returns how long something has been on its way, if ready.
func (t *transit) measure(now Tick, stamp packet.Stamp, usual Tick) (d delay, ok bool) {
	lag := t.lag(now, stamp)
	if t.known && lag < -t.slop-clash {
		t.distrust(now)
	}
	if !t.ready(now, usual) {
		return d, false
	}
	d.ms = uint64(max(lag-packet.StampUnit, 0))
	if t.slop > min(int64(usual), maxAirTime) {
		d.doubt = packet.DoubtOf(t.slop)
	}
	t.pingDue = t.pingDue || t.slop > int64(usual) && now > t.pingedAt+Tick(4*t.slop)
	return d, true
}

func (t *transit) sentPing(now Tick) {
	t.pingDue = false
	if !t.pinged || t.retried {
		t.pinged, t.pingedAt = true, now
	}
}

// apply adds the delay to an age, and returns its doubt.
func (d delay) apply(ageMS *uint64, doubt packet.Doubt) packet.Doubt {
	*ageMS = max(*ageMS+d.ms, *ageMS)
	return doubt.Plus(d.doubt)
}

// usualRoundTrip is the longest that the link's own pace explains.
func (p *peer) usualRoundTrip() Tick {
	if p.flight.frameTime == 0 {
		return maxAirTime
	}
	return 1000 + 16*p.flight.frameTime
}
