package exchange

import (
	"math"

	"github.com/tines/tines/internal/index"
	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/internal/table"
	"github.com/tines/tines/wire"
)

// A rank orders one source's queued facts, least first. From the top it holds
// the class (priority, then rare topics before the rest, then latest
// before history), how early the fact was
// written, and two flags.
type rank uint64

const (
	rankPushed rank = 1 << iota // not asked for
	rankFlying                  // sent, and in no heap
	posShift   = iota
	classShift = posShift + wire.LaneShift
	// promoted is the class of a fact whose turn has come whatever its topic.
	promoted = 0
	// The low bits of a class.
	classHistory, classCommon = 1, 2
)

func (r rank) class() rank   { return r >> classShift }
func (r rank) history() bool { return r.class()&classHistory != 0 }
func (r rank) rare() bool    { return r.class()&classCommon == 0 }

// ticket is a queued fact: a node of its source's pairing heap or, once sent, of
// its packet's list.
type ticket struct {
	rank        rank
	fact        index.Ref
	child, next Slot
}

// queue is the facts owed to one peer.
type queue struct {
	index   *index.Index
	tickets table.Pool[ticket]
	limit   int
	heaps   table.Column[Slot] // by source
	// behind is how many seconds of each source's writing the peer lacks.
	behind table.Column[uint32]
	// pending is the entries that are queued or in flight.
	pending table.Set
	// size counts the tickets in heaps, asked those that were not pushed, and
	// latest those of them that are not history.
	size, asked, latest int
	// cursor is where promote goes on from.
	cursor Slot
	// overflowed says that a fact was left out, so another round is needed.
	overflowed bool
}

func newQueue(x *index.Index, sizes index.Sizes, size table.Size) queue {
	sizes.Entries.Max++
	return queue{
		index: x, tickets: table.NewPool[ticket](size), limit: size.Max,
		heaps: table.NewColumn[Slot](sizes.Sources), behind: table.NewColumn[uint32](sizes.Sources),
		pending: table.NewSet(sizes.Entries),
	}
}

func (q *queue) reset() {
	q.tickets.Reset()
	q.pending.Clear()
	clear(q.heaps)
	clear(q.behind)
	q.size, q.asked, q.latest, q.overflowed = 0, 0, 0, false
}

func (q *queue) backlog() packet.Backlog {
	switch {
	case q.latest > 0:
		return packet.BacklogLatest
	case q.asked > 0:
		return packet.BacklogHistory
	}
	return packet.BacklogNone
}

func (q *queue) rankOf(e *index.Entry) rank {
	class := rank(128-int(q.index.Topic(e.Topic).Priority)) << 2
	if !q.index.Rare(e.Topic) {
		class |= classCommon
	}
	if !e.Latest {
		class |= classHistory
	}
	return class<<classShift | rank(wire.MaxPos-e.Pos())<<posShift
}

// keptForRare is the last of the room, which only rare topics may take.
func (q *queue) keptForRare() int { return q.limit / 16 }

// add queues a fact. Common history leaves a quarter of the room for the rest.
func (q *queue) add(s Slot, flags rank) {
	if q.pending.Has(s) {
		return
	}
	r, kept := q.rankOf(q.index.At(s)), 0
	switch {
	case r.rare():
	case r.history():
		kept = q.limit / 4
	default:
		kept = q.keptForRare()
	}
	if q.tickets.Room() <= kept {
		q.overflowed = true
		return
	}
	t := q.tickets.Take()
	*q.tickets.At(t) = ticket{rank: r | flags, fact: q.index.Ref(s)}
	q.pending.Add(s)
	q.push(t)
}

// push puts a ticket in its heap, or frees it if its fact has gone.
func (q *queue) push(t Slot) {
	tk := q.tickets.At(t)
	if !q.index.Live(tk.fact) {
		q.release(t)
		return
	}
	tk.rank, tk.child, tk.next = tk.rank&^rankFlying, 0, 0
	heap := q.heaps.At(q.index.At(tk.fact.Slot).Source)
	*heap = q.meld(*heap, t)
	q.tally(tk.rank, 1)
}

func (q *queue) tally(r rank, n int) {
	q.size += n
	if r&rankPushed == 0 {
		q.asked += n
		if !r.history() {
			q.latest += n
		}
	}
}

// release frees a ticket that is in no heap.
func (q *queue) release(t Slot) {
	tk := q.tickets.At(t)
	if q.index.Live(tk.fact) {
		q.pending.Remove(tk.fact.Slot)
	}
	tk.fact = index.Ref{}
	q.tickets.Release(t)
}

func (q *queue) meld(a, b Slot) Slot {
	if a == 0 || b == 0 {
		return a | b
	}
	if q.tickets.At(b).rank < q.tickets.At(a).rank {
		a, b = b, a
	}
	q.tickets.At(b).next, q.tickets.At(a).child = q.tickets.At(a).child, b
	return a
}

// pop takes the first ticket out of a source's heap.
func (q *queue) pop(source Slot) Slot {
	first := q.heaps[source]
	tk := q.tickets.At(first)
	var pairs, root Slot
	for a := tk.child; a != 0; {
		b, rest := q.tickets.At(a).next, Slot(0)
		if b != 0 {
			rest = q.tickets.At(b).next
		}
		pair := q.meld(a, b)
		q.tickets.At(pair).next, pairs, a = pairs, pair, rest
	}
	for pairs != 0 {
		rest := q.tickets.At(pairs).next
		root, pairs = q.meld(root, pairs), rest
	}
	q.heaps[source] = root
	q.tally(tk.rank, -1)
	tk.rank |= rankFlying
	return first
}

// peek returns the first ticket of a source, after dealing with any that have
// been trimmed or superseded while they waited.
func (q *queue) peek(source Slot) *ticket {
	for q.heaps[source] != 0 {
		tk := q.tickets.At(q.heaps[source])
		live := q.index.Live(tk.fact)
		if live && (tk.rank.history() || tk.rank.class() == promoted || q.index.At(tk.fact.Slot).Latest) {
			return tk
		}
		t := q.pop(source)
		if live {
			tk.rank = q.rankOf(q.index.At(tk.fact.Slot))
		}
		q.push(t)
	}
	return nil
}

// standing is how a source's first fact compares with those of other sources.
type standing struct {
	class  rank
	behind uint32
	born   int64
}

func (s standing) beats(other standing) bool {
	switch {
	case s.class != other.class:
		return s.class < other.class
	case s.behind != other.behind:
		return s.behind > other.behind
	}
	return s.born > other.born
}

// best returns the source whose fact should go next, or 0. Among latest facts,
// news goes first, then what corrects the peer's beliefs the most.
func (q *queue) best() (best Slot) {
	var leader standing
	for source := Slot(1); q.size > 0 && int(source) < len(q.heaps); source++ {
		tk := q.peek(source)
		if tk == nil {
			continue
		}
		s := standing{class: tk.rank.class(), born: q.index.Born(q.index.At(tk.fact.Slot))}
		if tk.rank&rankPushed != 0 {
			s.behind = math.MaxUint32
		} else if !tk.rank.history() {
			s.behind = *q.behind.At(source)
		}
		if best == 0 || s.beats(leader) {
			best, leader = source, s
		}
	}
	return best
}

// setBehind notes that the peer has seen a source's facts only below pos.
func (q *queue) setBehind(source Slot, pos uint64) {
	x, behind := q.index, int64(math.MaxUint32)
	if _, n := x.Below(source, pos); pos > 0 && x.Nth(source, max(n, 1)-1) != 0 {
		behind = (x.Source(source).Newest - x.Born(x.At(x.Nth(source, max(n, 1)-1)))) / 1000
	}
	*q.behind.At(source) = uint32(min(max(behind, 0), math.MaxUint32-1))
}

// urgent reports whether a fact of raised priority is waiting.
func (q *queue) urgent() bool {
	best := q.best()
	return best != 0 && q.index.Topic(q.index.At(q.peek(best).fact.Slot).Topic).Priority > 0
}

// promote puts n tickets first. It goes round them all, so that none waits for
// ever behind a stream of newer facts.
func (q *queue) promote(n int) {
	for range q.tickets.Top() {
		if n == 0 || q.tickets.Room() == 0 {
			return
		}
		q.cursor = q.cursor%q.tickets.Top() + 1
		if old := q.tickets.At(q.cursor); q.index.Live(old.fact) && old.rank&rankFlying == 0 && old.rank.class() != promoted {
			t := q.tickets.Take()
			*q.tickets.At(t) = ticket{rank: old.rank&(1<<classShift-1) | rankPushed, fact: old.fact}
			old.fact = index.Ref{}
			q.push(t)
			n--
		}
	}
}

// drain frees every ticket that is not in flight, but for so many of rare topics.
func (q *queue) drain(keep int) {
	var kept Slot
	for source := range q.heaps {
		for q.heaps[source] != 0 {
			t := q.pop(Slot(source))
			if tk := q.tickets.At(t); keep > 0 && tk.rank.rare() {
				tk.next, kept, keep = kept, t, keep-1
			} else {
				q.release(t)
			}
		}
	}
	for kept != 0 {
		t := kept
		kept = q.tickets.At(t).next
		q.push(t)
	}
}
