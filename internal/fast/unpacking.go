package fast

import (
	"github.com/tines/tines/internal/ledger"
	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/internal/session"
)

// verdict is what became of the facts in a packet. The worst of them counts.
type verdict uint8

const (
	allStored verdict = iota
	someRefused
	// unresolved says that some named a source or a base that this node does not hold.
	unresolved
)

// hearFacts stores an item's facts, up to the first that it cannot make out.
func (s *Session) hearFacts(facts packet.Facts, waited delay) verdict {
	x, u, recent := s.Ledger.Index, &s.group.unpacker, &s.group.recent
	s.rounds.factsCrossed()
	if facts.Checked && !s.holdsBases(facts) {
		return unresolved
	}
	result := allStored
	recent.count = 0
	for u.Reset(facts); u.Next(); {
		if !s.findBase() {
			return unresolved
		}
		if !u.Expand() {
			s.Drop(session.Malformed)
			return someRefused
		}
		s.rounds.reservations.add(u.Name.Source())
		doubt := waited.apply(&u.Obs.AgeMS, u.Doubt)
		_, entry, outcome := s.Ledger.Admit(s.Now, &u.Obs, doubt, 0)
		if outcome == ledger.Untrusted {
			s.Drop(session.Untrusted)
		}
		if entry == 0 {
			result = someRefused
		} else {
			s.facts.holdings.add(entry)
		}
		recent.add(x, entry)
	}
	return result
}

// holdsBases reports whether the held bases that this node finds for an item are those that the peer meant.
func (s *Session) holdsBases(facts packet.Facts) bool {
	u := &s.group.unpacker
	var check packet.LinkCheck
	for u.Reset(facts); u.Next(); {
		base, ok := s.resolve()
		if !ok {
			return false
		}
		if base != 0 {
			check = check.With(s.Ledger.Index.At(base).ID.Prefix())
		}
	}
	return check == u.Check()
}

// resolve gives the unpacker its fact's source, and returns the held base if there should be one.
func (s *Session) resolve() (base Slot, ok bool) {
	x, u := s.Ledger.Index, &s.group.unpacker
	if u.Naming == packet.ShortName && !s.setSource(u.Name, 0) {
		return 0, false
	}
	switch u.Link.Kind {
	case packet.Near:
		base = x.Only(x.FindSource(u.Name.Source()), u.Link.Pos)
	case packet.Far, packet.Anchor:
		base = x.FindBroadcast(uint32(u.Link.Prefix))
	default:
		return 0, true
	}
	return base, base != 0 && (u.Naming != packet.Anchored || s.setSource(x.At(base).Name(), x.At(base).Pos()))
}

func (s *Session) setSource(name packet.Name, anchorPos uint64) (known bool) {
	x := s.Ledger.Index
	source := x.FindSource(name.Source())
	if source == 0 || x.Source(source).Name != name {
		return false
	}
	s.group.unpacker.SetSource(&x.Source(source).Observer, x.Source(source).Lane, anchorPos)
	return true
}

// findBase gives the unpacker all that its fact refers to, and reports whether that is held.
func (s *Session) findBase() bool {
	x, u := s.Ledger.Index, &s.group.unpacker
	base, ok := s.resolve()
	if !ok || u.Link.Kind == packet.Unlinked {
		return ok
	}
	if u.Link.Kind == packet.Recent {
		base = s.group.recent.back(x, int(u.Link.Back))
	}
	if base == 0 {
		return false
	}
	topic, payload, ok := s.loadBase(x.Ref(base), u.Coded())
	u.Rebase(topic, payload)
	return ok
}
