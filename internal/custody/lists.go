package custody

import (
	"github.com/tines/tines/internal/ledger"
	"github.com/tines/tines/internal/table"
)

// List says what a message waits for. Each list is in the order of writing, so that a
// thread, the orders of one sender to one recipient, stands together.
type List uint8

const (
	unlisted List = iota
	// Direct and Transit are the messages in line to be sent, for the peer itself and for others.
	Direct
	Transit
	unanswered
	putOff  // for another peer's sake
	syncing // until its debit is durable
	listCount
)

// move puts a message in a list, and takes it out of any other.
func (q *Queue) move(s Slot, to List) {
	h := q.handovers.At(s)
	if h.list == to {
		return
	}
	if h.list != unlisted {
		q.lists[h.list].Remove(q.order, s)
		q.lengths[h.list]--
	}
	h.list = to
	if to != unlisted {
		q.lists[to].Insert(q.order, s)
		q.lengths[to]++
	}
}

// First returns the first message in a list, or 0.
func (q *Queue) First(in List) Slot { return q.lists[in].First(q.order) }

// earlier returns the order before s in its thread, of those in a list, or 0.
func (q *Queue) earlier(s Slot, in List) Slot {
	if before := q.lists[in].Before(q.order, s); before != 0 && q.order.sameThread(s, before) {
		return before
	}
	return 0
}

// afterThread returns the first message in a list that follows the thread of s, or 0.
func (q *Queue) afterThread(s Slot, in List) (found Slot) {
	for at := Slot(q.lists[in]); at != 0; {
		links := q.order.Links(at)
		if q.order.Less(s, at) && !q.order.sameThread(s, at) {
			found, at = at, links.Left
		} else {
			at = links.Right
		}
	}
	return found
}

// writeOrder sorts notices first, and then orders by thread.
type writeOrder struct {
	ledger    *ledger.Ledger
	handovers table.Column[handover]
}

func (o *writeOrder) Links(s Slot) *table.Links { return &o.handovers[s].links }
func (o *writeOrder) Update(Slot)               {}

func (o *writeOrder) Less(a, b Slot) bool {
	p, q := o.ledger.Mail.At(a), o.ledger.Mail.At(b)
	if p.Thread != q.Thread {
		return p.Thread < q.Thread
	}
	return o.ledger.Index.At(p.Entry).WrittenBefore(o.ledger.Index.At(q.Entry))
}

func (o *writeOrder) sameThread(a, b Slot) bool {
	thread := o.ledger.Mail.At(a).Thread
	return thread != 0 && thread == o.ledger.Mail.At(b).Thread
}
