package tines

import "github.com/tines/tines/internal/ledger"

// Fact is an observation as a node holds it. Its Observer, Topic, Payload and AgeMS are those
// of [wire.Observation], and AgeMS is current.
// Its slices are read-only, and valid until the next call on the node.
type Fact struct {
	Observation
	ID     ID
	Cursor Cursor
	// Uncertain says that it may be older than AgeMS, as after a downtime of
	// unknown length.
	Uncertain bool
	// Latest says that a broadcast is its observer's last write on its topic.
	Latest bool
	Mail   MailState
	// Copies is this node's share of the mail's copy budget. At 0 it has let go.
	Copies uint8
	// Opened says that mail for this node has been given to the application, and Late that
	// it came after a later order of its sender on its topic.
	Opened, Late bool

	// likelyAge is AgeMS, plus as much as its doubt is taken to be.
	likelyAge int64
}

// MailState is where a piece of mail stands.
type MailState uint8

const (
	// NotMail is a broadcast.
	NotMail = MailState(ledger.NotMail)

	// MailReady is live mail for this node.
	MailReady = MailState(ledger.Ready)
	// MailHeldBack is mail for this node whose age is too uncertain to act on.
	MailHeldBack = MailState(ledger.HeldBack)
	// MailExpired is mail for this node, kept only to recognise late copies.
	MailExpired = MailState(ledger.Lapsed)
	// MailCarried is mail between two other nodes.
	MailCarried = MailState(ledger.Carried)
	// MailNotice is a receipt or cancellation, which is not for applications.
	MailNotice = MailState(ledger.Notice)

	// MailWaiting is this node's mail that no peer has confirmed yet.
	MailWaiting = MailState(ledger.Waiting)
	// MailHandedOn is this node's mail that a peer holds too.
	MailHandedOn = MailState(ledger.HandedOn)
	// MailDelivered is this node's mail that its recipient has confirmed.
	MailDelivered = MailState(ledger.Delivered)
	// MailUnconfirmed has outlived its lifetime with no receipt. It may have arrived,
	// and may still become MailDelivered.
	MailUnconfirmed = MailState(ledger.Unconfirmed)
	// MailCancelling awaits the recipient's word on its cancellation.
	MailCancelling = MailState(ledger.Cancelling)
	// MailCancelled never reached the recipient's application, and never will.
	MailCancelled = MailState(ledger.Cancelled)
	// MailTooLate was delivered before its cancellation.
	MailTooLate = MailState(ledger.TooLate)
)

func (s MailState) String() string {
	return [...]string{
		"not mail", "ready", "held back", "expired", "carried", "notice",
		"waiting", "handed on", "delivered", "unconfirmed", "cancelling", "cancelled", "too late",
	}[min(s, MailTooLate)]
}

// Len returns the number of observations held.
func (n *Node) Len() int { return n.ledger.Index.Len() }

// Bytes returns about how much the observations held take in the store.
func (n *Node) Bytes() int64 { return n.ledger.Index.Bytes() }

// Has reports whether an observation is held.
func (n *Node) Has(id ID) bool { return n.ledger.Index.Find(&id) != 0 }

// Get returns an observation.
func (n *Node) Get(now Tick, id ID) (Fact, bool) {
	n.advance(now)
	return n.fact(now, n.ledger.Index.Find(&id))
}

// Next returns the first observation stored after a cursor; 0 is before them all.
// An inbox is this stream, filtered on MailReady: mail that was held back enters
// it again once it is ready, unless it has been Opened.
//
// It returns false at the end, and at a record that cannot be read: see Fault.
func (n *Node) Next(now Tick, after Cursor) (Fact, bool) {
	n.advance(now)
	return n.fact(now, n.ledger.EntryAfter(after))
}

// NextMail is Next for mail alone.
func (n *Node) NextMail(now Tick, after Cursor) (Fact, bool) {
	n.advance(now)
	if s := n.ledger.Mail.After(after); s != 0 {
		return n.fact(now, n.ledger.Mail.At(s).Entry)
	}
	return Fact{}, false
}

// Fault returns the first error of the store that no call has returned yet, and forgets it.
// After a read, it tells whether anything was left out. A damaged record gives one error,
// and is then dropped and fetched again from a peer.
func (n *Node) Fault() error { return n.ledger.TakeFault() }

// LastCursor returns the end of the stream.
func (n *Node) LastCursor() Cursor { return n.ledger.LastKey() }

// Opened records that mail has been given to the application.
func (n *Node) Opened(id ID) error {
	if s := n.ledger.Index.Find(&id); s != 0 && n.ledger.Index.At(s).Message != 0 {
		n.ledger.Mail.Opened(n.ledger.Index.At(s).Message)
	}
	return n.ledger.TakeFault()
}

func (n *Node) fact(now Tick, s ledger.Slot) (Fact, bool) {
	if s == 0 || !n.load(now, s) {
		return Fact{}, false
	}
	return n.candidate, true
}

// load sets n.candidate. A fault is left for Fault or the next Poll to report.
func (n *Node) load(now Tick, s ledger.Slot) bool {
	l := n.ledger
	o := l.Load(now, s)
	if o == nil {
		return false
	}
	e, f := l.Index.At(s), &n.candidate
	f.Observation, f.ID, f.Cursor, f.Latest = *o, e.ID, e.Key, e.Latest
	f.Uncertain, f.Mail, f.likelyAge = l.Ages.Doubt(s) != 0, MailState(l.Mail.StateOf(now, s)), l.Ages.Of(now, e)+l.Index.Born(e)-l.Ages.LikelyBorn(s)
	f.Copies, f.Opened, f.Late = 0, false, false
	if e.Message != 0 {
		message := l.Mail.At(e.Message)
		f.Copies, f.Opened, f.Late = message.Copies, message.WasOpened(), message.Late()
	}
	return true
}
