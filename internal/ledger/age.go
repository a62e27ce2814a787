package ledger

import (
	"math"

	"github.com/tines/tines/internal/downtime"
	"github.com/tines/tines/internal/index"
	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/store"
	"github.com/tines/tines/wire"
)

// An age is a lower bound, and its doubt says how much more it may be. Both have two parts:
// what the record came with, and what the gaps since its era add.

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

// ageOf saturates, and a clock that went backwards adds nothing.
func (l *Ledger) ageOf(now wire.Tick, r *store.Record, e *index.Entry) uint64 {
	held := uint64(max(l.Age(now, e)-capAge(r.Obs.AgeMS), 0))
	return r.Obs.AgeMS + min(held, math.MaxUint64-r.Obs.AgeMS)
}

// Age returns an entry's age, capped, without using the store.
func (l *Ledger) Age(now wire.Tick, e *index.Entry) int64 { return max(int64(now)-l.Born(e), 0) }

// Doubt returns how much older than its age an entry may be.
func (l *Ledger) Doubt(s Slot) packet.Doubt {
	e := l.At(s)
	return e.Doubt.Plus(l.eras.Doubt(l.eras.Expand(e.Era)))
}

// LikelyBorn is when an entry is taken to have been born: as early as it can have been or,
// with no bound on that, UnknownGap earlier than it seems.
func (l *Ledger) LikelyBorn(s Slot) int64 {
	e, doubt := l.At(s), l.Doubt(s)
	if doubt == packet.Unbounded {
		return l.Born(e) - max(l.UnknownGap, (e.Doubt%packet.Unbounded).MS())
	}
	return l.Born(e) - doubt.MS()
}

// Correct takes account of another copy's age.
func (l *Ledger) Correct(now wire.Tick, s Slot, age uint64, theirs packet.Doubt) {
	e := l.At(s)
	older := capAge(age) - l.Age(now, e)
	// What it has aged elsewhere bounds the time that this node has been off since it came.
	era := l.eras.Expand(e.Era)
	if e.Doubt == 0 && theirs < packet.Unbounded && older > 0 {
		l.bound(now, era, older+theirs.MS()+slack)
	}
	ours := l.Doubt(s)
	doubt := ours
	if ours != 0 && ours != packet.Unbounded {
		doubt = max(packet.DoubtOf(ours.MS()-max(older, 0)), 1)
	}
	if theirs < packet.Unbounded {
		doubt = min(doubt, packet.DoubtOf(theirs.MS()+min(older, 0)))
	}
	// Doubts are rounded up, so two copies could whittle each other's away.
	better := older >= slack || doubt+2 < ours || doubt == 0 && ours != 0
	if !better || !l.restamp(s, l.Born(e)-max(older, 0), doubt) {
		return
	}
	if e.Letter != 0 {
		l.Listener.LetterChanged(e.Letter)
		l.review(now, e.Letter)
	} else if ours != 0 {
		l.dispute(e.Topic, true)
	}
}

// restamp sets an entry's age. It joins the current era, or learning a gap would
// add that gap twice.
func (l *Ledger) restamp(s Slot, born int64, doubt packet.Doubt) bool {
	if !l.fetch(s) {
		return false
	}
	e, marks := l.At(s), l.loaded.Marks
	marks.At = born + capAge(l.loaded.Obs.AgeMS)
	stamp(&marks, l.eras.Current(), doubt)
	if !l.check(l.Store.Mark(e.Key, marks)) {
		return false
	}
	e.Doubt = doubt
	l.SetBorn(s, uint8(l.eras.Current()), born)
	if e.Letter != 0 {
		l.Letter(e.Letter).flags = marks.Flags
	}
	return true
}

// Questions appends the Asks that could tell this node how long it was off.
func (l *Ledger) Questions(asks []packet.Ask) []packet.Ask { return l.eras.Questions(asks) }

// Asked returns the entry whose age a peer's Ask wants, or 0.
func (l *Ledger) Asked(ask packet.Ask) Slot {
	if source := l.FindSource(ask.Source); source != 0 {
		if _, n := l.Below(source, ask.Pos+1); n > 0 {
			return l.Nth(source, n-1)
		}
	}
	return 0
}

// AgeOf returns the Answer that gives an entry's age.
func (l *Ledger) AgeOf(now wire.Tick, s Slot) packet.Answer {
	return packet.Answer{Held: true, Prefix: l.At(s).ID.Prefix(), AgeMS: uint64(l.Age(now, l.At(s))), Doubt: l.Doubt(s)}
}

// Learn takes a peer's answer. Only the node's own facts measure a gap: it knows how
// old those were when it stopped, whereas others may have arrived far too young.
func (l *Ledger) Learn(now wire.Tick, answer packet.Answer) {
	s := l.FindPrefix(answer.Prefix)
	if !answer.Held || s == 0 || l.At(s).Source == 0 {
		return
	}
	e := l.At(s)
	era, older := l.eras.Expand(e.Era), capAge(answer.AgeMS)-l.Age(now, e)
	if !l.Source(e.Source).Observer.Is(&l.ID) || e.Doubt != 0 || l.eras.Certain(era) {
		l.Correct(now, s, answer.AgeMS, answer.Doubt)
		return
	}
	if answer.Doubt == 0 {
		// An answer that shows no gap at all may be our own age, echoed by a classic
		// relay that dropped the mark. One gap already learnt tells the two apart.
		if older > 0 || l.eras.Shift(era) > 0 && older > -slack {
			l.learn(now, era, max(older, 0), true)
		}
		return
	}
	// Two nodes in doubt learn from each other, and would add up their drift again and again.
	const driftEvery = 2500
	sure := max(older-2*slack-l.Age(now, e)/driftEvery, 0)
	if sure >= slack {
		l.learn(now, era, sure, false)
		older -= sure
	}
	if answer.Doubt != packet.Unbounded {
		l.bound(now, era, answer.Doubt.MS()+older+slack)
	}
}

// SetDowntime gives the length of the gap before this run, in ms.
func (l *Ledger) SetDowntime(now wire.Tick, gap uint64) {
	if era := l.notes.gapBefore - 1; l.notes.gapBefore != 0 && !l.eras.Certain(era) {
		l.learn(now, era, max(capAge(gap)-l.eras.Shift(era), 0), true)
	}
}

func (l *Ledger) learn(now wire.Tick, era uint32, older int64, certain bool) {
	l.eras.Learn(era, older, certain)
	l.notes.erasStale, l.trimming.nextAging = true, math.MinInt64
	l.saveEras(now)
	l.erasChanged(now)
}

func (l *Ledger) bound(now wire.Tick, era uint32, doubt int64) {
	if packet.DoubtOf(doubt)+2 < l.eras.Doubt(era) {
		l.eras.Bound(era, doubt)
		l.erasChanged(now)
	}
}

func (l *Ledger) erasChanged(now wire.Tick) {
	l.shiftEras()
	l.ElectAgain()
	l.disputes.News++
	l.reviewAll(now)
}

func (l *Ledger) shiftEras() {
	for era := l.eras.Current(); l.eras.Has(era); era-- {
		l.SetShift(uint8(era), l.eras.Shift(era))
	}
}
