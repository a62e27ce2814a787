package ledger

import (
	"math"

	"github.com/tines/tines/internal/downtime"
	"github.com/tines/tines/internal/index"
	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/store"
	"github.com/tines/tines/wire"
)

// Ages says how old entries are. An age is a lower bound, and its doubt says how much more
// it may be. Both have two parts: what the record came with, and what the gaps since its era add.
type Ages struct {
	ledger *Ledger
	index  *index.Index
	// oldEras is eras as it was stored, while the ledger opens.
	eras, oldEras downtime.Eras
	disputes      disputes
}

// slack is how much another copy's age must differ to be worth a write, in ms. Copies
// always differ a little.
const slack = 1000

// Unsaid stands for the doubt of a classic peer, whose ages pass for certain but settle nothing.
const Unsaid = packet.Unbounded + 1

func capAge(ms uint64) int64 { return int64(min(ms, downtime.MaxAge)) }

// stamp sets the era and the doubt in a record's marks. A doubt with a bound shares the
// era's field, above its low byte.
func stamp(marks *store.Marks, era uint32, doubt packet.Doubt) {
	marks.Era = era
	marks.Flags &^= flagDoubt | flagBounded
	if doubt != 0 {
		marks.Flags |= flagDoubt
	}
	if doubt != 0 && doubt != packet.Unbounded {
		marks.Flags |= flagBounded
		marks.Era = uint32(doubt)<<8 | era&0xff
	}
}

// stampOf undoes stamp.
func stampOf(marks *store.Marks, eras *downtime.Eras) (era uint32, doubt packet.Doubt) {
	switch {
	case marks.Flags&flagBounded != 0:
		return eras.Expand(uint8(marks.Era)), packet.Doubt(marks.Era >> 8)
	case marks.Flags&flagDoubt != 0:
		return marks.Era, packet.Unbounded
	}
	return marks.Era, 0
}

// ofRecord saturates, and a clock that went backwards adds nothing.
func (a *Ages) ofRecord(now wire.Tick, r *store.Record, e *index.Entry) uint64 {
	held := uint64(max(a.Of(now, e)-capAge(r.Obs.AgeMS), 0))
	return r.Obs.AgeMS + min(held, math.MaxUint64-r.Obs.AgeMS)
}

// Of returns an entry's age, capped, without using the store.
func (a *Ages) Of(now wire.Tick, e *index.Entry) int64 { return max(int64(now)-a.index.Born(e), 0) }

// Doubt returns how much older than its age an entry may be.
func (a *Ages) Doubt(s Slot) packet.Doubt {
	e := a.index.At(s)
	return e.Doubt.Plus(a.eras.Doubt(a.eras.Expand(e.Era)))
}

// LikelyBorn is when an entry is taken to have been born: as early as it can have been or,
// with no bound on that, UnknownGap earlier than it seems.
func (a *Ages) LikelyBorn(s Slot) int64 {
	e, doubt := a.index.At(s), a.Doubt(s)
	if doubt == packet.Unbounded {
		return a.index.Born(e) - max(a.ledger.cfg.UnknownGap, (e.Doubt%packet.Unbounded).MS())
	}
	return a.index.Born(e) - doubt.MS()
}

// Correct takes account of another copy's age.
func (a *Ages) Correct(now wire.Tick, s Slot, age uint64, theirs packet.Doubt) {
	e := a.index.At(s)
	older := capAge(age) - a.Of(now, e)
	// What it has aged elsewhere bounds the time that this node has been off since it came.
	era := a.eras.Expand(e.Era)
	if e.Doubt == 0 && theirs < packet.Unbounded && older > 0 {
		a.bound(now, era, older+theirs.MS()+slack)
	}
	ours := a.Doubt(s)
	doubt := ours
	if ours != 0 && ours != packet.Unbounded {
		doubt = max(packet.DoubtOf(ours.MS()-max(older, 0)), 1)
	}
	if theirs < packet.Unbounded {
		doubt = min(doubt, packet.DoubtOf(theirs.MS()+min(older, 0)))
	}
	// Doubts are rounded up, so two copies could whittle each other's away.
	better := older >= slack || doubt+2 < ours || doubt == 0 && ours != 0
	if !better || !a.restamp(s, a.index.Born(e)-max(older, 0), doubt) {
		return
	}
	if e.Message != 0 {
		a.ledger.Listener.MessageChanged(e.Message)
		a.ledger.Mail.review(now, e.Message)
	} else if ours != 0 {
		a.dispute(e.Topic, true)
	}
}

// restamp sets an entry's age. It joins the current era, or learning a gap would
// add that gap twice.
func (a *Ages) restamp(s Slot, born int64, doubt packet.Doubt) bool {
	if !a.ledger.fetch(s) {
		return false
	}
	e, marks := a.index.At(s), a.ledger.loaded.Marks
	marks.At = born + capAge(a.ledger.loaded.Obs.AgeMS)
	stamp(&marks, a.eras.Current(), doubt)
	if !a.ledger.check(a.ledger.cfg.Store.Mark(e.Key, marks)) {
		return false
	}
	e.Doubt = doubt
	a.index.SetBorn(s, uint8(a.eras.Current()), born)
	if e.Message != 0 {
		a.ledger.Mail.At(e.Message).flags = marks.Flags
	}
	return true
}

// Questions appends the Asks that could tell this node how long it was off.
func (a *Ages) Questions(asks []packet.Ask) []packet.Ask { return a.eras.Questions(asks) }

// Asked returns the entry whose age a peer's Ask wants, or 0.
func (a *Ages) Asked(ask packet.Ask) Slot {
	if source := a.index.FindSource(ask.Source); source != 0 {
		if _, n := a.index.Below(source, ask.Pos+1); n > 0 {
			return a.index.Nth(source, n-1)
		}
	}
	return 0
}

// Answer returns the Answer that gives an entry's age.
func (a *Ages) Answer(now wire.Tick, s Slot) packet.Answer {
	return packet.Answer{Held: true, Prefix: a.index.At(s).ID.Prefix(), AgeMS: uint64(a.Of(now, a.index.At(s))), Doubt: a.Doubt(s)}
}

// Learn takes a peer's answer. Only the node's own facts measure a gap: it knows how
// old those were when it stopped, whereas others may have arrived far too young.
func (a *Ages) Learn(now wire.Tick, answer packet.Answer) {
	s := a.index.FindPrefix(answer.Prefix)
	if !answer.Held || s == 0 || a.index.At(s).Source == 0 {
		return
	}
	e := a.index.At(s)
	era, older := a.eras.Expand(e.Era), capAge(answer.AgeMS)-a.Of(now, e)
	if !a.index.Source(e.Source).Observer.Is(&a.ledger.ID) || e.Doubt != 0 || a.eras.Certain(era) {
		a.Correct(now, s, answer.AgeMS, answer.Doubt)
		return
	}
	if answer.Doubt == 0 {
		// An answer that shows no gap at all may be our own age, echoed by a classic
		// relay that dropped the mark. One gap already learnt tells the two apart.
		if older > 0 || a.eras.Shift(era) > 0 && older > -slack {
			a.learn(now, era, max(older, 0), true)
		}
		return
	}
	// Two nodes in doubt learn from each other, and would add up their drift again and again.
	const driftEvery = 2500
	sure := max(older-2*slack-a.Of(now, e)/driftEvery, 0)
	if sure >= slack {
		a.learn(now, era, sure, false)
		older -= sure
	}
	if answer.Doubt != packet.Unbounded {
		a.bound(now, era, answer.Doubt.MS()+older+slack)
	}
}

// SetDowntime gives the length of the gap before this run, in ms.
func (a *Ages) SetDowntime(now wire.Tick, gap uint64) {
	if era := a.ledger.notes.gapBefore - 1; a.ledger.notes.gapBefore != 0 && !a.eras.Certain(era) {
		a.learn(now, era, max(capAge(gap)-a.eras.Shift(era), 0), true)
	}
}

func (a *Ages) learn(now wire.Tick, era uint32, older int64, certain bool) {
	a.eras.Learn(era, older, certain)
	a.ledger.notes.erasStale, a.ledger.trimming.nextAging = true, math.MinInt64
	a.ledger.saveEras(now)
	a.erasChanged(now)
}

func (a *Ages) bound(now wire.Tick, era uint32, doubt int64) {
	if packet.DoubtOf(doubt)+2 < a.eras.Doubt(era) {
		a.eras.Bound(era, doubt)
		a.erasChanged(now)
	}
}

func (a *Ages) erasChanged(now wire.Tick) {
	a.shiftEras()
	a.index.ElectAgain()
	a.disputes.News++
	a.ledger.Mail.reviewAll(now)
}

func (a *Ages) shiftEras() {
	for era := a.eras.Current(); a.eras.Has(era); era-- {
		a.index.SetShift(uint8(era), a.eras.Shift(era))
	}
}
