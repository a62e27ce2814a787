// Package reconcile finds what two nodes differ by. It compares fingerprints of
// groups of sources, then each source's head, then ranges of its history, and
// lists runs of positions at the leaves. It moves no facts: it tells its Peer
// which to queue.
package reconcile

import (
	"github.com/tines/tines/internal/index"
	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/internal/table"
	"github.com/tines/tines/wire"
)

// Peer is the exchange with the other node.
type Peer struct {
	// Queue has the facts held in r sent, or only those of raised priority.
	Queue func(source index.Slot, r packet.Range, urgentOnly bool)
	// Seen says that the other node has seen the position of a source that is just below end.
	Seen func(source index.Slot, end uint64)
	// Told says that the other node has announced facts of a source, and whether this one had them all.
	Told func(source index.Slot, needless bool)
	// Reserve reports whether the other node may be asked for a source now. It may
	// not while a third is sending the same.
	Reserve func(tag uint32, history bool, since wire.Tick) bool
	// ReserveAll is Reserve for every source at once.
	ReserveAll func() bool
	// HasRoom reports whether this node and the other can take facts.
	HasRoom func() (here, there bool)
}

type task uint8

const (
	done           task = iota
	requestNewer        // send our head, to get what is above it
	announceHead        // send our head, which is above the peer's
	requestMissing      // send our runs, to get what is missing from them
	requestAll          // get a position whatever we have seen of it
	survey              // describe a span of sources
	announceRuns        // send our runs, which have grown
	compare             // describe a range, unless it has come to match
	describe            // send our runs, for both sides to see what they lack
	list                // describe, without looking for reused seqs
	split               // send fingerprints of a range's parts
)

// job is something to say to the peer. It is encoded only when it is sent, so
// even a resend says what holds then.
type job struct {
	r        packet.Range // for survey, of sources
	since    wire.Tick
	tag      uint32
	sum      uint32 // the peer's, for compare
	task     task
	briefSum bool
	// packetID is that of the packet that carries it, or 0.
	packetID uint16
}

// Reconciler finds the difference with one peer. It keeps a list of jobs: what is still to be said.
type Reconciler struct {
	index *index.View
	peer  Peer
	jobs  []job
	limit int
	// lastAnnounced is where an announceRuns was last found.
	lastAnnounced int
	// Overflowed says that a job was dropped, so another round is needed.
	Overflowed bool
	// brief says that heads go with short sums, and Partial that a full round must follow for that.
	brief, Partial bool
}

// New returns a reconciler with nothing to say.
func New(x *index.View, peer Peer, size table.Size) Reconciler {
	return Reconciler{index: x, peer: peer, jobs: make([]job, 0, size.Reserve()), limit: size.Max}
}

// Reset forgets every job.
func (c *Reconciler) Reset() {
	c.jobs, c.Overflowed, c.brief, c.Partial = c.jobs[:0], false, false, false
}

// Empty reports whether the peer has had all that there was to say.
func (c *Reconciler) Empty() bool { return len(c.jobs) == 0 }

// Finding reports whether a round is under way on this side.
func (c *Reconciler) Finding() bool {
	for i := range c.jobs {
		if c.jobs[i].task != announceRuns {
			return true
		}
	}
	return false
}

// Announcing reports whether there is news of relayed facts to send.
func (c *Reconciler) Announcing() bool {
	for i := len(c.jobs) - 1; i >= 0; i-- {
		if c.jobs[i].task == announceRuns && c.jobs[i].packetID == 0 {
			return true
		}
	}
	return false
}

// Start begins a round. One among many sources may be brief: its sums are short, which leaves
// more of a short contact for facts, but misses one difference of history in 256.
func (c *Reconciler) Start(now wire.Tick, mayBeBrief bool) {
	c.brief = mayBeBrief && len(c.index.Sources(packet.AllSources())) > maxListed
	c.Overflowed, c.Partial = false, c.brief
	c.add(job{task: survey, r: spanRange(packet.AllSources()), since: now})
}

// AnnounceHead sends a source's head ahead of the round.
func (c *Reconciler) AnnounceHead(now wire.Tick, tag uint32) {
	c.add(job{task: announceHead, tag: tag, since: now})
}

// Announce lets the peer know of facts that it may get from elsewhere too.
func (c *Reconciler) Announce(tag uint32, r packet.Range) {
	j := job{task: announceRuns, tag: tag, r: r}
	if c.lastAnnounced < len(c.jobs) && c.jobs[c.lastAnnounced].absorb(&j) {
		return
	}
	if !c.widen(&j) {
		c.add(j)
	}
}

// spare is room kept for what is left of jobs that were sent in part.
const spare = 2

// add takes a job. A full table makes do with coarser jobs, or drops history for
// the sake of new facts, and leaves the rest to another round.
func (c *Reconciler) add(j job) {
	if (j.task == requestNewer || j.task == announceHead) && c.widen(&j) {
		return
	}
	if len(c.jobs) < c.limit-spare {
		c.jobs = append(c.jobs, j)
		return
	}
	if j.task != requestMissing && j.task != announceRuns {
		c.Overflowed = true
	}
	if c.widen(&j) {
		return
	}
	c.Overflowed = true
	for i := len(c.jobs) - 1; i >= 0 && j.task < compare; i-- {
		if c.jobs[i].task >= compare && c.jobs[i].packetID == 0 {
			c.jobs[i] = j
			return
		}
	}
}

func (c *Reconciler) widen(j *job) bool {
	for i := range c.jobs {
		if c.jobs[i].absorb(j) {
			c.lastAnnounced = i
			return true
		}
	}
	return false
}

// absorb makes j cover other too, if it can. A widened range is only ever listed:
// were it split again, a round might never end.
func (j *job) absorb(other *job) bool {
	switch {
	case j.packetID != 0 || j.tag != other.tag:
		return false
	case j.task >= compare && other.task >= compare:
		j.task = list
	case j.task != other.task || j.task == requestAll || j.task == survey:
		return false
	}
	j.r = packet.Range{Lo: min(j.r.Lo, other.r.Lo), End: max(j.r.End, other.r.End)}
	return true
}

// OnAcked finishes the jobs that a packet carried.
func (c *Reconciler) OnAcked(packetID uint16) {
	for i := range c.jobs {
		if c.jobs[i].packetID == packetID {
			c.jobs[i].task = done
		}
	}
	c.sweep()
}

// OnLost has the jobs that a packet carried said again.
func (c *Reconciler) OnLost(packetID uint16) {
	for i := range c.jobs {
		if c.jobs[i].packetID == packetID {
			c.jobs[i].packetID = 0
		}
	}
}

func (c *Reconciler) sweep() {
	kept := c.jobs[:0]
	for _, j := range c.jobs {
		if j.task != done {
			kept = append(kept, j)
		}
	}
	c.jobs = kept
}

// head returns what to tell the peer of a source, which may be 0.
func (c *Reconciler) head(tag uint32, source index.Slot) packet.Head {
	head := c.index.Head(tag, source)
	head.Brief = c.brief
	c.Partial = c.Partial || c.brief
	return head
}

func spanRange(s packet.Span) packet.Range {
	return packet.Range{Lo: uint64(s.Lo), End: uint64(s.Hi) + 1}
}
func rangeSpan(r packet.Range) packet.Span {
	return packet.Span{Lo: uint32(r.Lo), Hi: uint32(r.End - 1)}
}

func (c *Reconciler) groupSum(span packet.Span) (sum uint32) {
	for _, s := range c.index.Sources(span) {
		sum += c.index.Head(0, s).Sum
	}
	return sum
}

// ends returns the first and last positions held in r, and whether any are.
func (c *Reconciler) ends(source index.Slot, r packet.Range) (first, last uint64, ok bool) {
	if source == 0 {
		return 0, 0, false
	}
	x := c.index
	_, below := x.Below(source, r.Lo)
	_, through := x.Below(source, r.End)
	if below >= through {
		return 0, 0, false
	}
	return x.At(x.Nth(source, below)).Pos(), x.At(x.Nth(source, through-1)).Pos(), true
}

// untrimmed reports whether everything seen in r is still held.
func (c *Reconciler) untrimmed(source index.Slot, r packet.Range) bool {
	return source != 0 && c.index.Source(source).TrimmedEnd <= r.Lo
}
