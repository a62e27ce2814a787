package fast

import (
	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/internal/session"
	"github.com/tines/tines/internal/table"
	"github.com/tines/tines/wire"
)

const (
	// promoteEvery is the packets of pushed facts between turns for whatever has waited.
	promoteEvery = 8
	// On a link whose frames are smaller than coarseBelow, an age above coarseAbove
	// is sent to the second.
	coarseBelow = 512
	coarseAbove = 600_000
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
	// known is the sources whose short name the peer can resolve.
	known table.Set

	state senderState
	// holdUntil keeps pushed facts from going ahead of better ones still to be found.
	holdUntil Tick
	// fullNames says that the peer has asked for observers to be spelt out.
	fullNames bool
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
	f.queue, f.known = newFactQueue(p.Ledger.Index, &p.group.sizes), table.NewSet(p.group.sizes.Sources)
}

func (f *factSender) reset() {
	f.queue.reset()
	f.known.Clear()
	f.state, f.holdUntil, f.fullNames = peerHasRoom, 0, false
	f.peerStored, f.finished, f.pushed, f.pushedPackets = false, 0, false, 0
}

func (f *factSender) hearHeader(h *packet.Header) {
	f.state = peerHasRoom
	if h.Full {
		f.state = peerFull
		f.queue.drain(0)
	}
	f.fullNames = f.fullNames || h.FullNames
}

// hasRoom is reconcile.Peer.HasRoom.
func (f *factSender) hasRoom() (here, there bool) { return !f.Ledger.Full(), f.state != peerFull }

// peerKnows is reconcile.Peer.Knows.
func (f *factSender) peerKnows(source Slot) { f.known.Add(source) }

// queueRange is reconcile.Peer.Queue.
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

func (f *factSender) hasData() bool { return f.queue.size > 0 && f.Now >= f.holdUntil }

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
	q, packer := &f.queue, &f.group.packer
	if f.pushedPackets >= promoteEvery {
		f.pushedPackets = 0
		q.promote(f.MTU/32 + 1)
	}
	packer.Reset()
	for source, class := q.next(0, 0); source != 0; source, class = q.next(source, class) {
		entry := q.peek(source).fact.Slot
		o := f.Ledger.Load(f.Now, entry)
		if o == nil || !f.Passes(o) || !f.Carries(f.Ledger.Index.At(entry)) {
			out.unreadable = out.unreadable || o == nil
			q.release(q.pop(source))
			continue
		}
		how := f.packing(o, entry)
		bytes, fits := packer.Append(out.bytes, out.limit, o, how)
		if !fits {
			out.crowded = true
			if out.sent.facts == 0 && f.fragmenter.state == notCutting && !f.fragmenter.startFact(o, how, source) {
				continue
			}
			return
		}
		out.grow(bytes, &out.cost.Fact)
		queued := q.pop(source)
		q.pool.At(queued).next, out.sent.facts = out.sent.facts, queued
		out.sent.shortNames = out.sent.shortNames || !how.FullName
		out.stamped = true
	}
}

func (f *factSender) packing(o *wire.Observation, entry Slot) packet.Packing {
	source := f.Ledger.Index.At(entry).Source
	src := f.Ledger.Index.Source(source)
	return packet.Packing{
		FullName: f.fullNames || !f.known.Has(source) || !src.Observer.Is(&o.Observer) || src.Lane != wire.Lane(o.Seq),
		Doubt:    f.Ledger.Ages.Doubt(entry), Coarse: f.MTU < coarseBelow && o.AgeMS > coarseAbove,
	}
}

func (f *factSender) onSent(out *builder) {
	if f.pushed && out.cost.Fact > 0 {
		f.pushed = false
		f.pushedPackets++
	}
}

// onAcked finishes with a packet's facts, unless it was only their short names that the peer refused.
func (f *factSender) onAcked(p *sentPacket) {
	if p.state == refused && p.shortNames && f.fullNames {
		f.onLost(p)
		return
	}
	for queued := p.facts; queued != 0; {
		next := f.queue.pool.At(queued).next
		f.finish(queued, p.state == acked)
		queued = next
	}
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
		e := f.Ledger.Index.At(fact.Slot)
		f.peerStored = true
		f.known.Add(e.Source)
		f.Events.Push(session.Delivered, f.Peer, &e.ID)
	}
	f.queue.release(queued)
}
