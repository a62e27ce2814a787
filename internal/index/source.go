package index

import (
	"math"
	"slices"

	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/internal/table"
	"github.com/tines/tines/wire"
)

// Source is the broadcasts of one lane of one observer, and of any other whose
// name starts the same.
type Source struct {
	Tag uint32
	// Observer, Lane and Name are those of the first fact.
	Observer wire.NodeID
	Lane     uint16
	Name     packet.Name
	// End is one past the last position seen.
	End uint64
	// TrimmedEnd is one past the last position trimmed.
	TrimmedEnd uint64
	// Newest is the latest Born among its facts, NewestUrgent among those of raised priority,
	// and Priority the highest.
	Newest, NewestUrgent int64
	Priority             int8
	// Via is the peer that brought the last position.
	Via uint32
	// HasKin says that its observer has had another lane here.
	HasKin bool
	// Refused covers the positions that count as seen only until there is room for them.
	Refused packet.Range

	facts table.Tree
	runs  table.Tree
}

// Root returns the fingerprint of every broadcast held, and their number.
func (x *View) Root() packet.Check { return packet.Check{Root: x.root, Count: uint32(x.facts)} }

// Source returns a source.
func (x *View) Source(s Slot) *Source { return x.sources.At(s) }

// Sources returns the sources in a span, in order. Do not keep the slice.
func (x *View) Sources(span packet.Span) []Slot {
	return x.sorted[x.searchSources(uint64(span.Lo)):x.searchSources(uint64(span.Hi)+1)]
}

// FindSource returns the source with that tag, or 0.
func (x *View) FindSource(tag uint32) Slot {
	if i := x.searchSources(uint64(tag)); i < len(x.sorted) && x.Source(x.sorted[i]).Tag == tag {
		return x.sorted[i]
	}
	return 0
}

func (x *View) searchSources(tag uint64) int {
	lo, hi := 0, len(x.sorted)
	for lo < hi {
		if mid := (lo + hi) / 2; uint64(x.Source(x.sorted[mid]).Tag) < tag {
			lo = mid + 1
		} else {
			hi = mid
		}
	}
	return lo
}

// Head returns how far the node has got with a source, which may be 0.
func (x *View) Head(tag uint32, s Slot) packet.Head {
	if s == 0 {
		return packet.Head{Source: tag}
	}
	sum, _ := x.subtree(Slot(x.Source(s).facts))
	return packet.Head{Source: tag, End: x.Source(s).End, Sum: sum}
}

// sourceFor finds or makes the source of a lane, or returns 0 if there is no room.
func (x *View) sourceFor(observer *wire.NodeID, lane uint16) Slot {
	name := packet.NameOf(observer, lane)
	if s := x.FindSource(name.Source()); s != 0 {
		return s
	}
	if x.sources.Room() == 0 {
		empty := x.emptySource()
		if empty == 0 {
			return 0
		}
		x.forgetSource(empty)
	}
	s := x.sources.Take()
	*x.Source(s) = Source{
		Tag: name.Source(), Observer: *observer, Lane: lane, Name: name, Newest: math.MinInt64, NewestUrgent: math.MinInt64,
		Priority: math.MinInt8,
	}
	for _, other := range x.sorted {
		if kin := x.Source(other); kin.Observer.Is(observer) {
			kin.HasKin, x.Source(s).HasKin = true, true
			break
		}
	}
	i := x.searchSources(uint64(name.Source()))
	x.sorted = append(x.sorted, 0)
	copy(x.sorted[i+1:], x.sorted[i:])
	x.sorted[i] = s
	return s
}

func (x *View) emptySource() Slot {
	for _, s := range x.sorted {
		if x.Source(s).facts == 0 {
			return s
		}
	}
	return 0
}

func (x *View) forgetSource(s Slot) {
	src := x.Source(s)
	for src.runs != 0 {
		x.dropRun(src, Slot(src.runs))
	}
	i := x.searchSources(uint64(src.Tag))
	x.sorted = slices.Delete(x.sorted, i, i+1)
	x.sources.Release(s)
}

func (x *View) addToSource(s Slot) {
	e := x.At(s)
	src := x.Source(e.Source)
	prefix := uint32(e.ID.Prefix())
	for _, slot := range x.sourceFinger.Insert(&src.facts, sourceOrder{x}, s) {
		above := x.At(slot)
		above.sum += prefix
		above.count++
	}
	src.Newest, src.Priority = max(src.Newest, x.Born(e)), max(src.Priority, x.Topic(e.Topic).Priority)
	if x.Topic(e.Topic).Priority > 0 {
		src.NewestUrgent = max(src.NewestUrgent, x.Born(e))
	}
	x.see(src, packet.Range{Lo: e.Pos(), End: e.Pos() + 1}, 1)
	x.root += e.ID.Prefix()
	x.facts++
}

func (x *View) removeFromSource(s Slot) {
	e := x.At(s)
	src := x.Source(e.Source)
	x.sourceFinger.Reset()
	src.facts.Remove(sourceOrder{x}, s)
	src.TrimmedEnd = max(src.TrimmedEnd, e.Pos()+1)
	x.unhold(src, e.Pos())
	x.root -= e.ID.Prefix()
	x.facts--
}

func (x *View) subtree(s Slot) (sum, count uint32) {
	if s == 0 {
		return 0, 0
	}
	e := x.At(s)
	return e.sum, e.count
}

// Below returns the fingerprint and number of a source's facts below pos.
func (x *View) Below(source Slot, pos uint64) (sum, count uint32) {
	for s := Slot(x.Source(source).facts); s != 0; {
		if e := x.At(s); e.Pos() < pos {
			rightSum, rightCount := x.subtree(e.bySource.Right)
			sum, count = sum+e.sum-rightSum, count+e.count-rightCount
			s = e.bySource.Right
		} else {
			s = e.bySource.Left
		}
	}
	return sum, count
}

// Sum returns the fingerprint of a source's facts in r. The source may be 0.
func (x *View) Sum(source Slot, r packet.Range) uint32 {
	if source == 0 {
		return 0
	}
	lo, _ := x.Below(source, r.Lo)
	hi, _ := x.Below(source, r.End)
	return hi - lo
}

// Nth returns the fact of a source that has n others below it, or 0.
func (x *View) Nth(source Slot, n uint32) Slot {
	for s := Slot(x.Source(source).facts); s != 0; {
		links := x.At(s).bySource
		switch _, left := x.subtree(links.Left); {
		case n < left:
			s = links.Left
		case n == left:
			return s
		default:
			n, s = n-left-1, links.Right
		}
	}
	return 0
}

// Visitor is shown entries until it returns false. It must not change the index.
type Visitor func(Slot) bool

// Descend visits a source's facts in r, last first.
func (x *View) Descend(source Slot, r packet.Range, v Visitor) {
	x.descend(Slot(x.Source(source).facts), r, v)
}

func (x *View) descend(s Slot, r packet.Range, v Visitor) bool {
	for s != 0 {
		switch e := x.At(s); {
		case e.Pos() < r.Lo:
			s = e.bySource.Right
		case e.Pos() < r.End && (!x.descend(e.bySource.Right, r, v) || !v(s)):
			return false
		default:
			s = e.bySource.Left
		}
	}
	return true
}

type sourceOrder struct{ x *View }

func (o sourceOrder) Links(s Slot) *table.Links { return &o.x.At(s).bySource }

func (o sourceOrder) Less(a, b Slot) bool {
	p, q := o.x.At(a).Pos(), o.x.At(b).Pos()
	return p < q || p == q && a < b
}

func (o sourceOrder) Update(s Slot) {
	e := o.x.At(s)
	leftSum, leftCount := o.x.subtree(e.bySource.Left)
	rightSum, rightCount := o.x.subtree(e.bySource.Right)
	e.sum, e.count = leftSum+rightSum+uint32(e.ID.Prefix()), leftCount+rightCount+1
}
