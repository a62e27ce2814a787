package fast

import (
	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/internal/reconcile"
	"github.com/tines/tines/internal/table"
	"github.com/tines/tines/wire"
)

const (
	// A fact is part of a stream if it is at most streamGap old, and the one before it on its topic
	// is at most that much older, in ms.
	streamGap = 2500
	// News of a stream waits for a packet that is going anyway: so long for each peer, up to a limit, in ms.
	waitPerPeer, longestWait = 50, 1500
)

// announcer decides when the peer is told of relayed facts, which it may get at first hand.
//
// In a crowd, every robot would tell every other of each fact. So, as in Plumtree, it turns lazy
// about a stream that has been seen to reach both sides by other ways. The whole crowd then
// announces about every other fact of it, which is enough for a peer that has lost its supply.
type announcer struct {
	*path
	// elsewhere is the sources of which the peer has announced facts that this node already had.
	elsewhere table.Set
	// None may go before earliest, and none needs a packet of its own before aloneAt.
	earliest, aloneAt Tick
	// sweepAt is when to look for streams that have ended with facts unannounced, or Never.
	sweepAt Tick
}

func (a *announcer) reset() {
	a.elsewhere.Clear()
	a.earliest, a.aloneAt, a.sweepAt = 0, 0, wire.Never
}

// told is reconcile.Peer.Told.
func (a *announcer) told(source Slot, needless bool) { a.elsewhere.Put(source, needless) }

// plan returns the positions to announce for a relayed fact, if any. waiting says that others are yet to go.
func (a *announcer) plan(entry Slot, waiting bool) (r packet.Range, announce bool) {
	x := a.Ledger.Index
	e := x.At(entry)
	r = packet.Range{Lo: e.Pos(), End: e.Pos() + 1}
	stream := len(a.Peers) > 2 && a.inStream(entry)
	if stream && a.elsewhere.Has(e.Source) {
		every := a.every()
		if (r.End+wire.Mix(uint64(e.Source)<<32|uint64(a.salt())))%every != 0 {
			a.sweepAt = min(a.sweepAt, a.Now+streamGap)
			a.Wake = min(a.Wake, a.sweepAt)
			return r, false
		}
		r.Lo = r.End - min(every, r.End)
	}
	if !waiting {
		a.earliest = max(a.earliest, a.Now+a.crowdDelay())
		a.aloneAt = a.earliest + min(waitPerPeer*Tick(len(a.Peers)), longestWait)
	}
	if !stream {
		a.aloneAt = 0
	}
	if x.Topic(e.Topic).Priority > 0 {
		a.earliest = min(a.earliest, a.Now+a.crowdDelay()/4)
	}
	return r, true
}

// every is how many facts of a stream go to one lazy announcement.
func (a *announcer) every() uint64 { return 2 * uint64(max(len(a.Peers)-1, 1)) }

// sweep announces the last facts of the streams that have just ended, since no later one will.
func (a *announcer) sweep(c *reconcile.Reconciler) {
	if a.Now < a.sweepAt {
		return
	}
	since := int64(a.sweepAt) - 2*streamGap
	a.sweepAt = wire.Never
	for s := a.elsewhere.After(0); s != 0; s = a.elsewhere.After(s) {
		switch src := a.Ledger.Index.Source(s); {
		case src.Newest >= int64(a.Now)-streamGap:
			a.sweepAt = a.Now + streamGap
		case src.Newest >= since:
			c.Announce(src.Tag, packet.Range{Lo: src.End - min(a.every(), src.End), End: src.End})
		}
	}
}

func (a *announcer) inStream(entry Slot) bool {
	x := a.Ledger.Index
	e := x.At(entry)
	if x.Topic(e.Topic).Priority > 0 || x.Born(e) < int64(a.Now)-streamGap {
		return false
	}
	before := x.Beside(entry, false)
	return before != 0 && x.Born(e)-x.Born(x.At(before)) <= streamGap
}

// salt differs from pair to pair, so that neighbours announce different facts.
func (a *announcer) salt() uint32 {
	return packet.RecipientOf(&a.ID) + 3*packet.RecipientOf(&a.Ledger.ID)
}

// dueAt returns when announcements may go, given whether a packet is going anyway.
func (a *announcer) dueAt(riding bool) Tick {
	if riding {
		return a.earliest
	}
	return max(a.earliest, a.aloneAt)
}

func (a *announcer) onSent() {
	gap := max(4*a.rtt.framePace(), min(100*Tick(len(a.Peers)), 1000))
	a.earliest = a.Now + gap + 4*a.crowdDelay()
}
