package index

import (
	"bytes"
	"math/bits"
	"slices"

	"github.com/tines/tines/internal/table"
	"github.com/tines/tines/wire"
)

// Rules gives a new topic its settings.
type Rules func(topic []byte) Settings

// Settings is how the node treats one topic.
type Settings struct {
	Priority int8
	// KeepAll spares the topic's history when the store is at its bound.
	KeepAll bool
	// Retention numbers the rule that trims it, from 1.
	Retention uint16
}

// Topic is the entries under one topic.
type Topic struct {
	Name []byte
	Settings
	// Facts is the broadcasts, and Mail the messages that beliefs may see. Both
	// are ordered by series, then by write.
	Facts table.Timeline
	Mail  table.Tree
	// Count is the number of broadcasts, and History of those that are not Latest.
	Count, History int32

	load           uint16 // History, roughly; 0 if not in the busiest tree
	alphabet, busy table.Links
}

// HasPrefix is bytes.HasPrefix, which allocates under TinyGo.
func HasPrefix(topic, prefix []byte) bool {
	return len(topic) >= len(prefix) && slices.Equal(topic[:len(prefix)], prefix)
}

func hashTopic(name []byte) uint32 {
	h := uint64(len(name))
	for _, b := range name {
		h = (h ^ uint64(b)) * 0x100000001b3
	}
	return uint32(wire.Mix(h))
}

// Topic returns a topic.
func (x *Index) Topic(s Slot) *Topic { return x.topics.At(s) }

// FindTopic returns the topic of that name, or 0.
func (x *Index) FindTopic(name []byte) Slot {
	at := x.byName.Probe(hashTopic(name))
	for at.Next() {
		if slices.Equal(x.Topic(at.Slot).Name, name) {
			return at.Slot
		}
	}
	return 0
}

// NextTopic returns the topic after s, or the first if s is 0, among those that
// start with prefix. It returns 0 at the end.
func (x *Index) NextTopic(prefix []byte, s Slot) (next Slot) {
	if s != 0 {
		next = x.alphabet.After(alphabetOrder{x}, s)
	} else {
		for s = Slot(x.alphabet); s != 0; {
			if t := x.Topic(s); bytes.Compare(t.Name, prefix) >= 0 {
				next, s = s, t.alphabet.Left
			} else {
				s = t.alphabet.Right
			}
		}
	}
	if next == 0 || !HasPrefix(x.Topic(next).Name, prefix) {
		return 0
	}
	return next
}

// Busiest returns the topic with the most history that may be evicted, to within
// a sixteenth, or 0.
func (x *Index) Busiest() Slot { return x.busiest.Last(busyOrder{x}) }

func (x *Index) topicFor(name []byte) Slot {
	s := x.FindTopic(name)
	if s == 0 {
		if s = x.topics.Take(); s != 0 {
			t := x.Topic(s)
			*t = Topic{Name: append(t.Name[:0], name...), Settings: x.topicRules(name)}
			x.byName.Add(hashTopic(name), s)
			x.alphabet.Insert(alphabetOrder{x}, s)
		}
	}
	return s
}

// topicChanged files a topic under its new load, and frees it if it is empty.
func (x *Index) topicChanged(s Slot) {
	t := x.Topic(s)
	shift := max(bits.Len32(uint32(t.History))-5, 0)
	if load := uint16(shift<<4) + uint16(t.History>>shift); load != t.load && !t.KeepAll {
		if t.load != 0 {
			x.busiest.Remove(busyOrder{x}, s)
		}
		if t.load = load; load != 0 {
			x.busiest.Insert(busyOrder{x}, s)
		}
	}
	if t.Count == 0 && t.Mail == 0 {
		x.byName.Remove(hashTopic(t.Name), s)
		x.alphabet.Remove(alphabetOrder{x}, s)
		x.topics.Release(s)
	}
}

func (x *Index) addToTopic(s Slot, name []byte) {
	e := x.At(s)
	e.Topic = x.topicFor(name)
	t := x.Topic(e.Topic)
	before, after := t.Facts.Around(topicOrder{x}, s)
	t.Facts.Insert(topicOrder{x}, s)
	t.Count++
	if e.Latest = !x.sameSeries(s, after); !e.Latest {
		t.History++
	} else if x.sameSeries(s, before) {
		x.At(before).Latest = false
		t.History++
	}
	x.topicChanged(e.Topic)
}

func (x *Index) removeFromTopic(s Slot) {
	e := x.At(s)
	t := x.Topic(e.Topic)
	if !e.Latest {
		t.History--
	} else if before := x.Earlier(t.Facts.Tree, s); before != 0 {
		x.At(before).Latest = true
		t.History--
	}
	t.Facts.Remove(topicOrder{x}, s)
	t.Count--
	x.topicChanged(e.Topic)
}

// Show lets beliefs see a message, if there is room for its topic.
func (x *Index) Show(s Slot, topic []byte) {
	if e := x.At(s); e.Topic == 0 {
		if e.Topic = x.topicFor(topic); e.Topic != 0 {
			x.Topic(e.Topic).Mail.Insert(topicOrder{x}, s)
		}
	}
}

// Hide undoes Show.
func (x *Index) Hide(s Slot) {
	if e := x.At(s); e.Topic != 0 {
		x.Topic(e.Topic).Mail.Remove(topicOrder{x}, s)
		x.topicChanged(e.Topic)
		e.Topic = 0
	}
}

func (x *Index) sameSeries(s, other Slot) bool {
	return other != 0 && x.At(s).Name() == x.At(other).Name()
}

// NextSeries returns the latest entry of the series that follows that of s in
// one of a topic's trees. It starts from 0 and ends with 0.
func (x *Index) NextSeries(tree table.Tree, s Slot) Slot {
	if s == 0 {
		return tree.Last(topicOrder{x})
	}
	return tree.Before(topicOrder{x}, x.seriesStart(s))
}

// OnlySeries returns the latest broadcast of a topic that has one series, or 0.
func (t *Topic) OnlySeries() Slot {
	if t.Count-t.History != 1 {
		return 0
	}
	return t.Facts.Last
}

// LatestMail reports whether a message that is shown is the last of its series.
func (x *Index) LatestMail(s Slot) bool {
	return !x.sameSeries(s, x.Topic(x.At(s).Topic).Mail.After(topicOrder{x}, s))
}

// Earliest returns the first write of the series of s.
func (x *Index) Earliest(tree table.Tree, s Slot) Slot {
	return tree.After(topicOrder{x}, x.seriesStart(s))
}

// Earlier returns the write before s in its series, or 0.
func (x *Index) Earlier(tree table.Tree, s Slot) Slot {
	if before := tree.Before(topicOrder{x}, s); x.sameSeries(s, before) {
		return before
	}
	return 0
}

// Superseded returns the write that o would follow in its series, or 0.
func (x *Index) Superseded(o *wire.Observation) Slot {
	topic := x.FindTopic(o.Topic)
	if topic == 0 {
		return 0
	}
	x.At(x.probe).place(o)
	return x.Earlier(x.Topic(topic).Facts.Tree, x.probe)
}

func (x *Index) seriesStart(s Slot) Slot {
	e, probe := x.At(s), x.At(x.probe)
	probe.name, probe.order = e.name, e.order&^wire.MaxPos
	return x.probe
}

type topicOrder struct{ x *Index }

func (o topicOrder) Links(s Slot) *table.Links { return &o.x.At(s).byTopic }
func (o topicOrder) Less(a, b Slot) bool       { return o.x.At(a).writtenBefore(o.x.At(b)) }
func (o topicOrder) Update(Slot)               {}

type alphabetOrder struct{ x *Index }

func (o alphabetOrder) Links(s Slot) *table.Links { return &o.x.Topic(s).alphabet }
func (o alphabetOrder) Update(Slot)               {}
func (o alphabetOrder) Less(a, b Slot) bool {
	return bytes.Compare(o.x.Topic(a).Name, o.x.Topic(b).Name) < 0
}

type busyOrder struct{ x *Index }

func (o busyOrder) Links(s Slot) *table.Links { return &o.x.Topic(s).busy }
func (o busyOrder) Update(Slot)               {}
func (o busyOrder) Less(a, b Slot) bool {
	p, q := o.x.Topic(a).load, o.x.Topic(b).load
	return p < q || p == q && a < b
}
