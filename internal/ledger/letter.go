package ledger

import (
	"math"

	"github.com/tines/tines/internal/index"
	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/internal/table"
	"github.com/tines/tines/store"
	"github.com/tines/tines/wire"
)

// Letter is what the node knows of one addressed observation, beyond its entry.
type Letter struct {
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
	// Changed is the mark of its last change.
	Changed Mark

	// hidden says that it has been held back in this run.
	hidden        bool
	flags, family uint16
	lifetime      int64
	// About is, for a notice, the prefix of its order's id, and for an order to this
	// node, a hash of its sender and topic.
	About uint64
	// due is when the letter next needs a review, if it is in byDue.
	due                   int64
	byKey, byAbout, byDue table.Links
}

const notDue = math.MaxInt64

type letters struct {
	index                 *index.Index
	pool                  table.Pool[Letter]
	byKey, byAbout, byDue table.Tree
	// inbox is the orders for this node, by About and then as they were written.
	inbox    table.Tree
	families mailFamilies
	// outgoing is the letters that are on their way to another node, and spent
	// those that nobody needs any longer.
	outgoing, spent table.Set
	noticeTopic     wire.NoticeTopic
	noticeAbout     wire.ID
	notice          wire.Observation
}

func newLetters(size table.Size) letters {
	return letters{pool: table.NewPool[Letter](size), outgoing: table.NewSet(size), spent: table.NewSet(size)}
}

// Letter returns a letter.
func (l *Ledger) Letter(s Slot) *Letter { return l.mail.pool.At(s) }

// Outgoing returns the letters that are on their way to another node.
func (l *Ledger) Outgoing() *table.Set { return &l.mail.outgoing }

// LetterAfter returns the first letter stored after key, or 0.
func (l *Ledger) LetterAfter(key store.Key) (found Slot) {
	for s := Slot(l.mail.byKey); s != 0; {
		if letter := l.Letter(s); l.At(letter.Entry).Key > key {
			found, s = s, letter.byKey.Left
		} else {
			s = letter.byKey.Right
		}
	}
	return found
}

func (l *Ledger) addLetter(entry Slot, o *wire.Observation, marks store.Marks) {
	s := l.mail.pool.Take()
	letter := l.Letter(s)
	*letter = Letter{
		Entry: entry, To: o.To, Kind: o.Kind(), Mine: o.Observer.Is(&l.ID), ForMe: o.To.Is(&l.ID),
		Signed: o.Signature.Present(), Copies: marks.Copies, flags: marks.Flags, lifetime: capAge(o.LifetimeMS), due: notDue,
	}
	if letter.Kind == wire.KindData {
		letter.Thread = uint32(wire.Mix(uint64(l.At(entry).Name())^uint64(packet.RecipientOf(&o.To))<<32)) | 1
	}
	letter.family = mailFamily(o.Topic)
	l.mail.families.add(letter.family, l.Weigh(int(l.At(entry).Bytes)))
	l.At(entry).Letter = s
	l.mail.byKey.Insert(keyOrder{&l.mail}, s)
	if letter.Kind != wire.KindData {
		about := wire.ID(o.Payload)
		letter.About = about.Prefix()
		l.mail.byAbout.Insert(aboutOrder{&l.mail}, s)
	} else if letter.ForMe {
		letter.About = wire.Mix(uint64(l.At(entry).Name())) ^ uint64(index.HashTopic(o.Topic))
		l.mail.inbox.Insert(inboxOrder{&l.mail}, s)
	}
}

func (l *Ledger) removeLetter(s Slot) {
	letter := l.Letter(s)
	l.schedule(s, notDue)
	l.mail.families.add(letter.family, -l.Weigh(int(l.At(letter.Entry).Bytes)))
	l.mail.byKey.Remove(keyOrder{&l.mail}, s)
	if letter.Kind != wire.KindData {
		l.mail.byAbout.Remove(aboutOrder{&l.mail}, s)
	} else if letter.ForMe {
		l.mail.inbox.Remove(inboxOrder{&l.mail}, s)
	}
	l.mail.outgoing.Remove(s)
	l.mail.spent.Remove(s)
	letter.Entry = 0
	l.mail.pool.Release(s)
}

// mark stores a letter's flags and copies. On a fault the letter stays as it was.
func (l *Ledger) mark(letter *Letter, flags uint16, copies uint8) bool {
	if flags == letter.flags && copies == letter.Copies {
		return true
	}
	e := l.At(letter.Entry)
	if !l.fetch(letter.Entry) {
		return false
	}
	marks := l.loaded.Marks
	marks.Flags, marks.Copies = flags, copies
	if !l.check(l.Store.Mark(e.Key, marks)) {
		return false
	}
	news := letter.Mine && letter.Kind == wire.KindData && (flags^letter.flags)&^flagSent != 0
	letter.flags, letter.Copies = flags, copies
	l.change(letter)
	if news {
		l.Listener.OutcomeChanged(&e.ID)
	}
	return true
}

func (l *Ledger) flag(letter *Letter, flags uint16) bool {
	return l.mark(letter, letter.flags|flags, letter.Copies)
}

// Debit records that a letter is about to be sent, and the copies left here.
func (l *Ledger) Debit(s Slot, left uint8) bool {
	letter := l.Letter(s)
	if letter.Mine {
		return l.mark(letter, letter.flags|flagSent, left)
	}
	return l.mark(letter, letter.flags, left)
}

// HandedOn records that a peer has confirmed a copy, and the copies left here.
func (l *Ledger) HandedOn(s Slot, left uint8) {
	l.mark(l.Letter(s), l.Letter(s).flags|flagHandedOn, left)
}

// Delivered records that the recipient has a letter and will send no receipt.
func (l *Ledger) Delivered(now wire.Tick, s Slot) {
	l.mark(l.Letter(s), l.Letter(s).flags|flagDelivered, 0)
	l.review(now, s)
}

func (l *Ledger) schedule(s Slot, due int64) {
	letter := l.Letter(s)
	if due == letter.due {
		return
	}
	if letter.due != notDue {
		l.mail.byDue.Remove(dueOrder{&l.mail}, s)
	}
	letter.due = due
	if due != notDue {
		l.mail.byDue.Insert(dueOrder{&l.mail}, s)
	}
}

type keyOrder struct{ m *letters }

func (o keyOrder) Links(s Slot) *table.Links { return &o.m.pool.At(s).byKey }
func (o keyOrder) Update(Slot)               {}
func (o keyOrder) Less(a, b Slot) bool {
	return o.m.index.At(o.m.pool.At(a).Entry).Key < o.m.index.At(o.m.pool.At(b).Entry).Key
}

type aboutOrder struct{ m *letters }

func (o aboutOrder) Links(s Slot) *table.Links { return &o.m.pool.At(s).byAbout }
func (o aboutOrder) Update(Slot)               {}
func (o aboutOrder) Less(a, b Slot) bool {
	p, q := o.m.pool.At(a).About, o.m.pool.At(b).About
	return p < q || p == q && a < b
}

type inboxOrder struct{ m *letters }

func (o inboxOrder) Links(s Slot) *table.Links { return &o.m.pool.At(s).byAbout }
func (o inboxOrder) Update(Slot)               {}
func (o inboxOrder) Less(a, b Slot) bool {
	p, q := o.m.pool.At(a), o.m.pool.At(b)
	if p.About != q.About {
		return p.About < q.About
	}
	return o.m.index.At(p.Entry).WrittenBefore(o.m.index.At(q.Entry))
}

type dueOrder struct{ m *letters }

func (o dueOrder) Links(s Slot) *table.Links { return &o.m.pool.At(s).byDue }
func (o dueOrder) Update(Slot)               {}
func (o dueOrder) Less(a, b Slot) bool {
	p, q := o.m.pool.At(a).due, o.m.pool.At(b).due
	return p < q || p == q && a < b
}
