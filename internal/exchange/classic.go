package exchange

import (
	"github.com/tines/tines/internal/classic"
	"github.com/tines/tines/internal/index"
	"github.com/tines/tines/internal/ledger"
	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/internal/table"
	"github.com/tines/tines/wire"
)

// The pace of a classic node.
const (
	summaryEvery    = 2000
	summaryMinGap   = 1000
	partialLifetime = 5000
	classicQueue    = 256
)

// saltMark, in the top half of a salt, says that the sender speaks the fast
// exchange too. A classic node's salts count up from 0 and never get there.
const saltMark = 0xfa57

// classicState is the exchange with a peer that speaks only wire v1.
type classicState struct {
	// queue is the facts that its last summary lacked, youngest first, and
	// sent how many of them have gone.
	queue []index.Ref
	sent  int
	// resendAt is when those that it has not acked go once more.
	resendAt Tick
	// acks is the observations to acknowledge.
	acks []wire.ID
	// acksAfter is the change to mail that must be durable first, if acksMail.
	acksAfter ledger.Mark
	// acked is what it has acknowledged, which no summary makes us send again. What
	// has been sent is in the peer's pending set.
	acked table.Set
	limit int

	summaryAt, summarySentAt, summaryHeardAt, fragmentAt Tick
	summarised, resent, mailTurn, acksMail               bool
}

// classicDraft is what commitClassic has to do.
type classicDraft struct {
	summary, fact, fragment bool
	acks                    int
}

func newClassicState(entries, queue table.Size) classicState {
	entries.Max++
	queue.Max = min(queue.Max, classicQueue)
	return classicState{
		queue: make([]index.Ref, 0, queue.Reserve()), acks: make([]wire.ID, 0, queue.Reserve()/2),
		acked: table.NewSet(entries), limit: queue.Max,
	}
}

func (c *classicState) reset() {
	c.acked.Clear()
	*c = classicState{queue: c.queue[:0], acks: c.acks[:0], acked: c.acked, limit: c.limit, mailTurn: true, resendAt: wire.Never}
}

func (p *peer) hearClassic(f *wire.Frame) {
	x, c := p.x, &p.classic
	marked := f.Tag == wire.TagSummary && f.Summary.Salt>>16 == saltMark && !x.ledger.Classic && p.mtu >= minPacketMTU
	switch {
	case marked && p.mode == modeClassic:
		p.hellos = 0
		p.restart(modeOpening)
		return
	case marked || p.profile.NoClassic && p.mode != modeClassic:
		// The peer lost our openers, or this frame is an old one.
		p.helloDue, p.hellos = p.helloDue || p.flight.span() == 0, min(p.hellos, 1)
		return
	case p.mode == modeOpening || p.mode == modeFast && f.Tag == wire.TagSummary:
		p.restart(modeClassic)
	}
	if p.mode == modeClassic && !p.desk.IsOpen() {
		p.desk.Open(p.id, true)
	}
	switch f.Tag {
	case wire.TagSummary:
		filter := classic.Filter(f.Summary)
		if filter.Valid() && (!c.summarised || x.now >= c.summaryHeardAt+summaryMinGap) {
			c.summarised, c.summaryHeardAt = true, x.now
			p.diff(&filter)
		}
	case wire.TagObs:
		p.hearObservation(&f.Obs)
	case wire.TagFrag:
		if p.mode == modeClassic {
			p.hearFragment(f)
		}
	case wire.TagAck:
		for i := 0; p.mode == modeClassic && i < f.Ack.Len(); i++ {
			p.hearAck(f.Ack.At(i))
		}
	}
}

// diff queues the youngest broadcasts that a filter lacks.
func (p *peer) diff(filter *classic.Filter) {
	l, c := p.x.ledger, &p.classic
	c.queue, c.sent, c.resendAt, c.resent = c.queue[:0], 0, wire.Never, l.Classic
	if !filter.Saturated() {
		p.x.differ = differ{p, *filter}
		l.YoungestFirst(p.x.differ.Visit)
	}
}

// differ queues the facts that it is shown, if the filter lacks them.
type differ struct {
	peer   *peer
	filter classic.Filter
}

// Visit is the index.Visitor.
func (d *differ) Visit(s Slot) bool {
	l, c := d.peer.x.ledger, &d.peer.classic
	if e := l.At(s); e.Letter == 0 && !d.filter.Has(&e.ID) && !c.acked.Has(s) && d.peer.carries(e) {
		c.queue = append(c.queue, l.Ref(s))
	}
	return len(c.queue) < c.limit
}

func (p *peer) hearFragment(f *wire.Frame) {
	x, c := p.x, &p.classic
	// Timed from the last fragment, so that a slow link can finish.
	if x.now > c.fragmentAt+partialLifetime {
		p.partial.Reset()
	}
	c.fragmentAt = x.now
	if whole, done := p.partial.Add(&f.Frag); done {
		if f.Obs.Parse(whole) != nil || x.ledger.IDOf(&f.Obs) != f.Frag.ID {
			x.drop(p.addr, Malformed, 0)
		} else {
			p.hearObservation(&f.Obs)
		}
	}
}

func (p *peer) hearObservation(o *wire.Observation) {
	x, l, c := p.x, p.x.ledger, &p.classic
	var id wire.ID
	var outcome ledger.Outcome
	if !o.Addressed {
		var s Slot
		if id, s, outcome = l.Admit(x.now, o, ledger.Unsaid, 0); s != 0 && !l.Classic {
			c.acked.Add(s)
			// A summary only costs air while facts are flowing, and once they stop it is
			// what gets the lost ones sent again.
			c.summaryAt = min(x.now+summaryMinGap+50, c.summarySentAt+4*summaryEvery)
		}
	} else {
		x.item.Mail = packet.Mail{Obs: *o, Copies: 1, Doubt: ledger.Unsaid}
		id, outcome, _ = p.desk.Take(x.now, &x.item.Mail)
		if outcome == ledger.Duplicate && !x.keepCustody(&id) {
			return
		}
		c.acksAfter = l.Changed()
	}
	p.noteOutcome(outcome)
	if outcome > ledger.Ended || p.mode != modeClassic {
		return
	}
	if len(c.acks) >= c.limit/2 {
		c.acks = c.acks[:copy(c.acks, c.acks[1:])]
	}
	c.acks, c.acksMail = append(c.acks, id), c.acksMail || o.Addressed
}

// keepCustody reports whether a second copy of a letter may be acked. To a classic
// node an ack means custody, so it may not once this node has let go.
func (x *Exchange) keepCustody(id *wire.ID) bool {
	l := x.ledger
	entry := l.Find(id)
	if entry == 0 {
		return false
	}
	s := l.At(entry).Letter
	if letter := l.Letter(s); !letter.ForMe && letter.Copies == 0 {
		return false
	}
	for _, p := range x.peers {
		p.desk.Keep(s)
	}
	return true
}

func (p *peer) hearAck(id wire.ID) {
	x, l := p.x, p.x.ledger
	switch s := l.Find(&id); {
	case s == 0:
	case l.At(s).Letter != 0:
		if !p.stream.active() || p.stream.fact != l.Ref(s) {
			p.desk.Acked(x.now, l.At(s).Letter)
			p.mailTries = 0
			x.reviewMail()
		}
	case p.queue.pending.Has(s):
		p.classic.acked.Add(s)
		x.Events.push(Delivered, p, &l.At(s).ID)
	}
}
