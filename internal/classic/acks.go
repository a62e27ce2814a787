package classic

import (
	"github.com/tines/tines/internal/ledger"
	"github.com/tines/tines/internal/table"
	"github.com/tines/tines/wire"
)

// ackQueue is the observations to acknowledge. When it is full the oldest is dropped.
type ackQueue struct {
	ids   []wire.ID
	limit int
	// hasMail says that one is of mail, so the changes up to after must be durable first.
	hasMail bool
	after   ledger.Change
}

func newAckQueue(facts table.Size) ackQueue {
	return ackQueue{ids: make([]wire.ID, 0, facts.Reserve()/2), limit: facts.Max / 2}
}

func (a *ackQueue) reset() { a.ids, a.hasMail = a.ids[:0], false }

func (a *ackQueue) add(l *ledger.Ledger, id wire.ID, mail bool) {
	if len(a.ids) >= a.limit {
		a.drop(1)
	}
	a.ids = append(a.ids, id)
	if mail {
		a.hasMail, a.after = true, l.Watermark.Changed()
	}
}

func (a *ackQueue) drop(n int) {
	a.ids = a.ids[:copy(a.ids, a.ids[n:])]
	a.hasMail = a.hasMail && len(a.ids) > 0
}

func (a *ackQueue) due(l *ledger.Ledger) bool {
	return len(a.ids) > 0 && (!a.hasMail || l.Watermark.Durable(a.after))
}

// composeAcks returns a frame of them if any are due.
func (s *Session) composeAcks() []byte {
	a := &s.acks
	n := min(len(a.ids), wire.AckCapacity(s.MTU))
	if n <= 0 || !a.due(s.Ledger) || a.hasMail && !s.Ledger.Watermark.SyncMail(s.Now) {
		return nil
	}
	frame := append(s.begin(wire.TagAck), byte(n))
	for i := range n {
		frame = append(frame, a.ids[i][:]...)
	}
	a.drop(n)
	return frame
}
