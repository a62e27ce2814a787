// Package index orders a node's records: by id, by source and position, by topic,
// family and age. It holds no payloads and never touches the store.
package index

import (
	"bytes"

	"github.com/tines/tines/internal/packet"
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
	// born is the tick at which the age was zero, but for the shift of its era.
	born int64
	// Topic is 0 for mail that no belief may see.
	Topic Slot
	// Source is set for a broadcast, and Message for mail.
	Source, Message Slot
	// Era is the low bits of the record's era.
	Era uint8
	// Latest marks an observer's last broadcast on a topic.
	Latest bool
	// Bytes is about what the record takes in a store.
	Bytes uint16

	// order is the position, under the low 16 bits of the name.
	order                  uint64
	name                   uint32
	bySource, byTopic, age table.Links
	sum, count             uint32 // of the bySource subtree

	// Doubt is that of the age when it was stored.
	Doubt packet.Doubt
}

// Pos returns the position of the entry's seq within its lane.
func (e *Entry) Pos() uint64 { return wire.Pos(e.order) }

// Name returns the name of the entry's observer and lane.
func (e *Entry) Name() packet.Name {
	return packet.Name(e.name)<<16 | packet.Name(e.order>>wire.LaneShift)
}

// Ref is a slot that can tell when its entry has gone.
type Ref struct {
	Slot Slot
	key  uint32
}

// Sizes bounds the index's tables.
type Sizes struct {
	Entries, Sources, Topics table.Size
	// TrimmedRuns is how many runs of seen positions may outlive their facts.
	TrimmedRuns int
	// LeastBytes is the least that a record counts for in its family. At 0, all count the same.
	LeastBytes int
}

// Index orders entries. Only its owner may change it, and others are given its View.
type Index struct{ View }

// View reads an index. It must not be copied.
//
// A slot stands for an entry until that is removed, and a Ref can tell when it has been.
// The pointers and slices that a View returns are read-only, and valid until the index changes.
type View struct {
	entries table.Pool[Entry]
	byID    table.Hash
	eras    [eraCount]era
	bytes   int64
	// probe is an entry that is in no tree, to search by.
	probe Slot

	ageFinger, sourceFinger table.Finger
	// topicFingers are shared among the topics, whose facts often come in turn.
	topicFingers []table.Finger

	sources     table.Pool[Source]
	sorted      []Slot // sources, by tag
	runs        table.Pool[run]
	trimmedRuns int
	sizes       Sizes
	root        uint64
	facts       int

	topics   table.Pool[Topic]
	byName   table.Hash
	alphabet table.Tree
	// elected is the topics on which some observer has several lanes.
	elected table.Set
	rules   Rules

	families     table.Pool[family]
	familyByHash table.Hash
	mailWeight   int64
}

// New returns an empty index.
func New(sizes Sizes, rules Rules) *Index {
	entries, runs, families := sizes.Entries, sizes.Entries, sizes.Topics
	families.Max++
	entries.Max++
	runs.Max += sizes.TrimmedRuns + 1
	fingers := 64
	if entries.Fixed {
		fingers = 1
	}
	x := &Index{View{
		entries: table.NewPool[Entry](entries), byID: table.NewHash(entries),
		sources: table.NewPool[Source](sizes.Sources), sorted: make([]Slot, 0, sizes.Sources.Reserve()),
		runs: table.NewPool[run](runs), sizes: sizes,
		topics: table.NewPool[Topic](sizes.Topics), byName: table.NewHash(sizes.Topics), elected: table.NewSet(sizes.Topics),
		families: table.NewPool[family](families), familyByHash: table.NewHash(families), rules: rules,
		topicFingers: make([]table.Finger, fingers),
	}}
	x.probe = x.entries.Take()
	x.families.Take() // allTopics
	for s := range Slot(sizes.Topics.Reserve()) {
		x.topics.At(s + 1).Name = make([]byte, 0, wire.MaxTopic)
	}
	return x
}

// Len returns the number of entries.
func (x *View) Len() int { return x.entries.Len() - 1 }

// Bytes returns the sum of their Bytes.
func (x *View) Bytes() int64 { return x.bytes }

// At returns an entry.
func (x *View) At(s Slot) *Entry { return x.entries.At(s) }

// Ref returns a reference to an entry.
func (x *View) Ref(s Slot) Ref { return Ref{s, uint32(x.At(s).Key)} }

// Live reports whether r's entry is still there.
func (x *View) Live(r Ref) bool {
	return r.Slot != 0 && x.At(r.Slot).Key != 0 && uint32(x.At(r.Slot).Key) == r.key
}

// Holds reports whether a slot, which need not be in use, has the entry with that key.
func (x *View) Holds(s Slot, key store.Key) bool { return s <= x.entries.Top() && x.At(s).Key == key }

// Find returns the entry with that id, or 0.
func (x *View) Find(id *wire.ID) Slot {
	at := x.byID.Probe(uint32(id.Prefix()))
	for at.Next() {
		if x.At(at.Slot).ID.Is(id) {
			return at.Slot
		}
	}
	return 0
}

// FindPrefix returns an entry whose id starts with prefix, or 0.
func (x *View) FindPrefix(prefix uint64) Slot {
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
func (x *View) HasRoom(o *wire.Observation, shown bool) bool {
	if x.entries.Room() == 0 || (shown || !o.Addressed) && x.topics.Room() == 0 && x.FindTopic(o.Topic) == 0 {
		return false
	}
	return o.Addressed || x.sources.Room() > 0 ||
		x.FindSource(packet.NameOf(&o.Observer, wire.Lane(o.Seq)).Source()) != 0 || x.emptySource() != 0
}

// recordOverhead is about what a store adds to an observation's encoding.
const recordOverhead = 24

// BytesOf returns about what o takes in a store.
func BytesOf(o *wire.Observation) int { return o.Len() + recordOverhead }

// Birth is what is known of the age of a record.
type Birth struct {
	// Tick is when the age was zero, but for the shift of the era.
	Tick  int64
	Era   uint8
	Doubt packet.Doubt
}

// Add indexes o, for which there must be room.
func (x *Index) Add(o *wire.Observation, id *wire.ID, key store.Key, birth Birth) Slot {
	s := x.entries.Take()
	e := x.At(s)
	*e = Entry{ID: *id, Key: key, born: birth.Tick, Era: birth.Era, Doubt: birth.Doubt, Bytes: uint16(BytesOf(o))}
	e.place(o)
	x.bytes += int64(e.Bytes)
	x.byID.Add(uint32(id.Prefix()), s)
	x.eraOf(e).byAge.Insert(&x.ageFinger, ageOrder{&x.View}, s)
	if o.Addressed {
		x.mailWeight += x.Weigh(int(e.Bytes))
	} else {
		e.Source = x.sourceFor(&o.Observer, wire.Lane(o.Seq))
		x.addToTopic(s, o.Topic)
		x.addToSource(s)
	}
	return s
}

func (e *Entry) place(o *wire.Observation) {
	name := packet.NameOf(&o.Observer, wire.Lane(o.Seq))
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
		x.mailWeight -= x.Weigh(int(e.Bytes))
	}
	x.bytes -= int64(e.Bytes)
	x.eraOf(e).byAge.Remove(&x.ageFinger, ageOrder{&x.View}, s)
	x.byID.Remove(uint32(e.ID.Prefix()), s)
	e.Key = 0
	x.entries.Release(s)
}

// Next returns the first entry above s in no particular order, or 0.
func (x *View) Next(s Slot) Slot {
	for s++; s <= x.entries.Top(); s++ {
		if x.At(s).Key != 0 {
			return s
		}
	}
	return 0
}

// WrittenBefore orders by series, then by write.
func (e *Entry) WrittenBefore(f *Entry) bool {
	switch {
	case e.name != f.name:
		return e.name < f.name
	case e.order != f.order:
		return e.order < f.order
	}
	return bytes.Compare(e.ID[:], f.ID[:]) < 0
}
