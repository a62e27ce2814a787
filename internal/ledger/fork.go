package ledger

import (
	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/store"
	"github.com/tines/tines/wire"
)

// A store that was restored or cloned has a fork: another run has written, or will, under
// the same id and lane. Their seqs differ, since each run starts its counter at random, but
// no longer say which write is the later. So a node that is sent a fact of the other branch
// moves to a new lane, where ages decide, and writes again whatever such a fact wrongly beats.

// nearby is how far from what a run is known to have written a seq can still be that run's,
// which it lost to a power cut or to damage.
const nearby = 1 << 16

// echoed looks at a broadcast under this node's id that a peer has sent, before it is stored.
func (l *Ledger) echoed(now wire.Tick, o *wire.Observation, doubt packet.Doubt) {
	sameLane := wire.Lane(o.Seq) == wire.Lane(l.nextFact)
	forked := !sameLane || l.neverWrote(wire.Pos(o.Seq))
	beaten, after := l.index.Neighbours(o)
	if after != 0 || beaten == 0 || !l.wronglyBeaten(now, beaten, o, doubt, forked) {
		beaten = 0
	}
	if sameLane && (forked || beaten != 0) {
		l.moveLane(now)
	}
	if beaten != 0 {
		l.restate(now, beaten, capAge(o.AgeMS))
	}
}

func (l *Ledger) neverWrote(pos uint64) bool {
	first := wire.Pos(l.cfg.FirstSeq)
	if pos>>wire.BootShift >= first>>wire.BootShift {
		return pos < first || pos >= wire.Pos(l.nextFact)
	}
	source := l.index.FindSource(packet.NameOf(&l.ID, wire.Lane(l.nextFact)).Source())
	bootStart := pos >> wire.BootShift << wire.BootShift
	bootEnd := bootStart + 1<<wire.BootShift
	if run, ok := l.index.NextSeen(source, bootStart); !ok || run.Lo >= bootEnd {
		return false // nothing is left of that boot to compare with
	}
	run, ok := l.index.NextSeen(source, max(pos, bootStart+nearby)-nearby)
	return !ok || run.Lo >= min(pos+nearby, bootEnd)
}

// wronglyBeaten reports whether this node wrote s, and did so after o, whose seq is higher.
func (l *Ledger) wronglyBeaten(now wire.Tick, s Slot, o *wire.Observation, doubt packet.Doubt, forked bool) bool {
	if !l.fetch(s) || l.loaded.Marks.Flags&flagEchoed != 0 {
		return false
	}
	e, theirs := l.index.At(s), capAge(o.AgeMS)
	if forked && e.Pos()>>wire.BootShift >= min(wire.Pos(o.Seq), wire.Pos(l.cfg.FirstSeq))>>wire.BootShift {
		theirs += doubt.MS() // s is surely from after the fork
	}
	return l.Ages.Of(now, e)+slack < theirs && (forked || l.Ages.Doubt(s) == 0)
}

// restate writes a fact again in the present lane, with its age.
func (l *Ledger) restate(now wire.Tick, s Slot, rivalAge int64) {
	if !l.fetch(s) {
		return
	}
	e, marks, o := l.index.At(s), l.loaded.Marks, l.Copy(&l.loaded.Obs)
	// Its upper bound counts the time in which the other branch ran, so it must not decide.
	if doubt := l.Ages.Doubt(s); doubt != 0 && doubt != packet.Unbounded && l.Ages.Of(now, e)+slack < rivalAge {
		marks.At = l.index.Born(e) + capAge(o.AgeMS)
		stamp(&marks, l.Ages.eras.Current(), 1)
	}
	o.Signature = wire.Signature{}
	l.write(now, o, marks, false)
}

// moveLane starts a new incarnation. Its positions go on from the old one's.
func (l *Ledger) moveLane(now wire.Tick) {
	l.Counts.Forks++
	l.leaveLane(uint64(now))
	l.notes.laneStale = true
	l.saveLane(now)
}

func (l *Ledger) leaveLane(salt uint64) {
	for {
		salt = wire.Mix(salt ^ l.nextFact + 1)
		lane := uint16(salt) & wire.MaxIncarnation
		if lane != 0 && lane != wire.Lane(l.nextFact) && l.index.FindSource(packet.NameOf(&l.ID, lane).Source()) == 0 {
			l.setLane(lane)
			return
		}
	}
}

func (l *Ledger) setLane(lane uint16) {
	l.nextFact = uint64(lane)<<wire.LaneShift | wire.Pos(l.nextFact)
	l.nextMail = (uint64(lane)<<wire.LaneShift | wire.Pos(l.nextMail)) ^ wire.MailRange
}

// openOwn keeps later writes above one of the node's own records, if FirstSeq was too low
// for that. It reports whether the record is from another branch, and in the way.
func (l *Ledger) openOwn(o *wire.Observation, marks store.Marks) (forked bool) {
	next := l.counterFor(o)
	if wire.Lane(o.Seq) != wire.Lane(*next) || o.Seq < *next {
		return false
	}
	if marks.Flags&flagEchoed != 0 {
		return true
	}
	*next = o.Seq + 1
	return false
}
