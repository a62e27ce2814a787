package index

import (
	"bytes"
	"slices"

	"github.com/tines/tines/internal/table"
	"github.com/tines/tines/wire"
)

// Rules is what the index asks of its owner.
type Rules struct {
	// Settings gives a new topic its settings.
	Settings func(topic []byte) Settings
	// LikelyBorn is Born, less what the entry's doubt is taken to be.
	LikelyBorn func(Slot) int64
}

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

	family           Slot
	weight           uint32
	size             uint16 // what it is filed under in its family
	alphabet, bySize table.Links
}

// HasPrefix is bytes.HasPrefix, which allocates under TinyGo.
func HasPrefix(topic, prefix []byte) bool {
	return len(topic) >= len(prefix) && slices.Equal(topic[:len(prefix)], prefix)
}

// HashTopic returns a hash of a topic.
func HashTopic(name []byte) uint32 {
	h := uint64(len(name))
	for _, b := range name {
		h = (h ^ uint64(b)) * 0x100000001b3
	}
	return uint32(wire.Mix(h))
}

// Topic returns a topic.
func (x *View) Topic(s Slot) *Topic { return x.topics.At(s) }

// FindTopic returns the topic of that name, or 0.
func (x *View) FindTopic(name []byte) Slot {
	at := x.byName.Probe(HashTopic(name))
	for at.Next() {
		if slices.Equal(x.Topic(at.Slot).Name, name) {
			return at.Slot
		}
	}
	return 0
}

// NextTopic returns the topic after s, or the first if s is 0, among those that
// start with prefix. It returns 0 at the end.
func (x *View) NextTopic(prefix []byte, s Slot) Slot {
	if s == 0 {
		return x.TopicFrom(prefix, nil)
	}
	return x.ifUnder(prefix, x.alphabet.After(alphabetOrder{x}, s))
}

// TopicFrom returns the first topic that starts with prefix and is not before from, or 0.
func (x *View) TopicFrom(prefix, from []byte) (first Slot) {
	if bytes.Compare(from, prefix) < 0 {
		from = prefix
	}
	for s := Slot(x.alphabet); s != 0; {
		if t := x.Topic(s); bytes.Compare(t.Name, from) >= 0 {
			first, s = s, t.alphabet.Left
		} else {
			s = t.alphabet.Right
		}
	}
	return x.ifUnder(prefix, first)
}

func (x *View) ifUnder(prefix []byte, s Slot) Slot {
	if s == 0 || !HasPrefix(x.Topic(s).Name, prefix) {
		return 0
	}
	return s
}

func (x *View) topicFor(name []byte) Slot {
	s := x.FindTopic(name)
	if s != 0 || x.topics.Room() == 0 {
		return s
	}
	s = x.topics.Take()
	t := x.Topic(s)
	*t = Topic{Name: append(t.Name[:0], name...), Settings: x.rules.Settings(name), family: x.familyOf(name, true)}
	x.families.At(t.family).members++
	x.byName.Add(HashTopic(name), s)
	x.alphabet.Insert(alphabetOrder{x}, s)
	return s
}

func (x *View) freeIfEmpty(s Slot) {
	if t := x.Topic(s); t.Count == 0 && t.Mail == 0 {
		x.leaveFamily(t.family)
		x.byName.Remove(HashTopic(t.Name), s)
		x.alphabet.Remove(alphabetOrder{x}, s)
		x.topics.Release(s)
	}
}

func (x *View) fingerOf(topic Slot) *table.Finger {
	return &x.topicFingers[topic%Slot(len(x.topicFingers))]
}

func (x *View) addToTopic(s Slot, name []byte) {
	e := x.At(s)
	e.Topic = x.topicFor(name)
	t := x.Topic(e.Topic)
	before, after := t.Facts.Around(topicOrder{x}, s)
	t.Facts.Insert(x.fingerOf(e.Topic), topicOrder{x}, s)
	t.Count++
	weight := x.Weigh(int(e.Bytes))
	switch {
	case x.sameSeries(s, after):
		x.grow(e.Topic, weight, 1)
	case x.sameSeries(s, before) && x.At(before).Latest:
		e.Latest, x.At(before).Latest = true, false
		x.grow(e.Topic, weight, 1)
		if x.Source(e.Source).HasKin && x.rules.LikelyBorn(s) < x.rules.LikelyBorn(before) {
			x.elect(e.Topic, e.Source)
		}
	default:
		e.Latest = true
		x.grow(e.Topic, weight, 0)
		x.elect(e.Topic, e.Source)
	}
}

func (x *View) removeFromTopic(s Slot) {
	e := x.At(s)
	t := x.Topic(e.Topic)
	wasLatest := e.Latest
	if wasLatest {
		x.setLatest(s, false)
		if before := x.Earlier(t.Facts.Tree, s); before != 0 {
			x.setLatest(before, true)
		}
	}
	t.Facts.Remove(x.fingerOf(e.Topic), topicOrder{x}, s)
	t.Count--
	x.grow(e.Topic, -x.Weigh(int(e.Bytes)), -1)
	if wasLatest {
		x.elect(e.Topic, e.Source)
	}
	x.freeIfEmpty(e.Topic)
}

// Show lets beliefs see a message, if there is room for its topic.
func (x *Index) Show(s Slot, topic []byte) {
	if e := x.At(s); e.Topic == 0 {
		e.Topic = x.topicFor(topic)
		if e.Topic != 0 {
			x.Topic(e.Topic).Mail.Insert(topicOrder{&x.View}, s)
		}
	}
}

// Hide undoes Show.
func (x *Index) Hide(s Slot) {
	if e := x.At(s); e.Topic != 0 {
		x.Topic(e.Topic).Mail.Remove(topicOrder{&x.View}, s)
		x.freeIfEmpty(e.Topic)
		e.Topic = 0
	}
}

type alphabetOrder struct{ x *View }

func (o alphabetOrder) Links(s Slot) *table.Links { return &o.x.Topic(s).alphabet }
func (o alphabetOrder) Update(Slot)               {}
func (o alphabetOrder) Less(a, b Slot) bool {
	return bytes.Compare(o.x.Topic(a).Name, o.x.Topic(b).Name) < 0
}
