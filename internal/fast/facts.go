package fast

import (
	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/internal/session"
)

const (
	// promoteEvery is the packets of pushed facts between turns for whatever has waited.
	promoteEvery = 8
	// maxYields is the turns in a row that history gives up to the peer's latest facts.
	maxYields = 2
)

type senderState uint8

const (
	peerHasRoom senderState = iota
	peerFull                // nothing is queued until it says otherwise
)

// factSender sends the facts that the peer lacks, until it has stored or refused each.
type factSender struct {
	*path
	fragmenter *fragmenter
	queue      factQueue
	holdings   holdings

	state senderState
	// holdUntil keeps pushed facts from going ahead of better ones still to be found.
	holdUntil Tick
	// A small radio is half duplex, so history gives up some turns while the peer has latest facts
	// to send. yields counts them, and yieldUntil ends one that the peer does not use.
	yields     int
	yieldUntil Tick
	// unresolved is the flag of the peer's last header.
	unresolved bool
	// peerStored says that it has stored a fact since the last round, and finished counts
	// those that it has stored or refused since this node's last Check.
	peerStored bool
	finished   int
	// pushedPackets counts those that followed a push, since the last promotion.
	pushed        bool
	pushedPackets int
	// urgentOnly is for visit.
	urgentOnly bool
}

func (f *factSender) init(p *path, fragmenter *fragmenter) {
	f.path, f.fragmenter = p, fragmenter
	f.queue, f.holdings = newFactQueue(p.Ledger.Index, &p.group.sizes), newHoldings(p.Ledger.Index, p.group.sizes.Sources)
}

func (f *factSender) reset() {
	f.queue.reset()
	f.holdings.reset()
	f.state, f.holdUntil, f.yields, f.yieldUntil = peerHasRoom, 0, 0, 0
	f.peerStored, f.finished, f.pushed, f.pushedPackets = false, 0, false, 0
}

func (f *factSender) hearHeader(h *packet.Header) {
	f.state = peerHasRoom
	if h.Full {
		f.state = peerFull
		f.queue.drain(0)
	}
	f.unresolved, f.yieldUntil = h.Unresolved, 0
	if h.Backlog == packet.BacklogLatest && f.smallRadio() && f.yields < maxYields {
		f.yields++
		f.yieldUntil = f.Now + f.rtt.framePace()
	}
}

// hasRoom is reconcile.Peer.HasRoom.
func (f *factSender) hasRoom() (here, there bool) { return !f.Ledger.Full(), f.state != peerFull }

// queueRange queues the facts held at some positions, or only the latest of raised priority.
func (f *factSender) queueRange(source Slot, r packet.Range, urgentOnly bool) {
	x := f.Ledger.Index
	if f.state == peerFull || urgentOnly && x.Source(source).Priority <= 0 {
		return
	}
	if r.End == x.Source(source).End {
		f.queue.setBehind(source, r.Lo)
	}
	f.urgentOnly = urgentOnly
	x.Descend(source, r, f.visit)
}

func (f *factSender) visit(entry Slot) (more bool) {
	x := f.Ledger.Index
	if e := x.At(entry); f.Carries(e) && (!f.urgentOnly || e.Latest && x.Topic(e.Topic).Priority > 0) {
		f.holdUntil = 0
		f.queue.add(entry, 0)
	}
	return f.queue.pool.Room() > 0 || !f.queue.overflowed
}

// push queues a fact that this node has just written.
func (f *factSender) push(entry Slot) {
	if f.queue.pool.Room() <= f.queue.keptForRare() {
		// The link cannot keep up. A later round finds what is dropped here.
		f.queue.drain(f.queue.limit / 4)
		f.queue.overflowed = true
	}
	f.pushed = true
	f.queue.add(entry, rankPushed)
}

func (f *factSender) hasData() bool { return f.queue.size > 0 && f.Now >= f.sendAt() }

// sendAt returns when the queued facts may go.
func (f *factSender) sendAt() Tick {
	if f.queue.patient == f.queue.size {
		return max(f.holdUntil, f.yieldUntil)
	}
	return f.holdUntil
}

// backlog is what is left of the facts that the peer asked for.
func (f *factSender) backlog() packet.Backlog {
	switch {
	case f.queue.latest > 0:
		return packet.BacklogLatest
	case f.queue.asked > 0, f.fragmenter.state == cuttingFact && f.fragmenter.hasData():
		return packet.BacklogHistory
	}
	return packet.BacklogNone
}

// append fills the rest of a packet.
func (f *factSender) append(out *builder) {
	if f.Now < f.holdUntil {
		return
	}
	q, packer, recent := &f.queue, &f.group.packer, &f.group.recent
	if f.pushedPackets >= promoteEvery {
		f.pushedPackets = 0
		q.promote(f.MTU/32 + 1)
	}
	packer.Reset()
	recent.count = 0
	for source, class := q.next(0, 0); source != 0; source, class = q.next(source, class) {
		first := q.peek(source)
		entry := first.fact.Slot
		if !f.mayGo(out, entry) {
			q.release(q.pop(source))
			continue
		}
		how := f.plan(entry, first.rank.mayRely())
		o := f.load(entry, &how)
		if o == nil && how.Link.Kind != packet.Unlinked {
			// The fault may be the base's. The packer may have been given that, so the item ends here.
			first.rank |= rankAlone
			f.Wake = 0
			return
		}
		if o == nil {
			out.unreadable = true
			q.release(q.pop(source))
			continue
		}
		bytes, fits := packer.Append(out.bytes, out.limit, o, &how.Packing)
		if !fits {
			out.crowded = true
			if out.sent.facts == 0 && f.fragmenter.state == notCutting {
				f.fragmenter.startFact(entry, &how, source)
			}
			return
		}
		if len(o.Topic) > 0 && o.Topic[0] == '$' {
			out.cost.System += len(bytes) - len(out.bytes)
		}
		out.grow(bytes, &out.cost.Fact)
		if how.Code && f.baseOnTopic(entry, &how) != 0 {
			f.group.codings.note(f.Ledger.Index.At(entry).Topic, packer.Coded())
		}
		recent.add(f.Ledger.Index, entry)
		queued := q.pop(source)
		q.pool.At(queued).next, out.sent.facts = out.sent.facts, queued
		out.sent.relies = max(out.sent.relies, how.relies)
		out.stamped = true
	}
}

// mayGo reports whether a fact passes the link's filter.
func (f *factSender) mayGo(out *builder, entry Slot) bool {
	if !f.Carries(f.Ledger.Index.At(entry)) {
		return false
	}
	if f.Profile.Filter.MaxPayload == 0 {
		return true
	}
	o := f.Ledger.Load(f.Now, entry)
	out.unreadable = out.unreadable || o == nil
	return o != nil && f.Passes(o)
}

func (f *factSender) onSent(out *builder) {
	if out.cost.Fact > 0 {
		f.yields = 0
	}
	if f.pushed && out.cost.Fact > 0 {
		f.pushed = false
		f.pushedPackets++
	}
}

// verdictOn returns what the peer made of a packet that it has just acked.
func (f *factSender) verdictOn(p *sentPacket) verdict {
	switch {
	case p.state == acked:
		return allStored
	case f.unresolved && p.relies != standAlone:
		return unresolved
	}
	return someRefused
}

func (f *factSender) onAcked(p *sentPacket) {
	result := f.verdictOn(p)
	if result == unresolved {
		f.holdings.onUnresolved(p.relies)
	} else if p.facts != 0 {
		f.holdings.onResolved()
	}
	for queued := p.facts; queued != 0; {
		next := f.queue.pool.At(queued).next
		f.settle(queued, result)
		queued = next
	}
}

// settle finishes with a fact, unless the peer could not make out its packet. It then goes again, relying on less.
func (f *factSender) settle(queued Slot, result verdict) {
	if result == unresolved && f.state != peerFull {
		fact := f.queue.pool.At(queued)
		if fact.rank&rankResent != 0 {
			fact.rank |= rankAlone
		}
		fact.rank |= rankResent
		f.queue.push(queued)
		return
	}
	f.finish(queued, result == allStored)
}

// onLost puts a packet's facts back in the queue.
func (f *factSender) onLost(p *sentPacket) {
	for queued := p.facts; queued != 0; {
		next := f.queue.pool.At(queued).next
		if f.state == peerFull {
			f.finish(queued, false)
		} else {
			f.queue.push(queued)
		}
		queued = next
	}
}

func (f *factSender) finish(queued Slot, stored bool) {
	f.finished++
	if fact := f.queue.pool.At(queued).fact; stored && f.Ledger.Index.Live(fact) {
		f.peerStored = true
		f.holdings.add(fact.Slot)
		f.Events.Push(session.Delivered, f.Peer, &f.Ledger.Index.At(fact.Slot).ID)
	}
	f.queue.release(queued)
}
