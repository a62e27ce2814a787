package index

import "github.com/tines/tines/internal/table"

// eraCount is how many eras have entries at one time. Each has a tree of its own, so that
// making a whole era older moves no entry.
const eraCount = 16

type era struct {
	// shift is what the node has learnt to add to the age of its entries.
	shift int64
	byAge table.Timeline
}

func (x *View) eraOf(e *Entry) *era { return &x.eras[e.Era%eraCount] }

// SetShift makes every entry of an era older than it was stored as.
func (x *Index) SetShift(era uint8, shift int64) { x.eras[era%eraCount].shift = shift }

// Born returns the tick at which an entry's age was zero.
func (x *View) Born(e *Entry) int64 { return e.born - x.eraOf(e).shift }

// SetBorn corrects an entry's age, after its Doubt has been.
func (x *Index) SetBorn(s Slot, era uint8, born int64) {
	e := x.At(s)
	x.eraOf(e).byAge.Remove(&x.ageFinger, ageOrder{&x.View}, s)
	e.Era = era
	e.born = born + x.eraOf(e).shift
	x.eraOf(e).byAge.Insert(&x.ageFinger, ageOrder{&x.View}, s)
	if e.Source != 0 {
		x.elect(e.Topic, e.Source)
	}
}

// Oldest returns the entry that was born first, or 0.
func (x *View) Oldest() (oldest Slot) {
	for i := range x.eras {
		oldest = x.older(oldest, x.eras[i].byAge.First)
	}
	return oldest
}

// Younger returns the entry born next after s, or 0.
func (x *View) Younger(s Slot) (next Slot) {
	for i := range x.eras {
		next = x.older(next, x.eras[i].byAge.Tree.After(ageOrder{x}, s))
	}
	return next
}

func (x *View) older(a, b Slot) Slot {
	if a == 0 || b != 0 && (ageOrder{x}).Less(b, a) {
		return b
	}
	return a
}

// YoungestFirst visits every entry.
func (x *View) YoungestFirst(v Visitor) {
	var heads [eraCount]Slot
	for i := range x.eras {
		heads[i] = x.eras[i].byAge.Last
	}
	for {
		youngest, left := 0, 0
		for i, s := range heads {
			if s == 0 {
				continue
			}
			if left == 0 || (ageOrder{x}).Less(heads[youngest], s) {
				youngest = i
			}
			left++
		}
		s, timeline := heads[youngest], &x.eras[youngest].byAge
		if left == 1 && s == timeline.Last {
			x.youngestFirst(Slot(timeline.Tree), v)
			return
		}
		if left == 0 || !v(s) {
			return
		}
		heads[youngest] = timeline.Tree.Before(ageOrder{x}, s)
	}
}

func (x *View) youngestFirst(s Slot, v Visitor) bool {
	for ; s != 0; s = x.At(s).age.Left {
		if !x.youngestFirst(x.At(s).age.Right, v) || !v(s) {
			return false
		}
	}
	return true
}

type ageOrder struct{ x *View }

func (o ageOrder) Links(s Slot) *table.Links { return &o.x.At(s).age }
func (o ageOrder) Update(Slot)               {}
func (o ageOrder) Less(a, b Slot) bool {
	p, q := o.x.At(a), o.x.At(b)
	if bornP, bornQ := o.x.Born(p), o.x.Born(q); bornP != bornQ {
		return bornP < bornQ
	}
	return p.WrittenBefore(q)
}
