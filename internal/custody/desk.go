// Package custody hands mail over between this node and one peer.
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
	"github.com/tines/tines/internal/table"
	"github.com/tines/tines/wire"
)

// Slot is a letter's place in the ledger.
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

// handover is how far one letter has got with the peer, in this contact.
type handover struct {
	links table.Links
	list  list
	stage stage
	// grant is the copies that go with it, fixed once debited.
	grant   uint8
	tries   uint8
	debited bool
	// last says that the last copy is on offer.
	last bool
	// received says that this node took the letter from the peer.
	received bool
	// owed says that the letter is a notice about an order that the peer carries.
	owed bool
}

// maxClassicTries bounds resends to a classic peer, which answers a copy that
// it has released with silence.
const maxClassicTries = 4

// Desk is the mail business with one peer.
type Desk struct {
	ledger     *ledger.Ledger
	encounters *Encounters
	expecting  Expecting
	peer       wire.NodeID
	open       bool
	classic    bool

	// order keeps the handovers, and handovers points at them.
	order     *writeOrder
	handovers *table.Column[handover]
	lists     [listCount]table.Tree
	lengths   [listCount]int
	transfers *Transfers
	// Passed says that this node has declined one of the peer's last copies.
	Passed bool
}

// Transfers counts the times that a message was sent, with receipts and
// cancellations apart. Resends to a classic peer are left out, since the original
// makes none.
type Transfers struct{ MailTransfers, NoticeTransfers uint64 }

// NewDesk returns a closed desk.
func NewDesk(l *ledger.Ledger, e *Encounters, expecting Expecting, t *Transfers) Desk {
	order := &writeOrder{ledger: l, handovers: table.NewColumn[handover](l.Letters)}
	return Desk{transfers: t, ledger: l, encounters: e, expecting: expecting, order: order, handovers: &order.handovers}
}

// Open starts a contact.
func (d *Desk) Open(peer wire.NodeID, classic bool) {
	d.Close()
	d.peer, d.classic, d.open = peer, classic, true
	outgoing := d.ledger.Outgoing()
	for s := outgoing.After(0); s != 0; s = outgoing.After(s) {
		d.enqueue(s)
	}
}

// Close ends a contact.
func (d *Desk) Close() {
	for s := range *d.handovers {
		d.Forget(Slot(s))
	}
	d.open, d.Passed = false, false
}

// Forget drops all that is known of a letter.
func (d *Desk) Forget(s Slot) {
	d.finish(s, closed)
	*d.handovers.At(s) = handover{}
}

func (d *Desk) finish(s Slot, end stage) {
	h := d.handovers.At(s)
	if h.last && h.debited {
		d.ledger.Letter(s).Lent = false
	}
	d.move(s, unlisted)
	*h = handover{stage: end, received: h.received}
}

// Changed looks at a letter again: it is new, or its age has been corrected.
func (d *Desk) Changed(s Slot) {
	if h := d.handovers.At(s); h.stage == closed && !d.classic && d.forPeer(s) {
		h.stage = fresh
	}
	d.enqueue(s)
}

func (d *Desk) forPeer(s Slot) bool { return d.ledger.Letter(s).To.Is(&d.peer) }

func (d *Desk) enqueue(s Slot) {
	switch h := d.handovers.At(s); {
	case !d.open || h.stage != fresh && h.stage != wanted:
	case h.list == syncing:
	case d.forPeer(s):
		d.move(s, direct)
	default:
		d.move(s, transit)
	}
}

// IsOpen reports whether a contact has started.
func (d *Desk) IsOpen() bool { return d.open }

// Owes reports whether mail for the peer itself may still be on its way.
func (d *Desk) Owes() bool {
	return !d.open || d.lengths[direct]+d.lengths[unanswered]+d.lengths[syncing] > 0
}

// Waiting reports whether Retry has anything to do.
func (d *Desk) Waiting() bool { return d.lengths[unanswered]+d.lengths[putOff]+d.lengths[syncing] > 0 }

// Resume looks again at the letters that were put off for another peer's sake.
func (d *Desk) Resume() { d.requeue(putOff) }

// Synced looks again at the letters that waited for a sync.
func (d *Desk) Synced() { d.requeue(syncing) }

func (d *Desk) requeue(from list) {
	for s := d.first(from); s != 0; s = d.first(from) {
		d.move(s, unlisted)
		d.enqueue(s)
	}
}

// Retry resumes, repeats whatever has had no answer, and reports whether there was any.
func (d *Desk) Retry() bool {
	d.Resume()
	d.Synced()
	repeated := d.lengths[unanswered] > 0
	for s := d.first(unanswered); s != 0; s = d.first(unanswered) {
		d.move(s, unlisted)
		h := d.handovers.At(s)
		if h.stage == offered || h.stage == sent && (!d.classic || h.tries < maxClassicTries) {
			h.stage = fresh
		}
		d.enqueue(s)
	}
	return repeated
}
