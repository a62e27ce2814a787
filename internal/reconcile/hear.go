package reconcile

import (
	"github.com/tines/tines/internal/index"
	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/wire"
)

// askBridge is how many runs an ask may span between two missing ones. Past
// that, a second item is shorter.
const askBridge = 32

// Hear takes one of the peer's finding items. Each leads to jobs on smaller
// ranges, or to none, so a round ends whatever the peer says.
func (a *Agenda) Hear(now wire.Tick, it *packet.Item) {
	switch it.Kind {
	case packet.KindGroups:
		for i, sum := range it.Groups.Sums {
			if part := it.Groups.Span.Part(i); a.groupSum(part) != sum {
				a.add(job{task: survey, r: spanRange(part), since: now})
			}
		}
	case packet.KindTops:
		a.hearTops(now, &it.Tops)
	case packet.KindTop:
		a.hearHead(now, it.Top.Head, it.Top.Invite)
	case packet.KindSums:
		source := a.index.FindSource(it.Sums.Source)
		for part, sum, ok := it.Sums.Next(); ok; part, sum, ok = it.Sums.Next() {
			if a.index.Sum(source, part) != sum {
				a.add(job{task: compare, tag: it.Sums.Source, r: part, sum: sum, since: now})
			}
		}
	case packet.KindRuns:
		a.hearRuns(now, &it.Runs)
	}
}

func (a *Agenda) hearTops(now wire.Tick, tops *packet.Tops) {
	mine := a.index.Sources(tops.Span)
	for {
		head, more := tops.Next()
		for ; len(mine) > 0; mine = mine[1:] {
			tag := a.index.Source(mine[0]).Tag
			if more && tag > head.Source {
				break
			}
			if !more || tag < head.Source {
				a.hearHead(now, packet.Head{Source: tag}, tops.Invite)
			}
		}
		if !more {
			return
		}
		a.hearHead(now, head, tops.Invite)
	}
}

func (a *Agenda) hearHead(now wire.Tick, theirs packet.Head, invited bool) {
	tag := theirs.Source
	source := a.index.FindSource(tag)
	mine := a.index.Head(tag, source)
	if source != 0 && theirs.End > 0 {
		a.peer.Knows(source)
	}
	roomHere, roomThere := a.peer.HasRoom()
	above := (packet.Range{Lo: theirs.End, End: mine.End})
	switch {
	case mine.End < theirs.End && roomHere:
		a.add(job{task: invite, tag: tag, since: now})
		return
	case mine.End < theirs.End:
		// The peer compares history on hearing our head.
		a.Boast(now, tag)
		return
	case mine.End > theirs.End && roomThere:
		a.peer.Offer(source, above, !invited)
		if !invited {
			a.Boast(now, tag)
			return
		}
	}
	if history := (packet.Range{End: theirs.End}); a.index.Sum(source, history) != theirs.Sum {
		a.add(job{task: compare, tag: tag, r: history, sum: theirs.Sum, since: now})
	}
}

func (a *Agenda) hearRuns(now wire.Tick, runs *packet.Runs) {
	x := a.index
	source := x.FindSource(runs.Source)
	whole, same := packet.Range{Lo: runs.Lo, End: runs.Lo}, true
	wanted, bridged := job{task: ask, tag: runs.Source, since: now}, 0
	for part, seen, ok := runs.Next(); ok; part, seen, ok = runs.Next() {
		whole.End = part.End
		bridged++
		if !seen {
			if run, found := x.NextSeen(source, part.Lo); found && run.Lo < part.End {
				same = false
				if runs.Invite {
					a.peer.Offer(source, part, false)
				}
			}
			continue
		}
		if source != 0 {
			a.peer.Knows(source)
		}
		for gap := a.firstGap(source, part); gap.Lo < gap.End; gap = a.firstGap(source, packet.Range{Lo: gap.End, End: part.End}) {
			same = false
			if !runs.Tell {
				break
			}
			if wanted.r.End == 0 {
				wanted.r.Lo = gap.Lo
			} else if bridged > askBridge {
				a.add(wanted)
				wanted.r.Lo = gap.Lo
			}
			wanted.r.End, bridged = gap.End, 0
		}
	}
	if wanted.r.End != 0 {
		a.add(wanted)
	}
	if same && runs.Differs && a.untrimmed(source, whole) {
		a.resolveReuse(now, source, whole)
	}
}

// firstGap returns the first stretch of r that was not seen, which may be empty.
func (a *Agenda) firstGap(source index.Slot, r packet.Range) packet.Range {
	run, ok := a.index.NextSeen(source, r.Lo)
	if ok && run.Lo <= r.Lo {
		r.Lo = run.End
		run, ok = a.index.NextSeen(source, r.Lo)
	}
	if ok {
		r.End = min(r.End, run.Lo)
	}
	return r
}

// resolveReuse narrows down a range in which both sides hold the same positions
// but different facts.
func (a *Agenda) resolveReuse(now wire.Tick, source index.Slot, r packet.Range) {
	tag := a.index.Source(source).Tag
	switch first, last, ok := a.ends(source, r); {
	case !ok:
	case first < last:
		a.add(job{task: split, tag: tag, r: r, since: now})
	default:
		r = packet.Range{Lo: first, End: first + 1}
		a.peer.Offer(source, r, false)
		a.add(job{task: askAll, tag: tag, r: r, since: now})
	}
}
