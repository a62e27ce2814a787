package classic

import (
	"github.com/tines/tines/internal/index"
	"github.com/tines/tines/internal/ledger"
	"github.com/tines/tines/internal/session"
	"github.com/tines/tines/internal/table"
	"github.com/tines/tines/wire"
)

// maxQueue is the most facts that answer one summary.
const maxQueue = 256

// factQueue is the facts that the peer's last summary lacked.
type factQueue struct {
	// lacked is youngest first, and those before next have gone.
	lacked []index.Ref
	next   int
	// mayResend says that those which the peer has not acked go once more, at resendAt.
	mayResend bool
	resendAt  Tick
	// held is what the peer has acked or sent, which no summary makes this node send again.
	sent, held table.Set
}

func newFactQueue(sizes *session.Sizes) factQueue {
	return factQueue{
		lacked: make([]index.Ref, 0, sizes.Queue.Reserve()), sent: table.NewSet(sizes.Entries), held: table.NewSet(sizes.Entries),
	}
}

func (f *factQueue) reset() {
	f.sent.Clear()
	f.held.Clear()
	f.restart(false)
}

func (f *factQueue) restart(mayResend bool) {
	f.lacked, f.next, f.mayResend, f.resendAt = f.lacked[:0], 0, mayResend, wire.Never
}

func (f *factQueue) hasData() bool { return f.next < len(f.lacked) }

func (f *factQueue) advance(now Tick) {
	if now >= f.resendAt {
		f.next, f.mayResend, f.resendAt = 0, false, wire.Never
	}
}

func (f *factQueue) onSent(now Tick) {
	if !f.hasData() && f.mayResend {
		f.resendAt = now + summaryMinGap
	}
}

// composeFact returns the next fact, or starts its fragments.
func (s *Session) composeFact() []byte {
	for f := &s.facts; f.hasData() && !s.fragments.sending; {
		fact := f.lacked[f.next]
		f.next++
		if !s.Ledger.Index.Live(fact) || f.held.Has(fact.Slot) {
			continue
		}
		o := s.Ledger.Load(s.Now, fact.Slot)
		if o == nil || !s.Passes(o) {
			continue
		}
		f.sent.Add(fact.Slot)
		if frame := s.frameOrFragments(o, fact.Slot); frame != nil {
			s.Cost.Fact = len(frame)
			return frame
		}
	}
	return nil
}

func (s *Session) hearFact(o *wire.Observation) (wire.ID, ledger.Outcome) {
	id, entry, outcome := s.Ledger.Admit(s.Now, o, ledger.Unsaid, 0)
	if entry != 0 && !s.group.original {
		s.facts.held.Add(entry)
		// A summary only costs air while facts are flowing, and once they stop it is
		// what gets the lost ones sent again.
		s.summaries.dueAt = min(s.Now+summaryMinGap+50, s.summaries.sentAt+4*summaryEvery)
	}
	return id, outcome
}
