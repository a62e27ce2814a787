// Package index orders a node's records: by id, by source and position, by topic
// and by age. It holds no payloads and never touches the store.
package index

import (
	"bytes"

	"github.com/tines/tines/internal/table"
	"github.com/tines/tines/store"
	"github.com/tines/tines/wire"
)

// Slot is a place in one of the index's tables.
type Slot = table.Slot

// Entry is what the index knows of one record.
type Entry struct {
	ID  wire.ID
	Key store.Key // 0 in a free slot
	// Born is the tick at which the age was zero.
	Born int64
	// Topic is 0 for mail that no belief may see.
	Topic Slot
	// Source is set for a broadcast, and Letter for mail.
	Source, Letter Slot
	// Era is the low bits of the record's era.
	Era uint8
	// Latest marks the last broadcast of its series: one lane of one observer on
	// one topic.
	Latest bool
	// Doubt says that the age was uncertain when it was stored.
	Doubt bool

	// order is the position, under the low 16 bits of the name.
	order                  uint64
	name                   uint32
	bySource, byTopic, age table.Links
	sum, count             uint32 // of the bySource subtree
}

// Pos returns the position of the entry's seq within its lane.
func (e *Entry) Pos() uint64 { return wire.Pos(e.order) }

// Name returns the name of the entry's observer and lane.
func (e *Entry) Name() wire.Name { return wire.Name(e.name)<<16 | wire.Name(e.order>>wire.LaneShift) }

// Ref is a slot that can tell when its entry has gone.
type Ref struct {
	Slot Slot
	key  uint32
}

// Sizes bounds the index's tables.
type Sizes struct {
	Entries, Sources, Topics table.Size
	// Ghosts is how many runs of seen positions may outlive their facts.
	Ghosts int
}

// Index orders entries. It must not be copied.
type Index struct {
	entries table.Pool[Entry]
	byID    table.Hash
	byAge   table.Timeline
	// probe is an entry that is in no tree, to search by.
	probe Slot

	sources table.Pool[Source]
	sorted  []Slot // sources, by tag
	runs    table.Pool[run]
	ghosts  int
	sizes   Sizes
	root    uint64
	facts   int

	topics     table.Pool[Topic]
	byName     table.Hash
	alphabet   table.Tree
	busiest    table.Tree
	topicRules Rules
}

// New returns an empty index.
func New(sizes Sizes, rules Rules) *Index {
	entries, runs := sizes.Entries, sizes.Entries
	entries.Max++
	runs.Max += sizes.Ghosts + 1
	x := &Index{
		entries: table.NewPool[Entry](entries), byID: table.NewHash(entries),
		sources: table.NewPool[Source](sizes.Sources), sorted: make([]Slot, 0, sizes.Sources.Reserve()),
		runs: table.NewPool[run](runs), sizes: sizes,
		topics: table.NewPool[Topic](sizes.Topics), byName: table.NewHash(sizes.Topics), topicRules: rules,
	}
	x.probe = x.entries.Take()
	for s := range Slot(sizes.Topics.Reserve()) {
		x.topics.At(s + 1).Name = make([]byte, 0, wire.MaxTopic)
	}
	return x
}

// Len returns the number of entries.
func (x *Index) Len() int { return x.entries.Len() - 1 }

// At returns an entry.
func (x *Index) At(s Slot) *Entry { return x.entries.At(s) }

// Ref returns a reference to an entry.
func (x *Index) Ref(s Slot) Ref { return Ref{s, uint32(x.At(s).Key)} }

// Live reports whether r's entry is still there.
func (x *Index) Live(r Ref) bool {
	return r.Slot != 0 && x.At(r.Slot).Key != 0 && uint32(x.At(r.Slot).Key) == r.key
}

// Find returns the entry with that id, or 0.
func (x *Index) Find(id *wire.ID) Slot {
	at := x.byID.Probe(uint32(id.Prefix()))
	for at.Next() {
		if x.At(at.Slot).ID.Is(id) {
			return at.Slot
		}
	}
	return 0
}

// FindPrefix returns an entry whose id starts with prefix, or 0.
func (x *Index) FindPrefix(prefix uint64) Slot {
	at := x.byID.Probe(uint32(prefix))
	for at.Next() {
		if x.At(at.Slot).ID.Prefix() == prefix {
			return at.Slot
		}
	}
	return 0
}

// HasRoom reports whether Add would find places for o, and for mail that is to
// be shown, whether Show would.
func (x *Index) HasRoom(o *wire.Observation, shown bool) bool {
	if x.entries.Room() == 0 || (shown || !o.Addressed) && x.topics.Room() == 0 && x.FindTopic(o.Topic) == 0 {
		return false
	}
	return o.Addressed || x.sources.Room() > 0 ||
		x.FindSource(wire.NameOf(&o.Observer, wire.Lane(o.Seq)).Source()) != 0 || x.emptySource() != 0
}

// Add indexes o, for which there must be room.
func (x *Index) Add(o *wire.Observation, id *wire.ID, key store.Key, born int64) Slot {
	s := x.entries.Take()
	e := x.At(s)
	*e = Entry{ID: *id, Key: key, Born: born}
	e.place(o)
	x.byID.Add(uint32(id.Prefix()), s)
	x.byAge.Insert(ageOrder{x}, s)
	if !o.Addressed {
		x.addToTopic(s, o.Topic)
		x.addToSource(s, o)
	}
	return s
}

func (e *Entry) place(o *wire.Observation) {
	name := wire.NameOf(&o.Observer, wire.Lane(o.Seq))
	e.name, e.order = name.Source(), uint64(name)<<wire.LaneShift|wire.Pos(o.Seq)
}

// Remove takes out an entry. A broadcast's position still counts as seen.
func (x *Index) Remove(s Slot) {
	e := x.At(s)
	if e.Source != 0 {
		x.removeFromSource(s)
		x.removeFromTopic(s)
	} else {
		x.Hide(s)
	}
	x.byAge.Remove(ageOrder{x}, s)
	x.byID.Remove(uint32(e.ID.Prefix()), s)
	e.Key = 0
	x.entries.Release(s)
}

// Oldest returns the entry that was born first, or 0.
func (x *Index) Oldest() Slot { return x.byAge.First }

// Younger returns the entry born next after s, or 0.
func (x *Index) Younger(s Slot) Slot { return x.byAge.Tree.After(ageOrder{x}, s) }

// YoungestFirst visits every entry.
func (x *Index) YoungestFirst(v Visitor) { x.youngestFirst(Slot(x.byAge.Tree), v) }

func (x *Index) youngestFirst(s Slot, v Visitor) bool {
	for ; s != 0; s = x.At(s).age.Left {
		if !x.youngestFirst(x.At(s).age.Right, v) || !v(s) {
			return false
		}
	}
	return true
}

// Next returns the first entry above s in no particular order, or 0.
func (x *Index) Next(s Slot) Slot {
	for s++; s <= x.entries.Top(); s++ {
		if x.At(s).Key != 0 {
			return s
		}
	}
	return 0
}

// SetBorn corrects an entry's age.
func (x *Index) SetBorn(s Slot, born int64) {
	x.byAge.Remove(ageOrder{x}, s)
	x.At(s).Born = born
	x.byAge.Insert(ageOrder{x}, s)
}

// SortByAge restores the order after the caller has changed many a Born.
func (x *Index) SortByAge() {
	x.byAge = table.Timeline{}
	for s := x.Next(0); s != 0; s = x.Next(s) {
		x.byAge.Insert(ageOrder{x}, s)
	}
}

type ageOrder struct{ x *Index }

func (o ageOrder) Links(s Slot) *table.Links { return &o.x.At(s).age }
func (o ageOrder) Update(Slot)               {}
func (o ageOrder) Less(a, b Slot) bool {
	p, q := o.x.At(a), o.x.At(b)
	if p.Born != q.Born {
		return p.Born < q.Born
	}
	return p.writtenBefore(q)
}

// writtenBefore orders by series, then by write.
func (e *Entry) writtenBefore(f *Entry) bool {
	switch {
	case e.name != f.name:
		return e.name < f.name
	case e.order != f.order:
		return e.order < f.order
	}
	return bytes.Compare(e.ID[:], f.ID[:]) < 0
}
