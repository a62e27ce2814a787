package fast

import (
	"github.com/tines/tines/internal/packet"
)

const (
	// maxTrials is how many bases are tried for a payload.
	maxTrials = 12
	// minGain is the bytes that a base must save over the best so far, since its link may be longer.
	minGain = 4
)

// search looks for the base that a payload is most like. A topic may carry several kinds of message,
// as a log does, and then that is seldom the last. It is for small radios, where a byte takes far
// longer than a trial.
type search struct {
	*factSender
	how     packing
	payload []byte
	// least is the payload's length against the best base so far.
	least, trials int
}

// searchBase may change the base that has been planned.
func (f *factSender) searchBase(entry Slot, how *packing) {
	x, g := f.Ledger.Index, f.group
	e, planned := x.At(entry), f.baseOnTopic(entry, how)
	if planned == 0 || !g.searches.worthTrying(e.Topic) {
		return
	}
	o := f.Ledger.Load(f.Now, entry)
	if o == nil {
		return
	}
	// The trials overwrite the payload of the fact before, so even that needs a link.
	if how.Link.Kind == packet.Unlinked {
		how.link(x, planned, packet.Recent, 1)
	}
	s := search{factSender: f, how: *how, payload: f.Ledger.Copy(o).Payload, least: len(o.Payload) + minGain, trials: maxTrials}
	s.try(planned, how.Link.Kind, int(how.Link.Back))
	before := s.least

	for back := 2; back <= min(g.recent.count, packet.MaxBack); back++ {
		if base := g.recent.back(x, back); base != 0 && x.At(base).Topic == e.Topic {
			s.try(base, packet.Recent, back)
		}
	}
	// The peer has had those further from this fact too.
	for held := f.heldInSeries(entry); s.trials > 0 && f.mayBeBase(held); {
		s.try(held, f.heldLink(held), 0)
		held = x.Beside(held, x.At(held).Pos() > e.Pos())
	}
	g.searches.note(e.Topic, s.least < before)
	*how = s.how
}

func (s *search) try(base Slot, kind packet.LinkKind, back int) {
	s.trials--
	if s.trials < 0 {
		return
	}
	g := s.group
	if o := s.Ledger.Load(s.Now, base); o != nil {
		g.coder.SetBase(o.Payload)
		if coded, ok := g.coder.Append(g.scratch[:0], min(s.least-minGain, len(g.scratch)), s.payload); ok {
			s.least = len(coded)
			s.how.link(s.Ledger.Index, base, kind, back)
		}
	}
}
