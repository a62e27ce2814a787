package reconcile

import (
	"github.com/tines/tines/internal/index"
	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/wire"
)

// requestBridge is how many runs a request may span between two missing ones. Past
// that, a second item is shorter.
const requestBridge = 32

// Hear takes one of the peer's finding items. Each leads to jobs on smaller
// ranges, or to none, so a round ends whatever the peer says.
func (c *Reconciler) Hear(now wire.Tick, it *packet.Item) {
	switch it.Kind {
	case packet.KindGroups:
		c.follow(it.Groups.Span, it.Groups.Brief)
		for i, sum := range it.Groups.Sums {
			if part := it.Groups.Span.Part(i); c.groupSum(part) != sum {
				c.add(job{task: survey, r: spanRange(part), since: now})
			}
		}
	case packet.KindTops:
		c.follow(it.Tops.Span, it.Tops.Brief)
		c.hearTops(now, &it.Tops)
	case packet.KindTop:
		c.hearHead(now, it.Top.Head, it.Top.Invite)
	case packet.KindSums:
		source := c.index.FindSource(it.Sums.Source)
		for part, sum, ok := it.Sums.Next(); ok; part, sum, ok = it.Sums.Next() {
			if c.index.Sum(source, part) != sum {
				c.add(job{task: compare, tag: it.Sums.Source, r: part, sum: sum, since: now})
			}
		}
	case packet.KindRuns:
		c.hearRuns(now, &it.Runs)
	}
}

// follow has this side be as brief as the peer. A survey of everything begins a new round.
func (c *Reconciler) follow(span packet.Span, brief bool) {
	c.brief, c.Partial = brief, brief || c.Partial && span != packet.AllSources()
}

func (c *Reconciler) hearTops(now wire.Tick, tops *packet.Tops) {
	mine := c.index.Sources(tops.Span)
	for {
		head, more := tops.Next()
		for ; len(mine) > 0; mine = mine[1:] {
			tag := c.index.Source(mine[0]).Tag
			if more && tag > head.Source {
				break
			}
			if !more || tag < head.Source {
				c.hearHead(now, packet.Head{Source: tag}, tops.Invite)
			}
		}
		if !more {
			return
		}
		c.hearHead(now, head, tops.Invite)
	}
}

func (c *Reconciler) hearHead(now wire.Tick, theirs packet.Head, invited bool) {
	tag := theirs.Source
	source := c.index.FindSource(tag)
	mine := c.index.Head(tag, source)
	if source != 0 && theirs.End > 0 {
		c.peer.Seen(source, theirs.End)
	}
	roomHere, roomThere := c.peer.HasRoom()
	above := (packet.Range{Lo: theirs.End, End: mine.End})
	switch {
	case mine.End < theirs.End && roomHere:
		c.add(job{task: requestNewer, tag: tag, since: now})
		return
	case mine.End < theirs.End:
		// The peer compares history on hearing our head.
		c.AnnounceHead(now, tag)
		return
	case mine.End > theirs.End && roomThere:
		c.peer.Queue(source, above, !invited)
		if !invited {
			c.AnnounceHead(now, tag)
			return
		}
	}
	history := job{task: compare, tag: tag, r: packet.Range{End: theirs.End}, sum: theirs.Sum, briefSum: theirs.Brief, since: now}
	if !c.matches(&history, source) {
		c.add(history)
	}
}

func (c *Reconciler) hearRuns(now wire.Tick, runs *packet.Runs) {
	x := c.index
	source := x.FindSource(runs.Source)
	whole, same := packet.Range{Lo: runs.Lo, End: runs.Lo}, true
	wanted, bridged := job{task: requestMissing, tag: runs.Source, since: now}, 0
	for part, seen, ok := runs.Next(); ok; part, seen, ok = runs.Next() {
		whole.End = part.End
		bridged++
		if !seen {
			if run, found := x.NextSeen(source, part.Lo); found && run.Lo < part.End {
				same = false
				if runs.Invite {
					c.peer.Queue(source, part, false)
				}
			}
			continue
		}
		if source != 0 {
			c.peer.Seen(source, part.End)
		}
		for gap := c.firstGap(source, part); gap.Lo < gap.End; gap = c.firstGap(source, packet.Range{Lo: gap.End, End: part.End}) {
			same = false
			if !runs.Tell {
				break
			}
			if wanted.r.End == 0 {
				wanted.r.Lo = gap.Lo
			} else if bridged > requestBridge {
				c.add(wanted)
				wanted.r.Lo = gap.Lo
			}
			wanted.r.End, bridged = gap.End, 0
		}
	}
	if wanted.r.End != 0 {
		c.add(wanted)
	}
	if source != 0 && runs.Tell && !runs.Invite {
		c.peer.Told(source, wanted.r.End == 0)
	}
	if same && runs.Differs && c.untrimmed(source, whole) {
		c.resolveReuse(now, source, whole)
	}
}

// firstGap returns the first stretch of r that was not seen, which may be empty.
func (c *Reconciler) firstGap(source index.Slot, r packet.Range) packet.Range {
	run, ok := c.index.NextSeen(source, r.Lo)
	if ok && run.Lo <= r.Lo {
		r.Lo = run.End
		run, ok = c.index.NextSeen(source, r.Lo)
	}
	if ok {
		r.End = min(r.End, run.Lo)
	}
	return r
}

// resolveReuse narrows down a range in which both sides hold the same positions
// but different facts.
func (c *Reconciler) resolveReuse(now wire.Tick, source index.Slot, r packet.Range) {
	tag := c.index.Source(source).Tag
	switch first, last, ok := c.ends(source, r); {
	case !ok:
	case first < last:
		c.add(job{task: split, tag: tag, r: r, since: now})
	default:
		r = packet.Range{Lo: first, End: first + 1}
		c.peer.Queue(source, r, false)
		c.add(job{task: requestAll, tag: tag, r: r, since: now})
	}
}
