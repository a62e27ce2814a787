package exchange

import (
	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/internal/reconcile"
	"github.com/tines/tines/wire"
)

const (
	// ackEvery bounds the time for which a lost packet goes unnoticed, in ms.
	ackEvery = 3000
	// historyEvery and promoteEvery are the data packets between turns for what
	// would otherwise wait for as long as there are facts to send.
	historyEvery = 128
	promoteEvery = 8
	// On a link whose frames are smaller than coarseBelow, an age above coarseAbove
	// is sent to the second.
	coarseBelow = 512
	coarseAbove = 600_000
	// bareHeader is the header of a numbered packet without an ack.
	bareHeader    = wire.HeaderLen + 3
	stampedHeader = bareHeader + packet.StampLen
	pieceHeader   = bareHeader + packet.PieceOverhead
)

// composePacket returns the next packet for the peer, or nil.
func (p *peer) composePacket() []byte {
	x, f, d := p.x, &p.flight, &p.x.draft
	d.probe = x.now >= f.deadline()
	if d.probe {
		p.timeOut()
	}
	if p.mode == modeFast {
		p.planRound()
		if x.now >= p.compareAt() && p.mayDeliver() && p.idle() {
			p.compareAges()
		}
	}
	h := &d.header
	*h = packet.Header{Numbered: true, Number: f.next, Acks: p.inbound.brief(), Stamped: true}
	// The peer takes no age until it has had an ack with a stamp, so one is repeated.
	repeated := h.Acks.Got == 0 && !p.transit.echoed && p.inbound.Got != 0
	if repeated {
		h.Acks = packet.Acks{Last: p.inbound.Last, Got: 1, Refused: p.inbound.Refused & 1}
	}
	start := wire.HeaderLen + h.Len()
	b := x.buffer[:start]
	h.Stamped = p.transit.stampDue
	if f.span() < f.window || d.probe {
		d.ping = p.transit.pingDue && !p.helloDue
		if !d.ping {
			b = p.appendItems(b)
		}
	}
	items := b[start:]

	// If that ack leaves no room, it goes ahead alone.
	alone := repeated && d.crowded && len(items) == 0 && f.span() == 0
	h.Stamped, h.Stamp = h.Stamped || d.ages || alone, packet.StampOf(x.now)
	if repeated && !h.Stamped {
		h.Acks = packet.Acks{}
	}
	d.ping, d.echo = d.ping || alone, h.Stamped && h.Acks.Got != 0
	h.Full, h.FullNames, h.Backlog = x.ledger.Full(), p.nameless, p.queue.backlog()
	if p.stream.unsent != 0 && p.stream.ticket != 0 {
		h.Backlog = max(h.Backlog, packet.BacklogHistory)
	}
	onlyCheck := d.check && !d.hello && len(items) == d.findBytes && !d.jobs && !p.profile.Quiet
	empty := len(items) == 0 && !d.probe && !d.ping && (!p.toldFull || h.Full)
	switch {
	case empty && !p.inbound.ackNow && (!d.crowded || h.Acks.Got == 0 || repeated):
		return nil
	case empty, onlyCheck && !d.probe:
		h.Numbered = false
	default:
		h.AckNow = d.probe || d.ping || !p.hasMore() || f.unasked+1 >= max(f.window/4, 2) || f.span()+1 >= f.window ||
			f.unasked > 0 && x.now >= f.askedAt+ackEvery
	}
	// Only news is acked, so that an ack's delay measures the round trip.
	if len(items) == 0 && h.Acks.Got != 0 {
		h.Acks = p.inbound.Acks
	}
	// The header is never longer than was reserved while there are items behind it.
	return append(h.Append(wire.AppendHeader(x.buffer[:0], wire.TagPacket, &x.ledger.ID)), items...)
}

// timeOut deals with packets that have had no answer. A probe follows, whose ack
// shows which of them were lost.
func (p *peer) timeOut() {
	f := &p.flight
	p.helloDue = p.helloDue || !p.helloAcked && !p.greeted
	for n := f.oldest; n != f.next; n++ {
		if c := f.at(n); c.inFlight && (p.mode == modeOpening || f.span() == len(f.packets) && n == f.oldest) {
			p.settle(c, f.mark(n), false, false)
		}
	}
	p.slide()
}

// hasMore reports whether another packet is sure to follow at once.
func (p *peer) hasMore() bool {
	return p.stream.unsent != 0 || p.queue.size > 0 && !p.stream.active() && p.mayDeliver() && p.x.now >= p.holdUntil
}

func (p *peer) appendItems(b []byte) []byte {
	x, d := p.x, &p.x.draft
	mark, start := p.flight.mark(p.flight.next), len(b)
	d.hello = p.helloDue
	if d.hello {
		p.helloDue = false
		b = packet.Hello{Nonce: p.nonce, Unanswered: !p.greeted, Afresh: p.afresh, Oldest: packet.OldestVersion, Version: packet.Version}.Append(b)
	}
	d.check = d.hello || p.mode == modeFast && x.now >= p.checkAt() && p.idle()
	if d.check {
		b = x.ledger.Root().Append(b)
	}
	d.findBytes = len(b) - start
	if p.mode != modeFast {
		return b
	}

	start = len(b)
	b = p.appendOutbox(b, mark)
	deliver := p.mayDeliver()
	if deliver {
		b = p.appendMail(b, true)
	}
	d.mailBytes = len(b) - start

	// Finding and the latest facts take turns, so that a short contact moves both.
	sendFacts := deliver && x.now >= p.holdUntil
	start = len(b)
	if deliver && (!p.lastFind || !sendFacts || p.queue.latest == 0 || p.stream.active()) {
		b = p.appendJobs(b, mark)
		d.findBytes += len(b) - start
	}
	start = len(b)
	if deliver && (!p.lastTransit || p.queue.size == 0 || !sendFacts || p.stream.active()) {
		b = p.appendMail(b, false)
		d.transit, d.mailBytes = len(b) > start, d.mailBytes+len(b)-start
	}
	start = len(b)
	if sendFacts && (p.stream.unsent == 0 || p.queue.urgent()) {
		b = p.appendFacts(b)
		d.factBytes = len(b) - start
	}
	if d.facts == 0 && p.stream.unsent != 0 {
		b = p.appendPiece(b)
	}
	return b
}

func (p *peer) appendJobs(b []byte, mark uint8) []byte {
	x, d := p.x, &p.x.draft
	quiet := p.queue.asked == 0 && p.claims.backlog(x.now) == packet.BacklogNone
	turn := reconcile.Turn{
		Packet: mark, Limit: p.mtu, Scratch: x.scratch[:],
		Tell: x.now >= p.tellAt, History: quiet || p.dataPackets >= historyEvery,
	}
	start := len(b)
	b = p.agenda.Append(b, &turn)
	d.jobs, d.told, d.history = len(b) > start, turn.Told, turn.History
	d.crowded = d.crowded || turn.Crowded
	return b
}

// appendFacts fills the rest of a packet. The order picks the first fact, and
// that source's others follow, since they pack best.
func (p *peer) appendFacts(b []byte) []byte {
	x, l, q, d := p.x, p.x.ledger, &p.queue, &p.x.draft
	if p.pushedPackets >= promoteEvery {
		p.pushedPackets = 0
		q.promote(p.mtu/32 + 1)
	}
	x.packer.Reset()
	var class rank
	for source := Slot(0); q.size > 0; {
		var tk *ticket
		if source != 0 {
			tk = q.peek(source)
		}
		if tk == nil || tk.rank.class() != class {
			best := q.best()
			if best == 0 {
				break
			}
			if tk == nil || q.peek(best).rank.class() < tk.rank.class() {
				source, tk = best, q.peek(best)
			}
			class = tk.rank.class()
		}
		s := tk.fact.Slot
		o := l.Load(x.now, s)
		if o == nil {
			p.retryRound()
		}
		if o == nil || !p.passes(o) || !p.carries(l.At(s)) {
			q.release(q.pop(source))
			continue
		}
		src := l.Source(source)
		how := packet.Packing{
			FullName: p.wantsFullNames || !p.knows.Has(source) || !src.Observer.Is(&o.Observer) || src.Lane != wire.Lane(o.Seq),
			Doubt:    l.Doubt(s), Coarse: p.mtu < coarseBelow && o.AgeMS > coarseAbove,
		}
		var fits bool
		if b, fits = x.packer.Append(b, p.mtu, o, how); !fits {
			d.crowded = true
			if d.facts == 0 && !p.stream.active() && !p.streamFact(o, how, source) {
				continue
			}
			break
		}
		t := q.pop(source)
		tk.next, d.facts, d.shortNames = d.facts, t, d.shortNames || !how.FullName
		d.ages = true
	}
	return b
}

func (p *peer) commitPacket() {
	x, f, d := p.x, &p.flight, &p.x.draft
	p.inbound.acked()
	p.toldFull, p.transit.stampDue = d.header.Full, false
	if d.ping {
		p.transit.sentPing(x.now)
	}
	if d.check {
		p.toldRoot, p.checkedAt, p.checkLost, p.finished = x.ledger.Root().Root, x.now, false, 0
		if !d.hello {
			p.checks = min(p.checks, 254) + 1
		}
	}
	if !d.header.Numbered {
		return
	}
	if d.hello && p.mode == modeOpening {
		p.hellos = min(p.hellos, maxHellos) + 1
	}
	if d.probe {
		f.backoff++
		if f.backoff > 2 {
			f.backoff, f.window = min(f.backoff, 24), max(f.window/2, min(minWindow, len(f.packets)))
		}
	}
	if f.unasked == 0 {
		f.askedAt = x.now
	}
	f.unasked++
	if d.header.AckNow {
		f.unasked = 0
	}
	d.sentAt, d.sent, d.inFlight = x.now, true, true
	*f.at(f.next) = d.cargo
	f.next++
	f.sentAt = x.now

	if d.told {
		p.tellAt = x.now + p.tellGap()
	}
	if d.history {
		p.dataPackets = 0
	}
	if d.jobs || d.factBytes > 0 {
		p.activeAt = x.now
	}
	p.lastFind, p.lastTransit = d.jobs && d.facts == 0, d.transit
	if d.factBytes > 0 {
		p.dataPackets++
		if p.pushed {
			p.pushed = false
			p.pushedPackets++
		}
	}
}
