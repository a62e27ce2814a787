package sim

import (
	"time"

	"github.com/tines/tines/wire"
)

// ledger is the observer's view of a run: every fact, and who it has reached.
// Facts are numbered in the order they were made.
type ledger struct {
	facts  []fact
	byID   map[wire.ID]int
	series map[seriesKey]int
	topics []string
	// reached holds, for each robot, the facts that it ever had.
	reached []bitset
	// copies counts arrivals at a robot that never had the fact, and onCopy hears of them.
	copies int
	onCopy func(fact int)
}

type fact struct {
	born   time.Duration
	series int
	size   int // of topic and payload
}

// A series is one observer's facts on one topic.
type seriesKey struct {
	observer wire.NodeID
	topic    string
}

func (l *ledger) add(id wire.ID, o *wire.Observation, born time.Duration) int {
	if f, ok := l.byID[id]; ok {
		return f
	}
	key := seriesKey{o.Observer, string(o.Topic)}
	series, ok := l.series[key]
	if !ok {
		series = len(l.topics)
		l.series[key] = series
		l.topics = append(l.topics, key.topic)
	}
	l.byID[id] = len(l.facts)
	l.facts = append(l.facts, fact{born, series, len(o.Topic) + len(o.Payload)})
	return len(l.facts) - 1
}

func (l *ledger) arrive(robot, fact int) {
	if l.reached[robot].has(fact) {
		return
	}
	l.reached[robot].set(fact)
	l.copies++
	if l.onCopy != nil {
		l.onCopy(fact)
	}
}

type bitset []uint64

func (b bitset) word(i int) uint64 {
	if i < len(b) {
		return b[i]
	}
	return 0
}

func (b bitset) has(i int) bool { return b.word(i/64)>>(i%64)&1 != 0 }
func (b bitset) clear(i int)    { b[i/64] &^= 1 << (i % 64) }

func (b *bitset) set(i int) {
	for len(*b) <= i/64 {
		*b = append(*b, 0)
	}
	(*b)[i/64] |= 1 << (i % 64)
}
