package exchange

import (
	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/wire"
)

const (
	// askFor is how long facts are held back for an answer about a gap.
	askFor = 30_000
	// Doubtful ages are compared at the start of a contact and after news, and then ever less often.
	firstDoubtWait = 2000
	maxDoubtWait   = 1_800_000
)

// doubts is the questions about ages that this node puts to one peer.
type doubts struct {
	// asks has a bit for each open question about a gap.
	asks     uint8
	askUntil Tick
	// The last comparison was at comparedAt, with the ledger's news as it was then.
	compared   bool
	comparedAt Tick
	wait       Tick
	news       uint32
}

// askAboutGaps returns a bit for each question.
func (p *peer) askAboutGaps() (asks uint8) {
	x := p.x
	for _, ask := range x.ledger.Questions(x.asking[:0]) {
		p.outbox.add(ask.Append(x.scratch[:0]), 0)
		asks |= 1 << ask.Number
	}
	return asks
}

// mayDeliver reports whether facts and mail may go, or be asked for. The peer must be able
// to tell this run's clock from an earlier one's, by the Hello or by an ack, and the node
// must have heard how long it was off.
func (p *peer) mayDeliver() bool {
	return p.mode == modeFast && (p.helloAcked || p.inbound.Got != 0) && (p.doubts.asks == 0 || p.x.now >= p.doubts.askUntil)
}

// compareAt returns when doubtful ages are next compared, given that the pair is idle.
func (p *peer) compareAt() Tick {
	d := &p.doubts
	switch topics, news := p.x.ledger.Disputes(); {
	case topics == 0:
		return wire.Never
	case !d.compared:
		return p.activeAt + 1
	case news != d.news:
		return d.comparedAt + max(firstDoubtWait, 4*p.flight.timeout())
	}
	return d.comparedAt + d.wait
}

// compareAges tells the peer, and asks it, about facts whose order is in doubt.
func (p *peer) compareAges() {
	l, d := p.x.ledger, &p.doubts
	topics, news := l.Disputes()
	if d.compared {
		p.askAboutGaps() // the peer may have learnt its own by now
	}
	if !d.compared || news != d.news {
		d.wait = max(firstDoubtWait, 4*p.flight.timeout())
	}
	d.compared, d.comparedAt, d.wait, d.news = true, p.x.now, min(2*d.wait, maxDoubtWait), news
	for range min(topics, p.mtu/50) {
		// The believed one goes first, since its age may bound the other's at the peer.
		if believed, rival := l.NextDispute(); rival != 0 {
			p.compareAge(believed)
			p.compareAge(rival)
		}
	}
}

func (p *peer) compareAge(s Slot) {
	x, l := p.x, p.x.ledger
	doubt := l.Doubt(s)
	if doubt != packet.Unbounded {
		p.outbox.addAge(l.Ref(s), 0)
	}
	if doubt != 0 {
		p.outbox.add(packet.Ask{Source: l.Source(l.At(s).Source).Tag, Pos: l.At(s).Pos()}.Append(x.scratch[:0]), 0)
	}
}

func (p *peer) hearAsk(ask packet.Ask) {
	l := p.x.ledger
	if s := l.Asked(ask); s != 0 {
		p.outbox.addAge(l.Ref(s), ask.Number)
	} else {
		p.outbox.add(packet.Answer{Number: ask.Number}.Append(p.x.scratch[:0]), 0)
	}
}
