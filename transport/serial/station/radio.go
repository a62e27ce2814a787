package station

import "github.com/tines/tines/wire"

// Radio describes a modem and its channel. Stations on one channel should agree
// on all of it but the duty cycle.
type Radio struct {
	// AirRate is in bytes a second.
	AirRate int
	// AirOverhead is the preamble and header of each packet, as so many bytes.
	AirOverhead int
	// MaxPacket is the longest packet that the modem takes, from MinPacket up.
	MaxPacket int
	// LineRate is the bytes a second between host and modem, or 0 if that is instant.
	LineRate int
	// LatencyMS is whatever else delays a packet from host to host.
	LatencyMS int
	// DutyPPM is the millionths of any hour that the station may transmit for, or 0
	// for no limit.
	DutyPPM int
	// FullDuplex says that there is one peer and no collision, as on a cable.
	FullDuplex bool
}

// MinPacket is the least MaxPacket at which every fact can cross a keyed link.
const MinPacket = 100

const hour = 3_600_000

func duration(bytes, rate int) wire.Tick {
	if rate == 0 {
		return 0
	}
	return wire.Tick((bytes*1000 + rate - 1) / rate)
}

// Airtime returns how long a packet of n bytes occupies the channel.
func (r *Radio) Airtime(n int) wire.Tick { return duration(n+r.AirOverhead, r.AirRate) }

// lineTime allows for the framing and a few escapes.
func (r *Radio) lineTime(n int) wire.Tick { return duration(n+3+n/64, r.LineRate) }

// sendTime is how long the modem is taken up by a packet.
func (r *Radio) sendTime(n int) wire.Tick {
	if r.FullDuplex {
		return max(r.lineTime(n), r.Airtime(n))
	}
	return r.lineTime(n) + r.Airtime(n)
}

// transit is the longest that a packet takes to reach the other hosts.
func (r *Radio) transit(n int) wire.Tick {
	return r.sendTime(n) + r.lineTime(n) + wire.Tick(r.LatencyMS) + 1
}

// leastSavings is the airtime of a short exchange.
func (r *Radio) leastSavings() wire.Tick { return 2 * (r.Airtime(r.MaxPacket) + r.Airtime(Overhead)) }

// MinDutyPPM returns the least duty cycle that leaves room for packets this long.
func (r *Radio) MinDutyPPM() int { return 2 * ppmOfHour(r.leastSavings()) }

func ppmOfHour(airtime wire.Tick) int { return int(airtime*1e6/hour) + 1 }

// budget keeps to a duty cycle. A station that has been alone may save a tenth of
// an hour's airtime, to spend at full rate on a short contact. It earns that much
// more slowly, so the limit holds over an hour that starts with the savings.
type budget struct {
	ppm     wire.Tick // 0 for no limit
	savings wire.Tick
	fullAt  wire.Tick
}

// newBudget starts nearly empty, so that restarts do not add up to a breach.
func newBudget(r *Radio, now wire.Tick) budget {
	if r.DutyPPM == 0 {
		return budget{}
	}
	savings := max(r.leastSavings(), wire.Tick(r.DutyPPM)*hour/1e6/10)
	b := budget{ppm: wire.Tick(max(r.DutyPPM-ppmOfHour(savings), 1)), savings: savings}
	b.spend(now, savings-r.leastSavings())
	return b
}

func (b *budget) timeToEarn(airtime wire.Tick) wire.Tick {
	if b.ppm == 0 {
		return 0
	}
	return (airtime*1e6 + b.ppm - 1) / b.ppm
}

// affordsAt says from when so much airtime may be spent.
func (b *budget) affordsAt(airtime wire.Tick) wire.Tick {
	spare := b.timeToEarn(b.savings - min(airtime, b.savings))
	return b.fullAt - min(spare, b.fullAt)
}

func (b *budget) spend(now, airtime wire.Tick) { b.fullAt = max(b.fullAt, now) + b.timeToEarn(airtime) }
