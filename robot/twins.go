package robot

import (
	"cmp"
	"slices"

	"github.com/tines/tines"
	"github.com/tines/tines/wire"
)

// Twins are two machines with one id. Any robot that has facts of both can tell, because
// then two runs of that id were under way at once.

const (
	// An overlap must be longer than the error in ages, in ms. Two runs that count the same
	// boot are known to be of two copies, and only the time to restore a log parts them.
	twinMargin     = 30_000
	sameBootMargin = 250
	// twinMemory is how long after the last sign of both they are reported.
	twinMemory      = longestSilence + 60*60_000
	maxTwins        = 16
	maxObservedRuns = 6
)

// observedRun is one run of a robot, as its facts show it. The times are ticks.
type observedRun struct {
	// name is the payload of its boot fact.
	name string
	// pos is that of its last fact. A run keeps its positions when it moves to a new lane.
	pos uint64
	// It began and last wrote at these times, and seems to have been in range at met.
	began, end, met int64
}

// leadsTo reports whether a position may be the run's, and later than its last.
func (l *observedRun) leadsTo(pos uint64) bool {
	const longestGap = 1 << 22
	return pos>>wire.BootShift == l.pos>>wire.BootShift && pos-l.pos < longestGap
}

// observeRun takes a fact whose age is certain.
func (m *member) observeRun(f *tines.Fact, born int64) {
	pos := wire.Pos(f.Seq)
	if string(f.Topic) != topicBoot {
		m.extendRun(pos, born)
		return
	}
	if slices.ContainsFunc(m.runs, func(l observedRun) bool { return l.name == string(f.Payload) }) {
		return
	}
	slices.SortFunc(m.runs, func(a, b observedRun) int { return cmp.Compare(b.end, a.end) })
	m.runs = append(m.runs[:min(len(m.runs), maxObservedRuns-1)], observedRun{name: string(f.Payload), pos: pos, began: born, end: born, met: born})
	orphans := m.orphans
	m.orphans = nil
	for _, s := range orphans {
		m.extendRun(s.pos, s.end)
	}
}

func (m *member) extendRun(pos uint64, until int64) {
	var nearest *observedRun
	for i := range m.runs {
		if l := &m.runs[i]; l.leadsTo(pos) && (nearest == nil || l.pos > nearest.pos) {
			nearest = l
		}
	}
	if nearest != nil {
		nearest.pos, nearest.end = pos, max(nearest.end, until)
		return
	}
	// The newest facts come first, so the boot fact may be still to come.
	orphan := observedRun{pos: pos, end: until}
	if !slices.ContainsFunc(m.orphans, func(later observedRun) bool { return orphan.leadsTo(later.pos) }) {
		m.orphans = slices.DeleteFunc(m.orphans, func(earlier observedRun) bool { return earlier.leadsTo(pos) })
		m.orphans = append(m.orphans[max(len(m.orphans)+1-maxObservedRuns, 0):], orphan)
	}
}

// hasTwin reports whether two runs of the robot have lately been under way at once.
func (m *member) hasTwin(now tines.Tick) bool {
	for i, a := range m.runs {
		for _, b := range m.runs[:i] {
			margin, together := int64(twinMargin), min(a.end, b.end)
			if a.pos>>wire.BootShift == b.pos>>wire.BootShift {
				margin, together = sameBootMargin, min(max(a.end, a.met), max(b.end, b.met))
			}
			if together-max(a.began, b.began) > margin && int64(now)-together < twinMemory {
				return true
			}
		}
	}
	return false
}

func (r *roster) lookForTwin(now tines.Tick, m *member) {
	if m.hasTwin(now) && !slices.Contains(r.twins, m) && len(r.twins) < maxTwins {
		r.twins = append(r.twins, m)
	}
}

// notePeersAlive counts being in range as a sign of life. Once a peer is in sync and every
// fact has been heard, its run is the last that began, unless it has a twin.
func (r *Robot) notePeersAlive(now tines.Tick) {
	for _, p := range r.roster.peers {
		m := r.roster.members[p.ID]
		if !p.InSync || p.Classic || m == nil {
			continue
		}
		var last *observedRun
		for i := range m.runs {
			if l := &m.runs[i]; last == nil || l.began > last.began {
				last = l
			}
		}
		if last != nil && !m.heard.uncertain && last.leadsTo(wire.Pos(m.heardSeq)) {
			last.met = int64(p.LastHeard)
			r.roster.lookForTwin(now, m)
		}
	}
}

// twins returns the robots that have one, which may include this one.
func (r *Robot) twins(now tines.Tick) []*member {
	me := r.roster.get(r.cfg.ID)
	for i := range me.runs {
		if l := &me.runs[i]; l.name == string(r.runName()) {
			l.end = int64(now)
		}
	}
	r.roster.twins = slices.DeleteFunc(r.roster.twins, func(m *member) bool { return m == me || !m.hasTwin(now) })
	if me.hasTwin(now) || r.health.ownID.within(now, twinMemory) {
		return append([]*member{me}, r.roster.twins...)
	}
	return r.roster.twins
}
