package fleettest

import (
	"math/rand/v2"
	"time"

	"github.com/tines/tines/internal/memnet"
	"github.com/tines/tines/internal/must"
	"github.com/tines/tines/sim/channel"
	"github.com/tines/tines/transport"
	"github.com/tines/tines/transport/mux"
	"github.com/tines/tines/transport/secure"
	"github.com/tines/tines/transport/serial/station"
	"github.com/tines/tines/wire"
)

var (
	fleetKeys = []secure.Key{{1}}
	radio     = station.Radio{AirRate: 2700, AirOverhead: 16, MaxPacket: 222, LatencyMS: 2}
)

// air is a network like Wi-Fi, and a radio channel.
type air struct {
	// links is "wifi", "serial" or "both", keyed and under mux as in the service, or
	// "station", which is the serial link bare, as in firmware.
	links   string
	net     *memnet.Net
	channel *channel.Channel
	inRange map[[2]int]bool
}

func tickOf(d time.Duration) wire.Tick { return wire.Tick(d / time.Millisecond) }

func timeOf(t wire.Tick) time.Duration {
	if t >= tickOf(never) {
		return never
	}
	return time.Duration(t) * time.Millisecond
}

func (f *fleet) openAir(links string, loss float64) {
	now, rng := func() wire.Tick { return tickOf(f.now) }, f.random(0)
	f.air = air{links: links, inRange: map[[2]int]bool{}}
	f.net = &memnet.Net{Now: now, MTU: 1400, Rate: 1 << 20, Delay: 2, Tamper: func(p memnet.Packet) []memnet.Packet {
		f.net.Sent = nil
		if !f.inRange[[2]int{int(p.From), int(p.To)}] || rng.Float64() < loss {
			return nil
		}
		p.At += tickOf(f.machines[p.To].delay())
		return []memnet.Packet{p}
	}}
	f.channel = channel.New(channel.Config{
		Rate: radio.AirRate, Overhead: radio.AirOverhead, Loss: loss / 2, Seed: f.seed,
		InRange: func(a, b int) bool { return f.inRange[[2]int{a, b}] },
	}, now)
}

func (a *air) hasWiFi() bool { return a.links == "wifi" || a.links == "both" }

func (a *air) deliver() {
	a.net.Deliver()
	a.channel.Deliver()
}

func (a *air) nextDelivery() time.Duration { return timeOf(min(a.net.Next(), a.channel.Next())) }

func (f *fleet) setRange(a, b *machine, near bool) {
	// Twins share a channel's air like anyone else, but are no peers of each other.
	if a.id == b.id || near == f.inRange[[2]int{a.index, b.index}] {
		return
	}
	f.inRange[[2]int{a.index, b.index}], f.inRange[[2]int{b.index, a.index}] = near, near
	if near {
		f.tell(transport.Contact, a, b)
	} else {
		f.tell(transport.Lost, a, b)
	}
}

func (f *fleet) setRanges(near func(a, b *machine) bool) {
	for _, a := range f.machines {
		for _, b := range f.machines {
			f.setRange(a, b, near(a, b))
		}
	}
}

// tell does for the network what its beacons would.
func (f *fleet) tell(kind transport.EventKind, a, b *machine) {
	if f.hasWiFi() && a.robot != nil && b.robot != nil {
		f.net.TellBoth(kind, transport.Addr(a.index), transport.Addr(b.index))
	}
}

func (m *machine) neighbours() (near []*machine) {
	for _, other := range m.fleet.machines {
		if m.fleet.inRange[[2]int{m.index, other.index}] {
			near = append(near, other)
		}
	}
	return near
}

func (m *machine) openLinks(rng *rand.Rand) transport.Link {
	f := m.fleet
	host := transport.Host{ID: m.id, Now: m.log.Now, Wake: func() { m.woken = true }}
	var inner []transport.Link
	if f.hasWiFi() {
		inner = append(inner, f.net.Attach(host, transport.Addr(m.index)))
	}
	if f.links != "wifi" {
		m.modem.heard = nil
		inner = append(inner, station.New(host, m.modem, station.Config{Radio: radio, MaxNeighbours: 16, Seed: rng.Uint64()}))
	}
	if f.links == "station" {
		return inner[0]
	}
	var members []mux.Member
	for _, link := range inner {
		members = append(members, mux.Member{Link: must.Get(secure.New(host, link, fleetKeys))})
	}
	return mux.New(host, members...)
}

// modem keeps what it has heard until that is due.
type modem struct {
	*channel.Modem
	machine *machine
	heard   []packet
}

type packet struct {
	due   time.Duration
	bytes []byte
}

func (m *machine) attachModem() {
	m.modem = &modem{machine: m}
	m.modem.Modem = m.fleet.channel.Attach(func() {
		bytes, _ := m.modem.Modem.Receive()
		if m.robot != nil && len(m.modem.heard) < 64 {
			m.modem.heard = append(m.modem.heard, packet{m.fleet.now + m.delay(), bytes})
		}
	})
}

func (m *modem) nextDue() time.Duration {
	if len(m.heard) == 0 {
		return never
	}
	return m.heard[0].due
}

func (m *modem) Receive() ([]byte, bool) {
	if m.nextDue() > m.machine.fleet.now {
		return nil, false
	}
	bytes := m.heard[0].bytes
	m.heard = m.heard[1:]
	return bytes, true
}
