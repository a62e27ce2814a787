package robot

import (
	"slices"

	"github.com/tines/tines"
	"github.com/tines/tines/client"
	"github.com/tines/tines/wire"
)

// batch is a Next under way.
type batch struct {
	*Reader
	to    position
	facts []client.Fact
	size  int
	// settled says that no pending order is ready.
	settled, caughtUp bool
}

func (b *batch) full() bool { return b.size >= b.budget }

func (b *batch) give(f *tines.Fact) {
	b.facts = append(b.facts, b.robot.present(f))
	b.size += len(f.Topic) + len(f.Payload) + factOverhead
}

func (b *batch) readOn(now tines.Tick) error {
	r := b.robot
	next := stepper(r.node.Next)
	if b.query.Select == client.Inbox || b.query.Select == client.Mail {
		next = r.node.NextMail
	}
	adjacent := false
	_, more, err := r.scanSlice(now, b.after, next, func(f *tines.Fact) bool {
		order := f.Opened && b.actsOnMail() && b.concerns(f)
		b.caughtUp = f.Cursor > b.end
		b.awaitsSync = order && !b.caughtUp && f.Cursor > r.saving.durable
		if b.caughtUp || b.awaitsSync {
			return false
		}
		b.to.after = f.Cursor
		if b.passes(f) {
			b.give(f)
			adjacent = adjacent && !order
		} else if order && f.Mail == tines.MailHeldBack && !r.inspecting {
			b.to.addPending(f.Cursor, adjacent)
			adjacent = true
		}
		return !b.full()
	})
	b.caughtUp = b.caughtUp || !more
	return err
}

// readPending gives the orders that are ready again, and leaves the rest pending.
func (b *batch) readPending(now tines.Tick) error {
	given, err := b.lastGiven(now)
	if err != nil {
		return err
	}
	b.to.pending = nil
	adjacent := false
	return b.robot.eachOrder(now, b.pending, func(f *tines.Fact, first bool) bool {
		adjacent = adjacent && !first
		switch {
		case !b.concerns(f) || !b.actsOnMail():
		case f.Mail == tines.MailReady && !b.full():
			f.Late = f.Late || given[senderTopicOf(f)] > f.Seq
			b.give(f)
			adjacent = false
		default:
			b.settled = b.settled && f.Mail != tines.MailReady
			b.to.addPending(f.Cursor, adjacent)
			adjacent = true
		}
		return true
	})
}

// senderTopic is the orders of one incarnation of a sender on one topic.
type senderTopic struct {
	sender tines.NodeID
	lane   uint16
	topic  string
}

func senderTopicOf(f *tines.Fact) senderTopic {
	return senderTopic{f.Observer, wire.Lane(f.Seq), string(f.Topic)}
}

// lastGiven returns the highest seq of each senderTopic that the reader has had since its first pending order.
func (b *batch) lastGiven(now tines.Tick) (map[senderTopic]uint64, error) {
	node, given := b.robot.node, map[senderTopic]uint64{}
	for f, ok := node.NextMail(now, b.pending[0].first); ok && f.Cursor <= b.after; f, ok = node.NextMail(now, f.Cursor) {
		if f.Opened && !b.isPending(f.Cursor) {
			given[senderTopicOf(&f)] = max(given[senderTopicOf(&f)], f.Seq)
		}
	}
	return given, b.robot.readFault(now)
}

// setCursors makes each new fact's cursor one that loses nothing. Where what is pending has
// changed within the batch, only the last can be exact.
func (b *batch) setCursors(first int, start, end client.Cursor) {
	facts, changed := b.facts[first:], !slices.Equal(b.pending, b.to.pending)
	for i := range facts {
		f := &facts[i]
		switch {
		case changed && i == len(facts)-1:
			f.Cursor = end
		case changed:
			f.Cursor = start
		case len(b.pending) > 0:
			f.Cursor = client.Cursor(withTag(wire.Lane(uint64(end)), uint64(f.Cursor)))
		}
	}
}
