package ledger

import (
	"math"

	"github.com/tines/tines/internal/downtime"
	"github.com/tines/tines/internal/index"
	"github.com/tines/tines/store"
	"github.com/tines/tines/wire"
)

// slack is how much older than the stored copy a duplicate must be to be worth a
// write, in ms. Copies always differ by their time in transit.
const slack = 1000

func capAge(ms uint64) int64 { return int64(min(ms, downtime.MaxAge)) }

func (l *Ledger) bornOf(age uint64, marks store.Marks) int64 {
	return marks.At - capAge(age) - l.eras.Shift(marks.Era)
}

// ageOf saturates, and a clock that went backwards adds nothing.
func (l *Ledger) ageOf(now wire.Tick, r *store.Record, e *index.Entry) uint64 {
	held := uint64(max(l.Age(now, e)-capAge(r.Obs.AgeMS), 0))
	return r.Obs.AgeMS + min(held, math.MaxUint64-r.Obs.AgeMS)
}

// Age returns an entry's age, capped, without using the store.
func (l *Ledger) Age(now wire.Tick, e *index.Entry) int64 { return max(int64(now)-e.Born, 0) }

// Uncertain reports whether an entry may be much older than it seems.
func (l *Ledger) Uncertain(s Slot) bool {
	e := l.At(s)
	return e.Doubt || !l.eras.Certain(l.eras.Expand(e.Era))
}

// Correct takes account of another copy's age.
func (l *Ledger) Correct(now wire.Tick, s Slot, age uint64, certainty Certainty) {
	e := l.At(s)
	older := capAge(age) - l.Age(now, e)
	doubt := l.Uncertain(s) && certainty != Certain
	if (older >= slack || doubt != l.Uncertain(s)) && l.restamp(s, e.Born-max(older, 0), doubt) && e.Letter != 0 {
		l.Listener.LetterChanged(e.Letter)
		l.review(now, e.Letter)
	}
}

// restamp sets an entry's age. It joins the current era, or learning a gap would
// add that gap twice.
func (l *Ledger) restamp(s Slot, born int64, doubt bool) bool {
	e := l.At(s)
	if !l.check(l.Store.Get(e.Key, &l.loaded)) {
		return false
	}
	marks := l.loaded.Marks
	marks.At, marks.Era, marks.Flags = born+capAge(l.loaded.Obs.AgeMS), l.eras.Current(), marks.Flags&^flagDoubt
	if doubt {
		marks.Flags |= flagDoubt
	}
	if !l.check(l.Store.Mark(e.Key, marks)) {
		return false
	}
	e.Era, e.Doubt = uint8(marks.Era), doubt
	if l.SetBorn(s, born); e.Letter != 0 {
		l.Letter(e.Letter).flags = marks.Flags
	}
	return true
}

// Questions appends the Asks that could tell this node how long it was off.
func (l *Ledger) Questions(positions []uint64) (source uint32, _ []uint64) {
	return wire.NameOf(&l.ID, wire.Lane(l.nextFact)).Source(), l.eras.Questions(positions)
}

// Answer answers a peer's Ask.
func (l *Ledger) Answer(now wire.Tick, ask wire.Ask) wire.Answer {
	answer := wire.Answer{Number: ask.Number}
	if source := l.FindSource(ask.Source); source != 0 {
		if _, n := l.Below(source, ask.Pos+1); n > 0 {
			s := l.Nth(source, n-1)
			answer.Held, answer.Uncertain = true, l.Uncertain(s)
			answer.Prefix, answer.AgeMS = l.At(s).ID.Prefix(), uint64(l.Age(now, l.At(s)))
		}
	}
	return answer
}

// Learn takes a peer's answer. Only the node's own facts will do: it knows how
// old those were when it stopped, whereas others may have arrived far too young.
func (l *Ledger) Learn(now wire.Tick, answer wire.Answer) {
	s := l.FindPrefix(answer.Prefix)
	if !answer.Held || s == 0 {
		return
	}
	e := l.At(s)
	era, older := l.eras.Expand(e.Era), capAge(answer.AgeMS)-l.Age(now, e)
	if e.Name() != wire.NameOf(&l.ID, wire.Lane(l.nextFact)) || e.Doubt || l.eras.Certain(era) {
		return
	}
	// An answer that shows no gap at all may be our own age, echoed by a classic
	// relay that dropped the mark. One gap already learnt tells the two apart.
	if older >= slack || !answer.Uncertain && (older > 0 || l.eras.Shift(era) > 0 && older > -slack) {
		l.learn(now, era, max(older, 0), !answer.Uncertain)
	}
}

// SetDowntime gives the length of the gap before this run, in ms.
func (l *Ledger) SetDowntime(now wire.Tick, gap uint64) {
	if era := l.notes.gapBefore - 1; l.notes.gapBefore != 0 && !l.eras.Certain(era) {
		l.learn(now, era, max(capAge(gap)-l.eras.Shift(era), 0), true)
	}
}

func (l *Ledger) learn(now wire.Tick, era uint32, older int64, certain bool) {
	l.shiftBorn(+1)
	l.eras.Learn(era, older, certain)
	l.shiftBorn(-1)
	l.SortByAge()
	l.notes.erasStale, l.trimming.nextAging = true, math.MinInt64
	l.saveEras(now)
	l.reviewAll(now)
}

// shiftBorn adds its era's shift to each entry's Born, or takes it away.
func (l *Ledger) shiftBorn(sign int64) {
	for s := l.Next(0); s != 0; s = l.Next(s) {
		e := l.At(s)
		e.Born += sign * l.eras.Shift(l.eras.Expand(e.Era))
	}
}
