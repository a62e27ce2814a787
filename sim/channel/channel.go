// Package channel models one radio channel that several modems share.
//
// A packet takes airtime. A modem misses it if, at any moment of that time, it
// transmits itself or is in range of another that does. No modem senses the
// carrier, and no packet survives a collision, so real radios do a little better.
package channel

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/tines/tines/wire"
)

// Config describes a channel.
type Config struct {
	// Rate is in bytes a second, and Overhead is added to each packet's length.
	Rate, Overhead int
	// Loss is the chance that a modem misses a packet that did not collide.
	Loss float64
	// InRange says whether two modems, numbered as attached, hear each other.
	// If nil, all do.
	InRange func(a, b int) bool
	Seed    uint64
}

// Channel runs on its owner's clock and goroutine.
type Channel struct {
	config Config
	now    func() wire.Tick
	rng    *rand.Rand
	modems []*Modem
	flying []*transmission
}

// transmission has its times in microseconds, since a fast radio's packets take
// less than a tick.
type transmission struct {
	from       int
	start, end int64
	packet     []byte
	overlaps   []int // the other modems that transmitted meanwhile
}

// New returns a channel with no modem on it.
func New(config Config, now func() wire.Tick) *Channel {
	return &Channel{config: config, now: now, rng: rand.New(rand.NewPCG(config.Seed, 0))}
}

// Modem is a station.Modem on a Channel.
type Modem struct {
	Stats
	channel *Channel
	number  int
	wake    func()
	freeAt  int64
	heard   [][]byte
}

// Stats counts what a modem has done.
type Stats struct {
	Packets int
	// Air is the bytes that it has transmitted, overhead included.
	Air int
	// Queued is the packets that it was given while still busy with another.
	Queued int
	// Collisions is the packets that it missed because they overlapped.
	Collisions int
}

// Attach adds a modem, which calls wake when it has heard a packet.
func (c *Channel) Attach(wake func()) *Modem {
	m := &Modem{channel: c, number: len(c.modems), wake: wake}
	c.modems = append(c.modems, m)
	return m
}

// Transmit sends a packet now, or after those that the modem is busy with.
func (m *Modem) Transmit(packet []byte) {
	c := m.channel
	now, air := int64(c.now())*1000, len(packet)+c.config.Overhead
	t := &transmission{from: m.number, start: max(now, m.freeAt), packet: slices.Clone(packet)}
	t.end = t.start + int64(air)*1e6/int64(c.config.Rate)
	m.freeAt, m.Packets, m.Air = t.end, m.Packets+1, m.Air+air
	if t.start > now {
		m.Queued++
	}
	for _, other := range c.flying {
		if other.start < t.end && t.start < other.end {
			other.overlaps, t.overlaps = append(other.overlaps, t.from), append(t.overlaps, other.from)
		}
	}
	c.flying = append(c.flying, t)
	slices.SortStableFunc(c.flying, func(a, b *transmission) int { return cmp.Compare(a.end, b.end) })
}

// FreeAt says when the modem's last packet is over.
func (m *Modem) FreeAt() wire.Tick { return tickAfter(m.freeAt) }

func tickAfter(microseconds int64) wire.Tick { return wire.Tick((microseconds + 999) / 1000) }

// Receive returns the oldest packet heard.
func (m *Modem) Receive() ([]byte, bool) {
	if len(m.heard) == 0 {
		return nil, false
	}
	packet := m.heard[0]
	m.heard = m.heard[1:]
	return packet, true
}

// Next says when Deliver is next due.
func (c *Channel) Next() wire.Tick {
	if len(c.flying) == 0 {
		return wire.Never
	}
	return tickAfter(c.flying[0].end)
}

// Deliver hands out the packets whose airtime is over.
func (c *Channel) Deliver() {
	for c.Next() <= c.now() {
		t := c.flying[0]
		c.flying = c.flying[1:]
		for _, m := range c.modems {
			jams := func(other int) bool { return other == m.number || c.inRange(other, m.number) }
			switch {
			case m.number == t.from || !c.inRange(t.from, m.number):
			case slices.ContainsFunc(t.overlaps, jams):
				m.Collisions++
			case c.rng.Float64() >= c.config.Loss:
				m.heard = append(m.heard, t.packet)
				m.wake()
			}
		}
	}
}

func (c *Channel) inRange(a, b int) bool { return c.config.InRange == nil || c.config.InRange(a, b) }
