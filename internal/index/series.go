package index

import (
	"github.com/tines/tines/internal/table"
	"github.com/tines/tines/wire"
)

// A series is the writes of one lane of one observer on one topic, which their seqs put in
// order. Between the series of one observer, ages decide which has its latest fact.

func (x *View) sameSeries(s, other Slot) bool {
	return other != 0 && x.At(s).Name() == x.At(other).Name()
}

// NextSeries returns the last entry of the series that follows that of s in
// one of a topic's trees. It starts from 0 and ends with 0.
func (x *View) NextSeries(tree table.Tree, s Slot) Slot {
	if s == 0 {
		return tree.Last(topicOrder{x})
	}
	return tree.Before(topicOrder{x}, x.seriesStart(s))
}

// OnlySeries returns the latest broadcast of a topic that has one series, or 0.
func (x *View) OnlySeries(t *Topic) Slot {
	if !x.sameSeries(t.Facts.Last, t.Facts.First) {
		return 0
	}
	return t.Facts.Last
}

// LatestMail reports whether a message that is shown is the last of its series.
func (x *View) LatestMail(s Slot) bool {
	return !x.sameSeries(s, x.Topic(x.At(s).Topic).Mail.After(topicOrder{x}, s))
}

// Earliest returns the first write of the series of s.
func (x *View) Earliest(tree table.Tree, s Slot) Slot {
	return tree.After(topicOrder{x}, x.seriesStart(s))
}

// Earlier returns the write before s in its series, or 0.
func (x *View) Earlier(tree table.Tree, s Slot) Slot {
	if before := tree.Before(topicOrder{x}, s); x.sameSeries(s, before) {
		return before
	}
	return 0
}

// Neighbours returns the writes that would come before and after o in its series, or 0.
func (x *View) Neighbours(o *wire.Observation) (before, after Slot) {
	topic := x.FindTopic(o.Topic)
	if topic == 0 {
		return 0, 0
	}
	x.At(x.probe).place(o)
	before, after = x.Topic(topic).Facts.Around(topicOrder{x}, x.probe)
	if !x.sameSeries(x.probe, before) {
		before = 0
	}
	if !x.sameSeries(x.probe, after) {
		after = 0
	}
	return before, after
}

func (x *View) seriesStart(s Slot) Slot {
	e, probe := x.At(s), x.At(x.probe)
	probe.name, probe.order = e.name, e.order&^wire.MaxPos
	return x.probe
}

// WrittenBy reports whether a broadcast is by the observer of a source, in any lane.
func (x *View) WrittenBy(s, source Slot) bool {
	e := x.At(s)
	own := x.Source(e.Source)
	return own.Name == e.Name() && own.Observer.Is(&x.Source(source).Observer)
}

// elect leaves one latest fact to an observer that has several lanes: the youngest.
func (x *View) elect(topic, source Slot) {
	if !x.Source(source).HasKin {
		return
	}
	facts, winner := x.Topic(topic).Facts.Tree, Slot(0)
	for s := x.NextSeries(facts, 0); s != 0; s = x.NextSeries(facts, s) {
		if !x.WrittenBy(s, source) {
			continue
		}
		loser := s
		if winner == 0 || x.rules.LikelyBorn(s) > x.rules.LikelyBorn(winner) {
			winner, loser = s, winner
		}
		if loser != 0 {
			x.setLatest(loser, false)
			x.elected.Add(topic)
		}
	}
	if winner != 0 {
		x.setLatest(winner, true)
	}
}

// ElectAgain follows a change in the ages of whole eras.
func (x *Index) ElectAgain() {
	for topic := x.elected.After(0); topic != 0; topic = x.elected.After(topic) {
		x.elected.Remove(topic)
		facts := x.Topic(topic).Facts.Tree
		for s := x.NextSeries(facts, 0); s != 0; s = x.NextSeries(facts, s) {
			if x.At(s).Latest {
				x.elect(topic, x.At(s).Source)
			}
		}
	}
}

func (x *View) setLatest(s Slot, latest bool) {
	e := x.At(s)
	switch {
	case latest && !e.Latest:
		x.grow(e.Topic, 0, -1)
	case !latest && e.Latest:
		x.grow(e.Topic, 0, +1)
	}
	e.Latest = latest
}

type topicOrder struct{ x *View }

func (o topicOrder) Links(s Slot) *table.Links { return &o.x.At(s).byTopic }
func (o topicOrder) Less(a, b Slot) bool       { return o.x.At(a).WrittenBefore(o.x.At(b)) }
func (o topicOrder) Update(Slot)               {}
