package index

import (
	"bytes"
	"math/bits"

	"github.com/tines/tines/internal/table"
)

// A family is the topics under one first segment, and so again for each further one, down
// to maxDepth. Topics with no slash are one family. Families share the store and the air.
const (
	maxDepth = 3
	// allTopics is the family at the top.
	allTopics Slot = 1
	// rareShare says how far below a fair share a topic must be to count as rare.
	rareShare = 16
	// narrowSeries is the most in a family whose latest facts are soon sent.
	narrowSeries = 64
	// weightUnit is the bytes in one unit of weight.
	weightUnit = 16
	maxLoad    = 1 << 36
)

type family struct {
	// weight is that of the broadcasts in it, and history counts those that may be evicted.
	weight  int64
	history int32
	// members counts the topics and families directly in it. Those with history are in
	// the trees, by size.
	members          int32
	families, topics table.Tree

	parent Slot
	hash   uint32
	size   uint16
	bySize table.Links
}

// sizeOf returns a weight to within a sixteenth, so that a tree is seldom reordered, or 0
// if there is no history.
func sizeOf(weight int64, history int32) uint16 {
	if history == 0 {
		return 0
	}
	shift := max(bits.Len64(uint64(weight))-5, 0)
	return uint16(shift<<4) + uint16(weight>>shift)
}

// Weigh returns what a record of so many bytes counts for in its family.
func (x *View) Weigh(bytes int) int64 {
	if x.sizes.LeastBytes == 0 {
		return 1
	}
	return int64(max(bytes, x.sizes.LeastBytes)+weightUnit-1) / weightUnit
}

// Weight returns the weight of all broadcasts, and of all mail.
func (x *View) Weight() (facts, mail int64) { return x.families.At(allTopics).weight, x.mailWeight }

// familyOf returns the deepest family of a topic that exists, or with create, for which there is room.
func (x *View) familyOf(topic []byte, create bool) Slot {
	at, end := allTopics, 0
	for depth := range maxDepth {
		slash := bytes.IndexByte(topic[end:], '/')
		if slash < 0 && depth > 0 {
			break
		}
		end += slash + 1
		hash := HashTopic(topic[:end])
		inner := x.findFamily(at, hash)
		if inner == 0 && create {
			inner = x.addFamily(at, hash)
		}
		if inner == 0 {
			break
		}
		at = inner
	}
	return at
}

func (x *View) findFamily(parent Slot, hash uint32) Slot {
	at := x.familyByHash.Probe(hash)
	for at.Next() {
		if f := x.families.At(at.Slot); f.hash == hash && f.parent == parent {
			return at.Slot
		}
	}
	return 0
}

func (x *View) addFamily(parent Slot, hash uint32) Slot {
	s := x.families.Take()
	if s != 0 {
		*x.families.At(s) = family{parent: parent, hash: hash}
		x.familyByHash.Add(hash, s)
		x.families.At(parent).members++
	}
	return s
}

// leaveFamily takes a member out, and frees the families that are then empty.
func (x *View) leaveFamily(s Slot) {
	for {
		f := x.families.At(s)
		f.members--
		if f.members > 0 || s == allTopics {
			return
		}
		x.familyByHash.Remove(f.hash, s)
		x.families.Release(s)
		s = f.parent
	}
}

// grow changes the weight and the history of a topic, and so of its families.
func (x *View) grow(s Slot, weight int64, history int32) {
	t := x.Topic(s)
	t.weight += uint32(weight)
	t.History += history
	size := sizeOf(int64(t.weight), t.History)
	if t.KeepAll {
		size, history = 0, 0
	}
	if size != t.size {
		refile(&x.families.At(t.family).topics, topicSizeOrder{x}, s, &t.size, size)
	}
	for s = t.family; s != 0; {
		f := x.families.At(s)
		f.weight += weight
		f.history += history
		if size := sizeOf(f.weight, f.history); size != f.size && f.parent != 0 {
			refile(&x.families.At(f.parent).families, familySizeOrder{x}, s, &f.size, size)
		}
		s = f.parent
	}
}

func refile(tree *table.Tree, order table.Order, s Slot, filed *uint16, size uint16) {
	if *filed != 0 {
		tree.Remove(order, s)
	}
	*filed = size
	if size != 0 {
		tree.Insert(order, s)
	}
}

// Largest goes down through the largest families that have history which may be evicted.
// It returns the topic that it comes to, or 0, and how much history the first of them has.
func (x *View) Largest() (topic Slot, history int) {
	for f := x.families.At(allTopics); ; {
		inner, topic := f.families.Last(familySizeOrder{x}), f.topics.Last(topicSizeOrder{x})
		if inner == 0 || topic != 0 && x.Topic(topic).size > x.families.At(inner).size {
			if topic != 0 {
				history = max(history, int(x.Topic(topic).History))
			}
			return topic, history
		}
		f = x.families.At(inner)
		history = max(history, int(f.history))
	}
}

// Load says how much would be held if every family, and every member of each, took as much
// as this topic does. So it is about the whole store for chatter, on one topic or on many.
func (x *View) Load(topic Slot) int64 {
	t := x.Topic(topic)
	return x.load(t.family, int64(t.weight), 0, t.Priority)
}

// LoadWith is Load for a topic that may be new, after it has taken more weight.
func (x *View) LoadWith(name []byte, weight int64) int64 {
	if s := x.FindTopic(name); s != 0 {
		t := x.Topic(s)
		return x.load(t.family, int64(t.weight)+weight, 0, t.Priority)
	}
	return x.load(x.familyOf(name, false), weight, 1, x.rules.Settings(name).Priority)
}

func (x *View) load(s Slot, load int64, newcomers int32, priority int8) int64 {
	// However many families there are, they do not count against a raised priority.
	for s != 0 && (s != allTopics || priority <= 0) {
		f := x.families.At(s)
		load = min(load*int64(min(f.members+newcomers, 1<<24)), maxLoad)
		s, newcomers = f.parent, 0
	}
	return load
}

// Rare reports whether a topic takes far less than its share.
func (x *View) Rare(topic Slot) bool {
	return x.Load(topic)*rareShare <= x.families.At(allTopics).weight
}

// Wide reports whether a topic's first family would have many series, were all its members like this one.
func (x *View) Wide(topic Slot) bool {
	const raised = 1 // which leaves the other first families out
	t := x.Topic(topic)
	return x.load(t.family, int64(t.Count-t.History), 0, raised) > narrowSeries
}

type familySizeOrder struct{ x *View }

func (o familySizeOrder) Links(s Slot) *table.Links { return &o.x.families.At(s).bySize }
func (o familySizeOrder) Update(Slot)               {}
func (o familySizeOrder) Less(a, b Slot) bool {
	p, q := o.x.families.At(a).size, o.x.families.At(b).size
	return p < q || p == q && a < b
}

type topicSizeOrder struct{ x *View }

func (o topicSizeOrder) Links(s Slot) *table.Links { return &o.x.Topic(s).bySize }
func (o topicSizeOrder) Update(Slot)               {}
func (o topicSizeOrder) Less(a, b Slot) bool {
	p, q := o.x.Topic(a).size, o.x.Topic(b).size
	return p < q || p == q && a < b
}
