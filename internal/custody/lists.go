package custody

import (
	"github.com/tines/tines/internal/ledger"
	"github.com/tines/tines/internal/table"
)

// list says what a letter waits for. Each list is in the order of writing, so that a
// thread, the orders of one sender to one recipient, stands together.
type list uint8

const (
	unlisted list = iota
	// direct and transit have something to send, for the peer itself and for others.
	direct
	transit
	unanswered
	putOff  // for another peer's sake
	syncing // until its debit is durable
	listCount
)

// move puts a letter in a list, and takes it out of any other.
func (d *Desk) move(s Slot, to list) {
	h := d.handovers.At(s)
	if h.list == to {
		return
	}
	if h.list != unlisted {
		d.lists[h.list].Remove(d.order, s)
		d.lengths[h.list]--
	}
	h.list = to
	if to != unlisted {
		d.lists[to].Insert(d.order, s)
		d.lengths[to]++
	}
}

func (d *Desk) first(in list) Slot { return d.lists[in].First(d.order) }

// earlier returns the order before s in its thread, of those in a list, or 0.
func (d *Desk) earlier(s Slot, in list) Slot {
	if before := d.lists[in].Before(d.order, s); before != 0 && d.order.sameThread(s, before) {
		return before
	}
	return 0
}

// afterThread returns the first letter in a list that follows the thread of s, or 0.
func (d *Desk) afterThread(s Slot, in list) (found Slot) {
	for at := Slot(d.lists[in]); at != 0; {
		links := d.order.Links(at)
		if d.order.Less(s, at) && !d.order.sameThread(s, at) {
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
	p, q := o.ledger.Letter(a), o.ledger.Letter(b)
	if p.Thread != q.Thread {
		return p.Thread < q.Thread
	}
	return o.ledger.At(p.Entry).WrittenBefore(o.ledger.At(q.Entry))
}

func (o *writeOrder) sameThread(a, b Slot) bool {
	thread := o.ledger.Letter(a).Thread
	return thread != 0 && thread == o.ledger.Letter(b).Thread
}
