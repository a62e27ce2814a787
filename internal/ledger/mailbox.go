package ledger

import (
	"math"

	"github.com/tines/tines/internal/index"
	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/internal/table"
	"github.com/tines/tines/store"
	"github.com/tines/tines/wire"
)

// Message is what the node knows of one addressed observation, beyond its entry.
type Message struct {
	Entry               Slot // 0 in a free slot
	To                  wire.NodeID
	Kind                wire.Kind
	Mine, ForMe, Signed bool
	// Copies is this node's share of the copy budget. At 0 it has let go.
	Copies uint8
	// Lent says that the last copy is on its way to a peer.
	Lent bool
	// Thread is the same for the orders of one sender to one recipient, and 0 for a notice.
	Thread uint32
	// Changed is its last change.
	Changed Change

	// hidden says that it has been held back in this run.
	hidden        bool
	flags, family uint16
	lifetime      int64
	// About is, for a notice, the prefix of its order's id, and for an order to this
	// node, a hash of its sender and topic.
	About uint64
	// due is when the message next needs a review, if it is in byDue.
	due                   int64
	byKey, byAbout, byDue table.Links
}

const notDue = math.MaxInt64

// Mailbox is the messages that a node holds: its own, those for it, and those that it carries.
type Mailbox struct {
	ledger                *Ledger
	index                 *index.Index
	pool                  table.Pool[Message]
	byKey, byAbout, byDue table.Tree
	// inbox is the orders for this node, by About and then as they were written.
	inbox    table.Tree
	families mailFamilies
	// outgoing is the messages that are on their way to another node, and spent
	// those that nobody needs any longer.
	outgoing, spent table.Set
	noticeTopic     wire.NoticeTopic
	noticeAbout     wire.ID
	notice          wire.Observation
}

func newMailbox(l *Ledger, size table.Size) Mailbox {
	return Mailbox{ledger: l, index: l.index, pool: table.NewPool[Message](size), outgoing: table.NewSet(size), spent: table.NewSet(size)}
}

// At returns a message.
func (m *Mailbox) At(s Slot) *Message { return m.pool.At(s) }

// Outgoing returns the messages that are on their way to another node.
func (m *Mailbox) Outgoing() *table.Set { return &m.outgoing }

// After returns the first message stored after key, or 0.
func (m *Mailbox) After(key store.Key) (found Slot) {
	for s := Slot(m.byKey); s != 0; {
		if message := m.At(s); m.index.At(message.Entry).Key > key {
			found, s = s, message.byKey.Left
		} else {
			s = message.byKey.Right
		}
	}
	return found
}

func (m *Mailbox) addMessage(entry Slot, o *wire.Observation, marks store.Marks) {
	s := m.pool.Take()
	message := m.At(s)
	*message = Message{
		Entry: entry, To: o.To, Kind: o.Kind(), Mine: o.Observer.Is(&m.ledger.ID), ForMe: o.To.Is(&m.ledger.ID),
		Signed: o.Signature.Present(), Copies: marks.Copies, flags: marks.Flags, lifetime: capAge(o.LifetimeMS), due: notDue,
	}
	if message.Kind == wire.KindData {
		message.Thread = uint32(wire.Mix(uint64(m.index.At(entry).Name())^uint64(packet.RecipientOf(&o.To))<<32)) | 1
	}
	message.family = mailFamily(o.Topic)
	m.families.add(message.family, m.index.Weigh(int(m.index.At(entry).Bytes)))
	m.index.At(entry).Message = s
	m.byKey.Insert(keyOrder{m}, s)
	if message.Kind != wire.KindData {
		about := wire.ID(o.Payload)
		message.About = about.Prefix()
		m.byAbout.Insert(aboutOrder{m}, s)
	} else if message.ForMe {
		message.About = wire.Mix(uint64(m.index.At(entry).Name())) ^ uint64(index.HashTopic(o.Topic))
		m.inbox.Insert(inboxOrder{m}, s)
	}
}

func (m *Mailbox) removeMessage(s Slot) {
	message := m.At(s)
	m.schedule(s, notDue)
	m.families.add(message.family, -m.index.Weigh(int(m.index.At(message.Entry).Bytes)))
	m.byKey.Remove(keyOrder{m}, s)
	if message.Kind != wire.KindData {
		m.byAbout.Remove(aboutOrder{m}, s)
	} else if message.ForMe {
		m.inbox.Remove(inboxOrder{m}, s)
	}
	m.outgoing.Remove(s)
	m.spent.Remove(s)
	message.Entry = 0
	m.pool.Release(s)
}

// mark stores a message's flags and copies. On a fault the message stays as it was.
func (m *Mailbox) mark(message *Message, flags uint16, copies uint8) bool {
	if flags == message.flags && copies == message.Copies {
		return true
	}
	e := m.index.At(message.Entry)
	if !m.ledger.fetch(message.Entry) {
		return false
	}
	marks := m.ledger.loaded.Marks
	marks.Flags, marks.Copies = flags, copies
	if !m.ledger.check(m.ledger.cfg.Store.Mark(e.Key, marks)) {
		return false
	}
	news := message.Mine && message.Kind == wire.KindData && (flags^message.flags)&^flagSent != 0
	message.flags, message.Copies = flags, copies
	m.ledger.Watermark.advance(message)
	if news {
		m.ledger.Listener.OutcomeChanged(&e.ID)
	}
	return true
}

func (m *Mailbox) flag(message *Message, flags uint16) bool {
	return m.mark(message, message.flags|flags, message.Copies)
}

// Debit records that a message is about to be sent, and the copies left here.
func (m *Mailbox) Debit(s Slot, left uint8) bool {
	message := m.At(s)
	if message.Mine {
		return m.mark(message, message.flags|flagSent, left)
	}
	return m.mark(message, message.flags, left)
}

// HandedOn records that a peer has confirmed a copy, and the copies left here.
func (m *Mailbox) HandedOn(s Slot, left uint8) {
	m.mark(m.At(s), m.At(s).flags|flagHandedOn, left)
}

// Delivered records that the recipient has a message and will send no receipt.
func (m *Mailbox) Delivered(now wire.Tick, s Slot) {
	m.mark(m.At(s), m.At(s).flags|flagDelivered, 0)
	m.review(now, s)
}

func (m *Mailbox) schedule(s Slot, due int64) {
	message := m.At(s)
	if due == message.due {
		return
	}
	if message.due != notDue {
		m.byDue.Remove(dueOrder{m}, s)
	}
	message.due = due
	if due != notDue {
		m.byDue.Insert(dueOrder{m}, s)
	}
}

type keyOrder struct{ m *Mailbox }

func (o keyOrder) Links(s Slot) *table.Links { return &o.m.pool.At(s).byKey }
func (o keyOrder) Update(Slot)               {}
func (o keyOrder) Less(a, b Slot) bool {
	return o.m.index.At(o.m.pool.At(a).Entry).Key < o.m.index.At(o.m.pool.At(b).Entry).Key
}

type aboutOrder struct{ m *Mailbox }

func (o aboutOrder) Links(s Slot) *table.Links { return &o.m.pool.At(s).byAbout }
func (o aboutOrder) Update(Slot)               {}
func (o aboutOrder) Less(a, b Slot) bool {
	p, q := o.m.pool.At(a).About, o.m.pool.At(b).About
	return p < q || p == q && a < b
}

type inboxOrder struct{ m *Mailbox }

func (o inboxOrder) Links(s Slot) *table.Links { return &o.m.pool.At(s).byAbout }
func (o inboxOrder) Update(Slot)               {}
func (o inboxOrder) Less(a, b Slot) bool {
	p, q := o.m.pool.At(a), o.m.pool.At(b)
	if p.About != q.About {
		return p.About < q.About
	}
	return o.m.index.At(p.Entry).WrittenBefore(o.m.index.At(q.Entry))
}

type dueOrder struct{ m *Mailbox }

func (o dueOrder) Links(s Slot) *table.Links { return &o.m.pool.At(s).byDue }
func (o dueOrder) Update(Slot)               {}
func (o dueOrder) Less(a, b Slot) bool {
	p, q := o.m.pool.At(a).due, o.m.pool.At(b).due
	return p < q || p == q && a < b
}
