package classic

import (
	"math/bits"

	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/wire"
)

// The pace of a classic node's summaries, in ms.
const (
	summaryEvery  = 2000
	summaryMinGap = 1000
)

// summaries times this node's summaries, and the peer's.
type summaries struct {
	dueAt, sentAt, heardAt Tick
	heard                  bool
	// filter is the peer's, while visit uses it.
	filter Filter
}

// composeSummary returns one if it is due.
func (s *Session) composeSummary() []byte {
	m, x := &s.summaries, s.Ledger.Index
	if s.Now < m.dueAt {
		return nil
	}
	size, salt, wait := FilterLen(s.MTU), s.Counter&0xffff, Tick(summaryEvery)
	if size == 0 {
		m.dueAt = wire.Never
		return nil
	}
	if !s.group.original {
		salt |= packet.SaltMark << 16
		// Four bytes an id already hide fewer than one fact in a thousand.
		size = min(size, 4<<bits.Len32(min(x.Root().Count, wire.MaxFilter)))
		// Until a classic peer has a summary it sends nothing, so the first goes twice.
		if m.dueAt == 0 {
			wait = summaryMinGap
		}
	}
	s.Counter++
	m.dueAt, m.sentAt, s.Cost.Find = s.Now+wait, s.Now, size

	filter := Filter{Salt: salt, Bits: s.group.filter[:size]}
	clear(filter.Bits)
	// A filter is full long before a large store has been read.
	for entry, set := x.Next(0), 0; entry != 0 && set < 8*size; entry = x.Next(entry) {
		if e := x.At(entry); e.Message == 0 {
			set += filter.Add(&e.ID)
		}
	}
	return (*wire.Summary)(&filter).Append(s.begin(wire.TagSummary))
}

// hearSummary queues the youngest broadcasts that a filter lacks.
func (s *Session) hearSummary(filter Filter) {
	m := &s.summaries
	if !filter.Valid() || m.heard && s.Now < m.heardAt+summaryMinGap {
		return
	}
	m.heard, m.heardAt, m.filter = true, s.Now, filter
	s.facts.restart(!s.group.original)
	if !filter.Saturated() {
		s.Ledger.Index.YoungestFirst(s.visit)
	}
}

func (s *Session) visit(entry Slot) (more bool) {
	x, f := s.Ledger.Index, &s.facts
	if e := x.At(entry); e.Message == 0 && !s.summaries.filter.Has(&e.ID) && !f.held.Has(entry) && s.Carries(e) {
		f.lacked = append(f.lacked, x.Ref(entry))
	}
	return len(f.lacked) < s.group.sizes.Queue.Max
}
