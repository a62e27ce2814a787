package index

import (
	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/internal/table"
	"github.com/tines/tines/wire"
)

// run is consecutive positions that the node has seen. One whose facts were all
// trimmed stays, to keep them from being fetched again.
type run struct {
	packet.Range
	held  uint32
	links table.Links
}

// NextSeen returns the first run of a source that ends above pos. The source may
// be 0.
func (x *View) NextSeen(source Slot, pos uint64) (packet.Range, bool) {
	if source != 0 {
		if s := x.runAbove(x.Source(source), pos); s != 0 {
			return x.runs.At(s).Range, true
		}
	}
	return packet.Range{}, false
}

// AddTrimmed records that the positions in r were seen and may have been trimmed.
// It returns the source, or 0 if there is no room.
func (x *Index) AddTrimmed(observer *wire.NodeID, lane uint16, r packet.Range) Slot {
	if x.trimmedRuns >= x.sizes.TrimmedRuns {
		return x.FindSource(packet.NameOf(observer, lane).Source())
	}
	s := x.sourceFor(observer, lane)
	if s != 0 {
		src := x.Source(s)
		x.see(src, r, 0)
		src.TrimmedEnd = max(src.TrimmedEnd, r.End)
	}
	return s
}

// NextTrimmed returns the first stretch from pos on that was seen, and is not held.
func (x *View) NextTrimmed(source Slot, pos uint64) (packet.Range, bool) {
	for pos < x.Source(source).TrimmedEnd {
		run, ok := x.NextSeen(source, pos)
		if !ok {
			break
		}
		pos = max(pos, run.Lo)
		_, below := x.Below(source, pos)
		next := x.Nth(source, below)
		if next == 0 {
			return packet.Range{Lo: pos, End: run.End}, true
		}
		if held := x.At(next).Pos(); held > pos {
			return packet.Range{Lo: pos, End: min(run.End, held)}, true
		}
		pos = x.endOfHeld(source, below, pos)
	}
	return packet.Range{}, false
}

// endOfHeld returns the end of the consecutive facts that start with the nth, at pos.
func (x *View) endOfHeld(source Slot, nth uint32, pos uint64) uint64 {
	end := pos + 1
	for count, step := uint32(0), uint32(1); step > 0; {
		if s := x.Nth(source, nth+count+step); s != 0 && x.At(s).Pos() <= pos+uint64(count+step) {
			count, step, end = count+step, 2*step, x.At(s).Pos()+1
		} else {
			step /= 2
		}
	}
	return end
}

// Unsee makes the positions in r that are not held count as missing again.
func (x *Index) Unsee(source Slot, r packet.Range) {
	src := x.Source(source)
	for gap, ok := x.NextTrimmed(source, r.Lo); ok && gap.Lo < r.End; gap, ok = x.NextTrimmed(source, gap.End) {
		s := x.runAbove(src, gap.Lo)
		whole := x.runs.At(s).Range
		x.dropRun(src, s)
		x.seeAgain(source, packet.Range{Lo: whole.Lo, End: gap.Lo})
		x.seeAgain(source, packet.Range{Lo: min(gap.End, r.End), End: whole.End})
	}
}

func (x *View) seeAgain(source Slot, r packet.Range) {
	_, below := x.Below(source, r.Lo)
	_, through := x.Below(source, r.End)
	if r.Lo < r.End && (through > below || x.trimmedRuns < x.sizes.TrimmedRuns) {
		x.see(x.Source(source), r, through-below)
	}
}

func (x *View) runAbove(src *Source, pos uint64) (found Slot) {
	for s := Slot(src.runs); s != 0; {
		if r := x.runs.At(s); r.End > pos {
			found, s = s, r.links.Left
		} else {
			s = r.links.Right
		}
	}
	return found
}

// see adds r, with that many facts in it, to the runs that it touches.
func (x *View) see(src *Source, r packet.Range, held uint32) {
	src.End = max(src.End, r.End)
	s := x.runAbove(src, max(r.Lo, 1)-1)
	if s == 0 || x.runs.At(s).Lo > r.End {
		s = x.runs.Take()
		*x.runs.At(s) = run{Range: r}
		src.runs.Insert(runOrder{x}, s)
		x.trimmedRuns++
	}
	into := x.runs.At(s)
	for r.End > into.End {
		next := x.runAbove(src, into.End)
		if next == 0 || x.runs.At(next).Lo > r.End {
			break
		}
		r.End, held = max(r.End, x.runs.At(next).End), held+x.runs.At(next).held
		x.dropRun(src, next)
	}
	if into.held == 0 && held > 0 {
		x.trimmedRuns--
	}
	into.Lo, into.End, into.held = min(into.Lo, r.Lo), max(into.End, r.End), into.held+held
}

// unhold notes that a fact was trimmed. Past the bound on trimmedRuns it forgets one,
// which at worst costs the air to fetch its facts again.
func (x *View) unhold(src *Source, pos uint64) {
	s := x.runAbove(src, pos)
	r := x.runs.At(s)
	r.held--
	if r.held > 0 {
		return
	}
	x.trimmedRuns++
	if x.trimmedRuns <= x.sizes.TrimmedRuns {
		return
	}
	const lookAt = 8
	low := src.runs.First(runOrder{x})
	for i := 0; i < lookAt && x.runs.At(low).held > 0; i++ {
		low = src.runs.After(runOrder{x}, low)
	}
	if x.runs.At(low).held == 0 {
		s = low
	}
	x.dropRun(src, s)
}

func (x *View) dropRun(src *Source, s Slot) {
	if x.runs.At(s).held == 0 {
		x.trimmedRuns--
	}
	src.runs.Remove(runOrder{x}, s)
	x.runs.Release(s)
}

type runOrder struct{ x *View }

func (o runOrder) Links(s Slot) *table.Links { return &o.x.runs.At(s).links }
func (o runOrder) Less(a, b Slot) bool       { return o.x.runs.At(a).Lo < o.x.runs.At(b).Lo }
func (o runOrder) Update(Slot)               {}
