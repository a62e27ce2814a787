// Package custody hands mail over between this node and one peer.
//
// A [Queue] says which message goes next, divides its copy budget, and repeats what has had
// no answer. Both protocols use one. A [Session] adds the fast exchange's offers and verdicts.
//
// A node takes a message once, when it has none, and only that earns the Took on
// which a holder lets go of its last copy. Handovers therefore form a chain that
// cannot close on itself, and its last link always holds a copy.
//
// Orders go as they were written, without waiting for each other's verdicts. Each names
// the one before it that has none yet, and the peer takes it only after that one.
package custody

import (
	"github.com/tines/tines/internal/ledger"
	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/internal/table"
	"github.com/tines/tines/wire"
)

// Slot is a message's place in the ledger's mailbox.
type Slot = table.Slot

// Expecting reports whether a node is in range, or may turn out to be, and so
// should get its mail before any carrier does.
type Expecting func(to *wire.NodeID) bool

type stage uint8

const (
	fresh   stage = iota // to be offered
	offered              // awaiting a verdict
	wanted               // to be sent
	sent                 // awaiting a verdict
	passed               // declined, until the peer meets the recipient
	closed
)

// handover is how far one message has got with the peer, in this contact.
type handover struct {
	links table.Links
	list  List
	stage stage
	// grant is the copies that go with it, fixed once debited.
	grant   uint8
	tries   uint8
	debited bool
	// last says that the last copy is on offer.
	last bool
	// received says that this node took the message from the peer.
	received bool
	// owed says that the message is a notice about an order that the peer carries.
	owed bool
}

// Transfers counts the times that a message was sent, with receipts and cancellations apart.
type Transfers struct{ MailTransfers, NoticeTransfers uint64 }

// Count adds one.
func (t *Transfers) Count(kind wire.Kind) {
	if kind == wire.KindData {
		t.MailTransfers++
	} else {
		t.NoticeTransfers++
	}
}

// Queue is the mail that may go to one peer.
type Queue struct {
	ledger    *ledger.Ledger
	expecting Expecting
	peer      wire.NodeID
	open      bool

	// order keeps the handovers, and handovers points at them.
	order     *writeOrder
	handovers *table.Column[handover]
	lists     [listCount]table.Tree
	lengths   [listCount]int

	// retries counts those since the peer last answered.
	retryAt wire.Tick
	retries uint8
}

// NewQueue returns a closed queue.
func NewQueue(l *ledger.Ledger, messages table.Size, expecting Expecting) Queue {
	order := &writeOrder{ledger: l, handovers: table.NewColumn[handover](messages)}
	return Queue{ledger: l, expecting: expecting, order: order, handovers: &order.handovers, retryAt: wire.Never}
}

// Open queues all outgoing mail for a peer.
func (q *Queue) Open(peer *wire.NodeID) {
	q.Close()
	q.peer, q.open = *peer, true
	outgoing := q.ledger.Mail.Outgoing()
	for s := outgoing.After(0); s != 0; s = outgoing.After(s) {
		q.Enqueue(s)
	}
}

// Close forgets the peer.
func (q *Queue) Close() {
	for s := range *q.handovers {
		q.Forget(Slot(s))
	}
	q.open, q.retryAt, q.retries = false, wire.Never, 0
}

// IsOpen reports whether the queue has a peer.
func (q *Queue) IsOpen() bool { return q.open }

// Forget drops all that is known of a message.
func (q *Queue) Forget(s Slot) {
	q.finish(s, closed)
	*q.handovers.At(s) = handover{}
}

func (q *Queue) finish(s Slot, end stage) {
	h := q.handovers.At(s)
	if h.last && h.debited {
		q.ledger.Mail.At(s).Lent = false
	}
	q.move(s, unlisted)
	*h = handover{stage: end, received: h.received}
}

// ForPeer reports whether the peer is a message's recipient.
func (q *Queue) ForPeer(s Slot) bool { return q.ledger.Mail.At(s).To.Is(&q.peer) }

// Enqueue puts a message in line, unless it is under way or done with.
func (q *Queue) Enqueue(s Slot) {
	switch h := q.handovers.At(s); {
	case !q.open || h.stage != fresh && h.stage != wanted:
	case h.list == syncing:
	case q.ForPeer(s):
		q.move(s, Direct)
	default:
		q.move(s, Transit)
	}
}

// HasData reports whether any message is in line.
func (q *Queue) HasData() bool { return q.lengths[Direct]+q.lengths[Transit] > 0 }

// Owes reports whether mail for the peer itself may still be on its way.
func (q *Queue) Owes() bool {
	return !q.open || q.lengths[Direct]+q.lengths[unanswered]+q.lengths[syncing] > 0
}

// Dequeue takes a message out of line until it changes.
func (q *Queue) Dequeue(s Slot) { q.move(s, unlisted) }

// PutOff sets a message in transit aside, and reports true, if its last copy is on its way
// to another peer or its recipient is expected.
func (q *Queue) PutOff(s Slot) bool {
	message := q.ledger.Mail.At(s)
	if q.handovers.At(s).debited || !message.Lent && !q.expecting(&message.To) {
		return false
	}
	q.move(s, putOff)
	return true
}

// Resume looks again at the messages that were put off.
func (q *Queue) Resume() { q.requeue(putOff) }

// Synced looks again at the messages that waited for a sync.
func (q *Queue) Synced() { q.requeue(syncing) }

func (q *Queue) requeue(from List) {
	for s := q.First(from); s != 0; s = q.First(from) {
		q.move(s, unlisted)
		q.Enqueue(s)
	}
}

// Receive stores a message from the peer. It returns the message's slot if that is now held.
func (q *Queue) Receive(now wire.Tick, o *wire.Observation, doubt packet.Doubt, copies uint8) (wire.ID, Slot, ledger.Outcome) {
	id, entry, outcome := q.ledger.Admit(now, o, doubt, copies)
	if entry == 0 {
		return id, 0, outcome
	}
	s := q.ledger.Index.At(entry).Message
	if outcome == ledger.Stored {
		q.finish(s, closed)
		q.handovers.At(s).received = true
	} else {
		q.bothHold(now, s)
	}
	return id, s, outcome
}

// bothHold follows word that the peer has a message that this node had already.
func (q *Queue) bothHold(now wire.Tick, s Slot) {
	q.ledger.Mail.Confirm(now, s)
	if h := q.handovers.At(s); h.stage == fresh && !h.debited && !q.ForPeer(s) {
		q.finish(s, closed)
	}
}
