package reconcile

import (
	"math"

	"github.com/tines/tines/internal/index"
	"github.com/tines/tines/internal/packet"
)

const (
	// maxListed is the most sources that are listed and not cut into groups.
	maxListed = 24
	// maxParts is the most parts that a range is split into.
	maxParts = 16
	// minRoom lets any job make some headway.
	minRoom = 48
)

// Turn is one packet's chance to carry jobs.
type Turn struct {
	// PacketID names the packet to OnAcked and OnLost, and is not 0.
	PacketID uint16
	// Limit is the length that the packet may reach.
	Limit int
	// Announce allows news of relayed facts, and History the comparing of history,
	// which can wait while there are facts to send.
	Announce, History bool
	// Scratch is packet.MaxRunsBytes of working space.
	Scratch []byte
	// Announced is set if any news went, and Crowded if a job found no room.
	Announced, Crowded bool
}

// HasData reports whether Append may add anything in this turn.
func (c *Reconciler) HasData(t *Turn) bool {
	for i := range c.jobs {
		if j := &c.jobs[i]; j.packetID == 0 && (j.task <= survey || j.task == announceRuns && t.Announce || j.task >= compare && t.History) {
			return true
		}
	}
	return false
}

// Append adds as many jobs as fit: first those that set facts moving, then the
// sources that changed last, then history.
func (c *Reconciler) Append(b []byte, t *Turn) []byte {
	for i := 0; i < len(c.jobs); i++ {
		if task := c.jobs[i].task; task < survey || task == announceRuns && t.Announce {
			b = c.say(b, i, t)
		}
	}
	for i := c.hottestSurvey(); i >= 0; i = c.hottestSurvey() {
		b = c.say(b, i, t)
		if c.jobs[i].packetID == 0 {
			break
		}
	}
	for i := 0; t.History && i < len(c.jobs); i++ {
		if c.jobs[i].task >= compare {
			b = c.say(b, i, t)
		}
	}
	c.sweep()
	return b
}

func (c *Reconciler) hottestSurvey() int {
	best, hottest := -1, index.Source{}
	for i := range c.jobs {
		if j := &c.jobs[i]; j.task == survey && j.packetID == 0 {
			if best < 0 {
				best, hottest.Priority, hottest.Newest = i, math.MinInt8, math.MinInt64
			}
			for _, s := range c.index.Sources(rangeSpan(j.r)) {
				src := c.index.Source(s)
				if src.Priority > hottest.Priority || src.Priority == hottest.Priority && src.Newest > hottest.Newest {
					best, hottest.Priority, hottest.Newest = i, src.Priority, src.Newest
				}
			}
		}
	}
	return best
}

// say appends job i, or the first part of it, if it may go now.
func (c *Reconciler) say(b []byte, i int, t *Turn) []byte {
	j := &c.jobs[i]
	need := minRoom
	if j.task == requestNewer || j.task == announceHead {
		need = 17
	}
	if j.packetID != 0 || j.task == done {
		return b
	}
	if t.Limit-len(b) < need {
		t.Crowded = true
		return b
	}
	before := len(b)
	var end uint64
	if j.task == survey {
		b, end = c.saySurvey(b, j, t.Limit)
	} else {
		b, end = c.saySource(b, j, t)
	}
	if len(b) == before {
		return b
	}
	rest := *j
	t.Announced = t.Announced || j.task == announceRuns
	j.packetID = t.PacketID
	if end < j.r.End {
		j.r.End, rest.r.Lo = end, end
		if len(c.jobs) < c.limit {
			c.jobs = append(c.jobs, rest)
		} else {
			c.Overflowed = true
		}
	}
	return b
}

func (c *Reconciler) saySurvey(b []byte, j *job, limit int) ([]byte, uint64) {
	x, span := c.index, rangeSpan(j.r)
	sources := x.Sources(span)
	if len(sources) > maxListed {
		groups := packet.Groups{Span: span, Brief: c.brief}
		for i := range groups.Sums {
			groups.Sums[i] = c.groupSum(span.Part(i))
		}
		return groups.Append(b), j.r.End
	}
	room := limit - len(b) - packet.MaxSpanHeader
	for i, s := range sources {
		room -= c.head(0, s).Len()
		if room < 0 {
			sources, span.Hi = sources[:i], x.Source(s).Tag-1
			break
		}
	}
	roomHere, _ := c.peer.HasRoom()
	tops := packet.Tops{Span: span, Invite: roomHere && c.peer.ReserveAll(), Brief: c.brief, Count: uint8(len(sources))}
	b = tops.Append(b)
	for _, s := range sources {
		b = c.head(x.Source(s).Tag, s).Append(b)
	}
	return b, uint64(span.Hi) + 1
}

// saySource returns b unchanged if the job must wait, or is moot and now done.
func (c *Reconciler) saySource(b []byte, j *job, t *Turn) ([]byte, uint64) {
	source := c.index.FindSource(j.tag)
	head := c.head(j.tag, source)
	roomHere, roomThere := c.peer.HasRoom()
	if c.moot(j, source, roomHere, roomThere) {
		j.task = done
		return b, 0
	}
	if j.task == compare {
		j.task = describe
		if c.tooRagged(source, j.r, t.Scratch) {
			j.task = split
		}
	}
	inviting := roomHere && j.task != announceHead && j.task != announceRuns && j.task != split
	if inviting && !c.peer.Reserve(j.tag, j.task != requestNewer && j.r.Lo < head.End, j.since) {
		return b, 0
	}
	switch j.task {
	case requestNewer, announceHead:
		return packet.Top{Head: head, Invite: inviting}.Append(b), j.r.End
	case split:
		return c.saySums(b, j, source, t.Limit), j.r.End
	case requestAll:
		source = 0
	}
	runs := packet.Runs{
		Source: j.tag, Invite: inviting, Tell: j.task == announceRuns || j.task == describe || j.task == list,
		Differs: j.task == describe && c.untrimmed(source, j.r),
	}
	end := c.listRuns(&runs, source, j.r, t.Scratch[:0], min(t.Limit-len(b)-packet.MaxRunsHeader, packet.MaxRunsBytes))
	return runs.Append(b), end
}

func (c *Reconciler) moot(j *job, source index.Slot, roomHere, roomThere bool) bool {
	switch j.task {
	case requestMissing:
		gap := c.firstGap(source, j.r)
		return !roomHere || gap.Lo >= gap.End
	case requestNewer, requestAll:
		return !roomHere
	case announceRuns:
		return !roomThere
	case compare:
		return !roomHere && !roomThere || c.matches(j, source)
	case split:
		first, last, _ := c.ends(source, j.r)
		return first == last
	}
	return false
}

// matches reports whether the peer's sum for a compare is this node's.
func (c *Reconciler) matches(j *job, source index.Slot) bool {
	differ := c.index.Sum(source, j.r) ^ j.sum
	return differ == 0 || j.briefSum && uint8(differ) == 0
}

// tooRagged reports whether splitting r is likely to be shorter than listing it.
func (c *Reconciler) tooRagged(source index.Slot, r packet.Range, scratch []byte) bool {
	var runs packet.Runs
	first, last, _ := c.ends(source, r)
	return first < last && c.listRuns(&runs, source, r, scratch[:0], packet.MaxRunsBytes) < r.End
}

// listRuns fills in runs for as much of r as fits in limit bytes, and returns
// where it stopped.
func (c *Reconciler) listRuns(runs *packet.Runs, source index.Slot, r packet.Range, scratch []byte, limit int) uint64 {
	runs.Lo, runs.First, runs.Lengths.Bytes = r.Lo, r.End, scratch
	run, ok := c.index.NextSeen(source, r.Lo)
	if ok && run.Lo < r.End {
		runs.First = max(run.Lo, r.Lo)
	}
	pos := runs.First
	for seen := true; pos < r.End; seen = !seen {
		next := r.End
		if seen {
			next = min(next, run.End)
		} else if run, ok = c.index.NextSeen(source, pos); ok {
			next = min(next, run.Lo)
		}
		if !runs.Lengths.Add(next-pos, limit) {
			break
		}
		pos = next
	}
	return pos
}

// saySums splits a range into parts that hold about as many facts each.
func (c *Reconciler) saySums(b []byte, j *job, source index.Slot, limit int) []byte {
	x := c.index
	first, last, _ := c.ends(source, j.r)
	_, below := x.Below(source, j.r.Lo)
	_, through := x.Below(source, j.r.End)
	parts := uint64(min(maxParts, (limit-len(b)-packet.MaxSumsHeader)/packet.MaxSumsPart))

	var ends [maxParts]uint64
	n, cut := 0, first
	for i := uint64(1); i < parts; i++ {
		if pos := x.At(x.Nth(source, below+uint32(uint64(through-below)*i/parts))).Pos(); pos > cut {
			ends[n], cut = pos, pos
			n++
		}
	}
	if n == 0 {
		ends[0], n = last, 1
	}
	ends[n] = j.r.End

	sums := packet.Sums{Source: j.tag, Lo: j.r.Lo, Count: uint8(n + 1)}
	b = sums.Append(b)
	for i := range n + 1 {
		b = sums.AppendPart(b, ends[i], x.Sum(source, packet.Range{Lo: sums.Lo, End: ends[i]}))
	}
	return b
}
