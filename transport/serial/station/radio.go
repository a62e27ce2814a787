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

// savings is the airtime that a station may save up and spend at once.
func (r *Radio) savings() wire.Tick { return 2 * (r.Airtime(r.MaxPacket) + r.Airtime(Overhead)) }

// MinDutyPPM returns the least duty cycle that leaves room for packets this long.
func (r *Radio) MinDutyPPM() int { return 2 * r.savingsPPM() }

func (r *Radio) savingsPPM() int { return int(r.savings()*1e6/hour) + 1 }

// budget keeps to a duty cycle. It earns a little more slowly than that, so the
// limit holds over an hour that starts by spending the savings.
type budget struct {
	ppm     wire.Tick // 0 for no limit
	savings wire.Tick
	fullAt  wire.Tick
}

func newBudget(r *Radio) budget {
	if r.DutyPPM == 0 {
		return budget{}
	}
	return budget{ppm: wire.Tick(max(r.DutyPPM-r.savingsPPM(), 1)), savings: r.savings()}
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
