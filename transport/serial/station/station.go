// Package station is the logic of a link over a packet modem whose channel is
// shared and half duplex: addresses, checksums, beacons, turns and duty cycle.
//
// It does no I/O and allocates nothing after New, so the service, the simulator
// and firmware all run the same one. docs/link-formats.md has the format.
package station

import (
	"math/rand/v2"

	"github.com/tines/tines/transport"
	"github.com/tines/tines/wire"
)

// Modem moves whole packets. Neither call may block.
type Modem interface {
	// Transmit keeps no reference to the packet, and may lose it.
	Transmit(packet []byte)
	// Receive returns the next packet heard, valid until the next Receive.
	Receive() (packet []byte, ok bool)
}

// Config describes a Station.
type Config struct {
	Radio
	// MaxNeighbours is how many stations in range can be followed.
	MaxNeighbours int
	// Seed picks the address and the jitter. It should differ between stations
	// and between boots.
	Seed uint64
}

// Station is a transport.Link and a transport.Gate. It holds one frame while it
// waits for its turn, and says Busy meanwhile.
type Station struct {
	host   transport.Host
	modem  Modem
	radio  Radio
	badge  transport.Badge // nil on an open link
	rng    rand.PCG
	self   address
	closed bool

	neighbours []neighbour
	beaconAt   wire.Tick
	keyedUntil wire.Tick // when a keyed station that an open one heard counts as gone
	beacon     [1 + len(wire.NodeID{})]byte

	held    []byte
	heldFor address
	holding bool
	pressed bool // the node has another frame behind it

	access
	budget  budget
	due     wire.Tick
	out     []byte
	lastSum uint32
}

// New returns a station that will soon send its first beacon.
func New(host transport.Host, modem Modem, config Config) *Station {
	s := &Station{
		host: host, modem: modem, radio: config.Radio, budget: newBudget(&config.Radio, host.Now()),
		neighbours: make([]neighbour, 0, config.MaxNeighbours),
		held:       make([]byte, 0, config.MaxPacket-Overhead), out: make([]byte, 0, config.MaxPacket),
	}
	s.rng.Seed(config.Seed, config.Seed^0x9E3779B97F4A7C15)
	s.self, s.attemptAt = address(s.rng.Uint64()), wire.Never
	s.beaconAt = host.Now() + 4*s.backoff()
	return s
}

func (s *Station) random(below wire.Tick) wire.Tick { return wire.Tick(s.rng.Uint64()) % below }

// Poll returns the next event, and transmits if it is our turn.
func (s *Station) Poll() (transport.Event, bool) {
	if s.closed {
		return transport.Event{}, false
	}
	now := s.host.Now()
	for {
		bytes, ok := s.modem.Receive()
		if !ok {
			break
		}
		if event, ok := s.receive(bytes, now); ok {
			s.due = now
			return event, true
		}
	}
	silent, lossAt := s.nextLoss()
	if now >= lossAt {
		s.due = now
		return s.lose(silent), true
	}
	s.due = min(s.act(now), lossAt)
	return transport.Event{}, false
}

func (s *Station) receive(bytes []byte, now wire.Tick) (transport.Event, bool) {
	var p packet
	if !p.parse(bytes) {
		return transport.Event{}, false
	}
	if p.from == s.self {
		if checksumOf(bytes) != s.lastSum { // not an echo, so another station drew our address
			s.self, s.beaconAt = address(s.rng.Uint64()), now
		}
		return transport.Event{}, false
	}
	s.overhear(&p, now)
	from := transport.Addr(p.from)
	n := s.find(from)
	if n != nil {
		n.heard = now
	}
	if p.kind == kindBeacon {
		return s.onBeacon(&p, now)
	}
	if p.kind != kindData || p.to != s.self {
		return transport.Event{}, false
	}
	if n == nil && s.badge == nil {
		if n = s.add(p.from, now); n == nil {
			return transport.Event{}, false
		}
		n.id, _ = wire.Sender(p.body)
	}
	return transport.Event{Kind: transport.Frame, Addr: from, Frame: p.body}, true
}

// Send takes a frame to transmit in our next turn.
func (s *Station) Send(to transport.Addr, frame []byte) error {
	switch {
	// A keyed link answers handshakes from stations that it does not follow yet.
	case s.closed || to != transport.Addr(address(to)) || s.badge == nil && s.find(to) == nil:
		return transport.ErrUnreachable
	case len(frame) > s.MTU(to):
		return transport.ErrTooLarge
	case !s.Ready(to):
		return transport.ErrBusy
	}
	s.held, s.heldFor, s.holding, s.due = append(s.held[:0], frame...), address(to), true, 0
	return nil
}

// Ready reports whether the last frame has gone.
func (s *Station) Ready(transport.Addr) bool {
	s.pressed = s.holding
	return !s.holding
}

// MTU is the modem's, less Overhead.
func (s *Station) MTU(transport.Addr) int { return s.radio.MaxPacket - Overhead }

// Profile gives as the rate this station's share of the channel.
func (s *Station) Profile(transport.Addr) transport.Profile {
	rate := s.radio.AirRate
	if !s.radio.FullDuplex {
		rate /= s.stations()
	}
	if s.radio.DutyPPM > 0 {
		rate = min(rate, int(int64(s.radio.AirRate)*int64(s.radio.DutyPPM)/1e6))
	}
	return transport.Profile{Rate: max(rate, 1), NoClassic: true, Quiet: true}
}

// Identify returns the id in an open link's beacons.
func (s *Station) Identify(addr transport.Addr) (wire.NodeID, bool) {
	if n := s.find(addr); n != nil {
		return n.id, n.id != wire.NodeID{}
	}
	return wire.NodeID{}, false
}

// NextPoll says when the station next has something to do.
func (s *Station) NextPoll() wire.Tick { return s.due }

// Health leaves the modem's problems to its owner.
func (s *Station) Health() []transport.Problem {
	if s.host.Now() < s.keyedUntil {
		return []transport.Problem{transport.KeyedPeerProblem()}
	}
	return nil
}

// Close silences the station. The modem stays its owner's.
func (s *Station) Close() error {
	s.closed, s.due = true, wire.Never
	return nil
}
