package classic

import (
	"github.com/tines/tines/internal/fragment"
	"github.com/tines/tines/internal/index"
	"github.com/tines/tines/internal/session"
	"github.com/tines/tines/wire"
)

// fragmentsWithin is how long the next of the peer's fragments may take, in ms.
const fragmentsWithin = 5000

// fragments is the one observation that is crossing in fragments, each way.
type fragments struct {
	cutter          fragment.Cutter
	entry           index.Ref
	id              wire.ID
	ageMS           uint64
	next            uint8
	sending, isMail bool

	heardAt Tick
}

// frameOrFragments returns o as one frame, or else starts its fragments, if it can.
func (s *Session) frameOrFragments(o *wire.Observation, entry Slot) []byte {
	if wire.HeaderLen+o.Len() <= s.MTU {
		return o.Append(s.begin(wire.TagObs))
	}
	x, f := s.Ledger.Index, &s.fragments
	f.cutter.Fill(o.Append(f.cutter.Space()))
	f.sending = f.cutter.Cut(s.MTU - wire.FragOverhead)
	f.entry, f.id, f.ageMS, f.next, f.isMail = x.Ref(entry), x.At(entry).ID, o.AgeMS, 0, o.Addressed
	return nil
}

func (s *Session) composeFragment() []byte {
	f := &s.fragments
	if !f.cutter.Filled() && s.Ledger.Index.Live(f.entry) {
		if o := s.Ledger.Load(s.Now, f.entry.Slot); o != nil {
			o.AgeMS = f.ageMS
			f.cutter.Fill(o.Append(f.cutter.Space()))
		}
	}
	if !f.cutter.Filled() {
		f.sending, s.Wake = false, 0
		return nil
	}
	frag := wire.Frag{ID: f.id, Index: f.next, Count: f.cutter.Count, Data: f.cutter.Fragment(int(f.next))}
	f.next++
	f.sending = f.next < f.cutter.Count
	if f.isMail {
		s.Cost.Mail = len(frag.Data)
	} else {
		s.Cost.Fact = len(frag.Data)
	}
	return frag.Append(s.begin(wire.TagFrag))
}

func (s *Session) hearFragment(f *wire.Frame) {
	// Timed from the last fragment, so that a slow link can finish.
	if s.Now > s.fragments.heardAt+fragmentsWithin {
		s.Joiner.Reset()
	}
	s.fragments.heardAt = s.Now
	whole, done := s.Joiner.Add(&f.Frag)
	switch {
	case !done:
	case f.Obs.Parse(whole) != nil || s.Ledger.IDOf(&f.Obs) != f.Frag.ID:
		s.Drop(session.Malformed)
	default:
		s.hearObservation(&f.Obs)
	}
}
