package sim

import (
	"container/heap"
	"time"
)

// clock is virtual time: a queue of things to do. Those due at one instant
// happen in the order they were scheduled, which makes a run repeatable.
type clock struct {
	now       time.Duration
	queue     events
	scheduled uint64
}

type event struct {
	at    time.Duration
	order uint64
	do    func()
}

func (c *clock) at(t time.Duration, do func()) {
	c.scheduled++
	heap.Push(&c.queue, &event{max(t, c.now), c.scheduled, do})
}

// step does the next thing due by limit, or else moves on to limit.
func (c *clock) step(limit time.Duration) bool {
	if len(c.queue) == 0 || c.queue[0].at > limit {
		c.now = max(c.now, limit)
		return false
	}
	e := heap.Pop(&c.queue).(*event)
	c.now = e.at
	e.do()
	return true
}

type events []*event

func (q events) Len() int      { return len(q) }
func (q events) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q *events) Push(e any)   { *q = append(*q, e.(*event)) }

func (q events) Less(i, j int) bool {
	return q[i].at < q[j].at || q[i].at == q[j].at && q[i].order < q[j].order
}

func (q *events) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
