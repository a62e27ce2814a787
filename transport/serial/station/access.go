package station

import "github.com/tines/tines/wire"

// A host cannot sense the carrier: it learns of a packet only once that is over.
// So before a long packet it sends a short claim, which the receiver grants, and
// whoever hears either holds back. Only the short packets then collide.
const (
	// maxBurst is how much one grant is good for, in packets of the longest size.
	maxBurst = 4
	// maxClaims unanswered give a frame up.
	maxClaims = 4
	// slotsPerStation is the backoff's width for each station in range.
	slotsPerStation = 3
)

// access is the station's view of whose turn it is.
type access struct {
	modemFreeAt wire.Tick
	reservedFor address
	reservedTil wire.Tick
	attemptAt   wire.Tick // Never until a backoff is drawn
	claims      int       // made for the held frame
	burst       int       // bytes of air that we may still start on, until reservedTil
}

// slot is the time for a claim to be heard.
func (s *Station) slot() wire.Tick { return s.radio.transit(Overhead) }

func (s *Station) reserve(holder address, until wire.Tick) {
	s.reservedFor, s.reservedTil, s.attemptAt = holder, until, wire.Never
}

// overhear follows the turns that others take, and plays our part in them.
func (s *Station) overhear(p *packet, now wire.Tick) {
	longest := s.radio.transit(s.radio.MaxPacket)
	free := now >= s.reservedTil || s.reservedFor == p.from || s.reservedFor == s.self && s.burst == 0
	switch {
	case s.radio.FullDuplex:
	case p.kind == kindGrant && p.to == s.self:
		if s.claims > 0 {
			s.reserve(s.self, now+s.slot())
			s.burst = maxBurst * (s.radio.MaxPacket + s.radio.AirOverhead)
		}
	case p.kind == kindGrant:
		s.burst = 0
		s.reserve(p.to, now+2*longest)
	case !free:
	case p.kind == kindClaim && p.to == s.self:
		if now >= s.modemFreeAt && now >= s.budget.affordsAt(s.radio.Airtime(Overhead)) {
			s.transmit(&packet{kind: kindGrant, to: p.from}, now)
			s.reserve(p.from, now+s.slot()+longest)
		}
	case p.kind == kindClaim:
		s.reserve(p.from, now+s.slot()+longest)
	case p.more:
		s.reserve(p.from, now+longest)
	default:
		s.reserve(p.from, now)
	}
}

// act transmits if it is time to, and says when it may next be.
func (s *Station) act(now wire.Tick) wire.Tick {
	if now < s.modemFreeAt {
		return s.modemFreeAt
	}
	if s.burst > 0 && now <= s.reservedTil {
		if !s.holding {
			return s.reservedTil + 1
		}
		if now >= s.budget.affordsAt(s.radio.Airtime(s.heldLen())) {
			s.sendHeld(now)
			return s.modemFreeAt
		}
	}
	s.burst = 0
	if s.claims == maxClaims && now >= s.reservedTil {
		s.release()
	}
	beaconing := now >= s.beaconAt
	if !beaconing && !s.holding {
		s.attemptAt = wire.Never
		return s.beaconAt
	}
	// Keep back enough to grant a claim, or two stations in debt could stall each other.
	cost := s.radio.Airtime(s.heldLen()) + 2*s.radio.Airtime(Overhead)
	if beaconing {
		cost = s.radio.Airtime(s.beaconLen())
	}
	if ready := max(s.reservedTil, s.budget.affordsAt(cost)); now < ready {
		s.attemptAt = wire.Never
		if !beaconing {
			return min(ready, s.beaconAt)
		}
		return ready
	}
	if s.attemptAt == wire.Never {
		s.attemptAt = now + s.backoff()
	}
	if now < s.attemptAt {
		return s.attemptAt
	}
	switch {
	case beaconing:
		s.sendBeacon(now)
	case s.radio.FullDuplex || !s.pressed && s.radio.transit(s.heldLen()) <= 3*s.slot():
		s.sendHeld(now)
	default:
		s.claims++
		s.transmit(&packet{kind: kindClaim, to: s.heldFor}, now)
		s.reserve(s.self, now+2*s.slot())
	}
	return s.modemFreeAt
}

func (s *Station) backoff() wire.Tick {
	if s.radio.FullDuplex {
		return 0
	}
	return s.random(wire.Tick(slotsPerStation*s.stations()) * s.slot() << min(s.claims, 2))
}

func (s *Station) heldLen() int { return len(s.held) + Overhead }

func (s *Station) sendHeld(now wire.Tick) {
	both := s.radio.Airtime(s.heldLen()) + s.radio.Airtime(s.radio.MaxPacket)
	s.burst -= s.heldLen() + s.radio.AirOverhead
	more := s.burst > 0 && s.pressed && now >= s.budget.affordsAt(both)
	s.transmit(&packet{kind: kindData, more: more, to: s.heldFor, body: s.held}, now)
	if more {
		s.reserve(s.self, s.modemFreeAt+s.slot())
	} else {
		s.burst = 0
	}
	s.release()
}

// release makes room for the node's next frame.
func (s *Station) release() {
	if s.pressed {
		s.host.Wake()
	}
	s.holding, s.pressed, s.claims = false, false, 0
}

func (s *Station) transmit(p *packet, now wire.Tick) {
	p.from = s.self
	s.out = p.append(s.out)
	s.modem.Transmit(s.out)
	s.lastSum, s.modemFreeAt = checksumOf(s.out), now+s.radio.sendTime(len(s.out))
	s.budget.spend(now, s.radio.Airtime(len(s.out)))
	if !s.radio.FullDuplex {
		s.reserve(s.self, now+s.radio.transit(len(s.out)))
	}
}
