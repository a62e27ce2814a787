package fast

import (
	"math"

	"github.com/tines/tines/internal/index"
	"github.com/tines/tines/internal/session"
	"github.com/tines/tines/internal/table"
	"github.com/tines/tines/wire"
)

// A rank orders one source's queued facts, least first. From the top it holds
// the class (priority, then the bits below), how early the fact was written, and some flags.
type rank uint64

const (
	rankPushed   rank = 1 << iota // not asked for
	rankInFlight                  // sent, and in no heap
	rankResent                    // the peer could not make it out, so it relies on less
	rankAlone                     // to be sent with no link, and its observer spelt out
	posShift     = iota
	classShift   = posShift + wire.LaneShift
	// promoted is the class of a fact whose turn has come whatever its topic.
	promoted = 0
	// The low bits of a class put what is small before what is large. First come the latest facts
	// of rare topics, then those of families with few series, then the history of rare topics,
	// then the other latest facts, then the other history.
	classCommon, classHistory, classBulk = 1, 2, 4
	priorityShift                        = 3
)

func (r rank) class() rank   { return r >> classShift }
func (r rank) history() bool { return r.class()&classHistory != 0 }
func (r rank) rare() bool    { return r.class()&classCommon == 0 }

// mayRely returns how much the fact may take for granted.
func (r rank) mayRely() reliance {
	switch {
	case r&rankAlone != 0:
		return standAlone
	case r&rankResent != 0:
		return onLatest
	}
	return onHistory
}

// patient reports whether it is common history, with no raised priority.
func (r rank) patient() bool { return r.history() && !r.rare() && r.class() >= priorityClass(0) }

func priorityClass(priority int8) rank { return rank(128-int(priority)) << priorityShift }

// queuedFact is a node of its source's pairing heap or, once sent, of
// its packet's list.
type queuedFact struct {
	rank        rank
	fact        index.Ref
	child, next Slot
}

// factQueue is the facts owed to one peer, in the order in which they should go.
type factQueue struct {
	index *index.View
	pool  table.Pool[queuedFact]
	limit int
	heaps table.Column[Slot] // by source
	// behind is how many seconds of each source's writing the peer lacks.
	behind table.Column[uint32]
	// pending is the entries that are queued or in flight.
	pending table.Set
	// size counts the facts in heaps, asked those that were not pushed, and
	// latest those of them that are not history. patient counts the facts that can give way to the peer's.
	size, asked, latest, patient int
	// cursor is where promote goes on from.
	cursor Slot
	// overflowed says that a fact was left out, so another round is needed.
	overflowed bool
}

func newFactQueue(x *index.View, sizes *session.Sizes) factQueue {
	return factQueue{
		index: x, pool: table.NewPool[queuedFact](sizes.Queue), limit: sizes.Queue.Max,
		heaps: table.NewColumn[Slot](sizes.Sources), behind: table.NewColumn[uint32](sizes.Sources),
		pending: table.NewSet(sizes.Entries),
	}
}

func (q *factQueue) reset() {
	q.pool.Reset()
	q.pending.Clear()
	clear(q.heaps)
	clear(q.behind)
	q.size, q.asked, q.latest, q.patient, q.overflowed = 0, 0, 0, 0, false
}

func (q *factQueue) rankOf(e *index.Entry) rank {
	class := priorityClass(q.index.Topic(e.Topic).Priority)
	if !e.Latest {
		class |= classHistory
	}
	if !q.index.Rare(e.Topic) {
		class |= classCommon
		if !e.Latest || q.index.Wide(e.Topic) {
			class |= classBulk
		}
	}
	return class<<classShift | rank(wire.MaxPos-e.Pos())<<posShift
}

// keptForRare is the last of the room, which only rare topics may take.
func (q *factQueue) keptForRare() int { return q.limit / 16 }

// add queues a fact. Common history leaves a quarter of the room for the rest.
func (q *factQueue) add(s Slot, flags rank) {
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
	if q.pool.Room() <= kept {
		q.overflowed = true
		return
	}
	t := q.pool.Take()
	*q.pool.At(t) = queuedFact{rank: r | flags, fact: q.index.Ref(s)}
	q.pending.Add(s)
	q.push(t)
}

// push puts a fact in its heap, or frees it if it has been trimmed.
func (q *factQueue) push(t Slot) {
	f := q.pool.At(t)
	if !q.index.Live(f.fact) {
		q.release(t)
		return
	}
	f.rank, f.child, f.next = f.rank&^rankInFlight, 0, 0
	heap := q.heaps.At(q.index.At(f.fact.Slot).Source)
	*heap = q.meld(*heap, t)
	q.tally(f.rank, 1)
}

func (q *factQueue) tally(r rank, n int) {
	q.size += n
	if r.patient() {
		q.patient += n
	}
	if r&rankPushed == 0 {
		q.asked += n
		if !r.history() {
			q.latest += n
		}
	}
}

// release frees a fact that is in no heap.
func (q *factQueue) release(t Slot) {
	f := q.pool.At(t)
	if q.index.Live(f.fact) {
		q.pending.Remove(f.fact.Slot)
	}
	f.fact = index.Ref{}
	q.pool.Release(t)
}

func (q *factQueue) meld(a, b Slot) Slot {
	if a == 0 || b == 0 {
		return a | b
	}
	if q.pool.At(b).rank < q.pool.At(a).rank {
		a, b = b, a
	}
	q.pool.At(b).next, q.pool.At(a).child = q.pool.At(a).child, b
	return a
}

// pop takes the first fact out of a source's heap.
func (q *factQueue) pop(source Slot) Slot {
	first := q.heaps[source]
	f := q.pool.At(first)
	var pairs, root Slot
	for a := f.child; a != 0; {
		b, rest := q.pool.At(a).next, Slot(0)
		if b != 0 {
			rest = q.pool.At(b).next
		}
		pair := q.meld(a, b)
		q.pool.At(pair).next, pairs, a = pairs, pair, rest
	}
	for pairs != 0 {
		rest := q.pool.At(pairs).next
		root, pairs = q.meld(root, pairs), rest
	}
	q.heaps[source] = root
	q.tally(f.rank, -1)
	f.rank |= rankInFlight
	return first
}

// peek returns the first fact of a source, after dealing with any that have
// been trimmed or superseded while they waited.
func (q *factQueue) peek(source Slot) *queuedFact {
	for q.heaps[source] != 0 {
		f := q.pool.At(q.heaps[source])
		live := q.index.Live(f.fact)
		if live && (f.rank.history() || f.rank.class() == promoted || q.index.At(f.fact.Slot).Latest) {
			return f
		}
		t := q.pop(source)
		if live {
			f.rank = q.rankOf(q.index.At(f.fact.Slot))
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
func (q *factQueue) best() (best Slot) {
	var leader standing
	for source := Slot(1); q.size > 0 && int(source) < len(q.heaps); source++ {
		f := q.peek(source)
		if f == nil {
			continue
		}
		s := standing{class: f.rank.class(), born: q.index.Born(q.index.At(f.fact.Slot))}
		if f.rank&rankPushed != 0 {
			s.behind = math.MaxUint32
		} else if !f.rank.history() {
			s.behind = *q.behind.At(source)
		}
		if best == 0 || s.beats(leader) {
			best, leader = source, s
		}
	}
	return best
}

// next returns the source whose first fact goes next in a packet, or 0, and that fact's class.
// It is given the same of the fact before, or zeros. It stays with one source for as long as
// no other has a better class, since one source's facts pack best.
func (q *factQueue) next(source Slot, class rank) (Slot, rank) {
	var first *queuedFact
	if source != 0 {
		first = q.peek(source)
	}
	if first != nil && first.rank.class() == class {
		return source, class
	}
	best := q.best()
	if best == 0 {
		return 0, 0
	}
	if bestClass := q.peek(best).rank.class(); first == nil || bestClass < first.rank.class() {
		return best, bestClass
	}
	return source, first.rank.class()
}

// setBehind notes that the peer has seen a source's facts only below pos.
func (q *factQueue) setBehind(source Slot, pos uint64) {
	x, behind := q.index, int64(math.MaxUint32)
	if _, n := x.Below(source, pos); pos > 0 && x.Nth(source, max(n, 1)-1) != 0 {
		behind = (x.Source(source).Newest - x.Born(x.At(x.Nth(source, max(n, 1)-1)))) / 1000
	}
	*q.behind.At(source) = uint32(min(max(behind, 0), math.MaxUint32-1))
}

// urgent reports whether a fact of raised priority is waiting.
func (q *factQueue) urgent() bool {
	best := q.best()
	return best != 0 && q.index.Topic(q.index.At(q.peek(best).fact.Slot).Topic).Priority > 0
}

// promote puts n facts first. It goes round them all, so that none waits for
// ever behind a stream of newer facts.
func (q *factQueue) promote(n int) {
	for range q.pool.Top() {
		if n == 0 || q.pool.Room() == 0 {
			return
		}
		q.cursor = q.cursor%q.pool.Top() + 1
		if old := q.pool.At(q.cursor); q.index.Live(old.fact) && old.rank&rankInFlight == 0 && old.rank.class() != promoted {
			t := q.pool.Take()
			*q.pool.At(t) = queuedFact{rank: old.rank&(1<<classShift-1) | rankPushed, fact: old.fact}
			old.fact = index.Ref{}
			q.push(t)
			n--
		}
	}
}

// drain frees every fact that is not in flight, but for so many of rare topics.
func (q *factQueue) drain(keep int) {
	var kept Slot
	for source := range q.heaps {
		for q.heaps[source] != 0 {
			t := q.pop(Slot(source))
			if f := q.pool.At(t); keep > 0 && f.rank.rare() {
				f.next, kept, keep = kept, t, keep-1
			} else {
				q.release(t)
			}
		}
	}
	for kept != 0 {
		t := kept
		kept = q.pool.At(t).next
		q.push(t)
	}
}
