// Package reconcile finds what two nodes differ by. It compares fingerprints of
// groups of sources, then each source's head, then ranges of its history, and
// lists runs of positions at the leaves. It moves no facts: it tells its Peer
// which to offer.
package reconcile

import (
	"github.com/tines/tines/internal/index"
	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/internal/table"
	"github.com/tines/tines/wire"
)

// Peer is the exchange with the other node.
type Peer struct {
	// Offer queues the facts held in r, or only those of raised priority.
	Offer func(source index.Slot, r packet.Range, urgentOnly bool)
	// Knows says that the other node has seen facts of a source.
	Knows func(source index.Slot)
	// Claim reports whether the other node may be asked for a source now. It may
	// not while a third is sending the same.
	Claim func(tag uint32, history bool, since wire.Tick) bool
	// ClaimAll is Claim for every source at once.
	ClaimAll func() bool
	// HasRoom reports whether this node and the other can take facts.
	HasRoom func() (here, there bool)
}

type task uint8

const (
	done     task = iota
	invite        // send our head, to get what is above it
	boast         // send our head, which is above the peer's
	ask           // send our runs, to get what is missing from them
	askAll        // get a position whatever we have seen of it
	survey        // describe a span of sources
	tell          // send our runs, which have grown
	compare       // describe a range, unless it has come to match
	describe      // send our runs, for both sides to see what they lack
	list          // describe, without looking for reused seqs
	split         // send fingerprints of a range's parts
)

// job is something to say to the peer. It is encoded only when it is sent, so
// even a resend says what holds then.
type job struct {
	r     packet.Range // for survey, of sources
	since wire.Tick
	tag   uint32
	sum   uint32 // the peer's, for compare
	task  task
	// packet is the mark of the packet that carries it, or 0.
	packet uint8
}

// Agenda is what is still to be said to one peer.
type Agenda struct {
	index *index.Index
	peer  Peer
	jobs  []job
	limit int
	// lastTell is where a tell was last found.
	lastTell int
	// Overflowed says that a job was dropped, so another round is needed.
	Overflowed bool
}

// NewAgenda returns an empty agenda.
func NewAgenda(x *index.Index, peer Peer, size table.Size) Agenda {
	return Agenda{index: x, peer: peer, jobs: make([]job, 0, size.Reserve()), limit: size.Max}
}

// Reset forgets every job.
func (a *Agenda) Reset() { a.jobs, a.Overflowed = a.jobs[:0], false }

// Empty reports whether the peer has had all that there was to say.
func (a *Agenda) Empty() bool { return len(a.jobs) == 0 }

// Finding reports whether a round is under way on this side.
func (a *Agenda) Finding() bool {
	for i := range a.jobs {
		if a.jobs[i].task != tell {
			return true
		}
	}
	return false
}

// Telling reports whether there is news of relayed facts to send.
func (a *Agenda) Telling() bool {
	for i := len(a.jobs) - 1; i >= 0; i-- {
		if a.jobs[i].task == tell && a.jobs[i].packet == 0 {
			return true
		}
	}
	return false
}

// Start begins a round.
func (a *Agenda) Start(now wire.Tick) {
	a.Overflowed = false
	a.add(job{task: survey, r: spanRange(packet.AllSources()), since: now})
}

// Boast sends a source's head ahead of the round.
func (a *Agenda) Boast(now wire.Tick, tag uint32) { a.add(job{task: boast, tag: tag, since: now}) }

// Tell lets the peer know of a fact that it may get from elsewhere too.
func (a *Agenda) Tell(tag uint32, pos uint64) {
	j := job{task: tell, tag: tag, r: packet.Range{Lo: pos, End: pos + 1}}
	if a.lastTell < len(a.jobs) && a.jobs[a.lastTell].absorb(&j) {
		return
	}
	if !a.widen(&j) {
		a.add(j)
	}
}

// spare is room kept for what is left of jobs that were sent in part.
const spare = 2

// add takes a job. A full table makes do with coarser jobs, or drops history for
// the sake of new facts, and leaves the rest to another round.
func (a *Agenda) add(j job) {
	if (j.task == invite || j.task == boast) && a.widen(&j) {
		return
	}
	if len(a.jobs) < a.limit-spare {
		a.jobs = append(a.jobs, j)
		return
	}
	if j.task != ask && j.task != tell {
		a.Overflowed = true
	}
	if a.widen(&j) {
		return
	}
	a.Overflowed = true
	for i := len(a.jobs) - 1; i >= 0 && j.task < compare; i-- {
		if a.jobs[i].task >= compare && a.jobs[i].packet == 0 {
			a.jobs[i] = j
			return
		}
	}
}

func (a *Agenda) widen(j *job) bool {
	for i := range a.jobs {
		if a.jobs[i].absorb(j) {
			a.lastTell = i
			return true
		}
	}
	return false
}

// absorb makes j cover other too, if it can. A widened range is only ever listed:
// were it split again, a round might never end.
func (j *job) absorb(other *job) bool {
	switch {
	case j.packet != 0 || j.tag != other.tag:
		return false
	case j.task >= compare && other.task >= compare:
		j.task = list
	case j.task != other.task || j.task == askAll || j.task == survey:
		return false
	}
	j.r = packet.Range{Lo: min(j.r.Lo, other.r.Lo), End: max(j.r.End, other.r.End)}
	return true
}

// Settle finishes the jobs that a packet carried or, if it was lost, revives them.
func (a *Agenda) Settle(packet uint8, arrived bool) {
	for i := range a.jobs {
		if j := &a.jobs[i]; j.packet == packet {
			j.packet = 0
			if arrived {
				j.task = done
			}
		}
	}
	a.sweep()
}

func (a *Agenda) sweep() {
	kept := a.jobs[:0]
	for _, j := range a.jobs {
		if j.task != done {
			kept = append(kept, j)
		}
	}
	a.jobs = kept
}

func spanRange(s packet.Span) packet.Range {
	return packet.Range{Lo: uint64(s.Lo), End: uint64(s.Hi) + 1}
}
func rangeSpan(r packet.Range) packet.Span {
	return packet.Span{Lo: uint32(r.Lo), Hi: uint32(r.End - 1)}
}

func (a *Agenda) groupSum(span packet.Span) (sum uint32) {
	for _, s := range a.index.Sources(span) {
		sum += a.index.Head(0, s).Sum
	}
	return sum
}

// ends returns the first and last positions held in r, and whether any are.
func (a *Agenda) ends(source index.Slot, r packet.Range) (first, last uint64, ok bool) {
	if source == 0 {
		return 0, 0, false
	}
	x := a.index
	_, below := x.Below(source, r.Lo)
	_, through := x.Below(source, r.End)
	if below >= through {
		return 0, 0, false
	}
	return x.At(x.Nth(source, below)).Pos(), x.At(x.Nth(source, through-1)).Pos(), true
}

// untrimmed reports whether everything seen in r is still held.
func (a *Agenda) untrimmed(source index.Slot, r packet.Range) bool {
	return source != 0 && a.index.Source(source).TrimmedEnd <= r.Lo
}
