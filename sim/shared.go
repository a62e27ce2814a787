package sim

import (
	"fmt"
	"math"
	"time"

	"github.com/tines/tines/sim/channel"
	"github.com/tines/tines/transport"
	link "github.com/tines/tines/transport/serial/station"
	"github.com/tines/tines/wire"
)

// sharedAir stands in for the medium when Radio.Shared is set. Each robot runs
// the serial link's own logic on one channel, and the medium says only who is in
// range.
type sharedAir struct {
	world   *World
	channel *channel.Channel
	modems  []*channel.Modem
}

func (r Radio) modem() link.Radio {
	return link.Radio{AirRate: r.Rate, AirOverhead: r.Overhead, MaxPacket: r.MTU, LatencyMS: 2, DutyPPM: int(math.Ceil(r.DutyCycle * 1e6))}
}

func (r Radio) checkShared() error {
	switch modem := r.modem(); {
	case r.Rate == 0 || r.MTU < link.MinPacket || r.Duplication > 0 || r.Reordering > 0:
		return fmt.Errorf("a shared channel needs a rate and an MTU from %d, and neither duplicates nor reorders", link.MinPacket)
	case !isChance(r.DutyCycle) || r.DutyCycle > 0 && modem.DutyPPM < modem.MinDutyPPM():
		return fmt.Errorf("on this radio, a duty cycle must be from %g to below 1", float64(modem.MinDutyPPM())/1e6)
	}
	return nil
}

func newSharedAir(w *World) *sharedAir {
	radio := w.config.Radio
	s := &sharedAir{world: w}
	s.channel = channel.New(channel.Config{
		Rate: radio.Rate, Overhead: radio.Overhead, Loss: radio.Loss, Seed: w.config.Seed,
		InRange: func(a, b int) bool { return w.medium.links[route{a, b}] != 0 },
	}, func() wire.Tick { return wire.Tick(w.Now() / time.Millisecond) })
	for robot := range w.config.Robots {
		s.modems = append(s.modems, s.channel.Attach(func() { w.At(w.Now(), w.robots[robot].talk) }))
	}
	return s
}

// linkFor returns the link of a robot that is booting.
func (s *sharedAir) linkFor(h *host) transport.Link {
	w, radio := s.world, s.world.config.Radio
	return link.New(
		h.linkHost(),
		sharedModem{s.modems[h.index], s},
		link.Config{
			Radio: radio.modem(), MaxNeighbours: 2 * w.config.Robots, Seed: w.medium.rng.Uint64(),
		})
}

// sharedModem has the world's clock deliver what it transmits.
type sharedModem struct {
	*channel.Modem
	air *sharedAir
}

func (m sharedModem) Transmit(packet []byte) {
	m.Modem.Transmit(packet)
	m.air.world.At(time.Duration(m.FreeAt())*time.Millisecond, m.air.channel.Deliver)
}

// count puts in t all that was on the air. What neither the nodes nor their keyed links sent is overhead.
func (s *sharedAir) count(t *Traffic) {
	for _, m := range s.modems {
		t.Frames, t.Air = t.Frames+uint64(m.Packets), t.Air+uint64(m.Air)
	}
	t.OverheadBytes = t.Air - min(t.Air, t.FindBytes+t.FactBytes+t.MailBytes+t.OtherBytes+t.HandshakeBytes+t.EncryptionBytes)
}
