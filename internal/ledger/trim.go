package ledger

import (
	"math"
	"time"

	"github.com/tines/tines/internal/index"
	"github.com/tines/tines/internal/table"
	"github.com/tines/tines/wire"
)

// Priority ranks the topics under a prefix. Higher levels are sent first, and
// the default is 0.
type Priority struct {
	Prefix []byte
	Level  int8
}

// Retention says what to keep of each topic under a prefix. A zero sets no limit.
type Retention struct {
	Prefix []byte
	// Keep counts facts per topic, and KeepPerObserver per topic and observer.
	Keep, KeepPerObserver int
	MaxAge                time.Duration
	// KeepAll spares history from eviction when the store is at its bound.
	KeepAll bool
}

// TrimPolicy says what to keep of everything. A zero sets no limit. The limits
// apply in this order, and never to mail that is still needed.
type TrimPolicy struct {
	// KeepPerObserver counts facts per topic and observer, so that a chatty robot
	// cannot erase a quiet one's value.
	KeepPerObserver int
	KeepPerTopic    int
	MaxAge          time.Duration
	MaxCount        int
}

// trimming remembers which topics need a look, so that no trim scans them all.
type trimming struct {
	sinceTrim, sinceRetain, aging table.Set
	lastPolicy                    TrimPolicy
	nextAging                     int64
}

func newTrimming(topics table.Size) trimming {
	return trimming{sinceTrim: table.NewSet(topics), sinceRetain: table.NewSet(topics), aging: table.NewSet(topics)}
}

// Settings is the index.Rules. The longest prefix wins.
func (l *Ledger) Settings(topic []byte) (s index.Settings) {
	longest := -1
	for _, p := range l.Priorities {
		if len(p.Prefix) > longest && index.HasPrefix(topic, p.Prefix) {
			longest, s.Priority = len(p.Prefix), p.Level
		}
	}
	longest = -1
	for i, r := range l.Retention {
		if len(r.Prefix) > longest && index.HasPrefix(topic, r.Prefix) {
			longest, s.Retention, s.KeepAll = len(r.Prefix), uint16(i+1), r.KeepAll
		}
	}
	return s
}

func (l *Ledger) topicGrew(e *index.Entry) {
	t := &l.trimming
	t.sinceTrim.Add(e.Topic)
	if rule := l.ruleOf(e.Topic); rule != nil {
		if t.sinceRetain.Add(e.Topic); rule.MaxAge > 0 {
			t.aging.Add(e.Topic)
			t.nextAging = min(t.nextAging, e.Born+rule.MaxAge.Milliseconds())
		}
	}
}

func (l *Ledger) ruleOf(topic Slot) *Retention {
	if n := l.Topic(topic).Retention; n > 0 {
		return &l.Retention[n-1]
	}
	return nil
}

// Trim applies a policy.
func (l *Ledger) Trim(now wire.Tick, p TrimPolicy) {
	t := &l.trimming
	if p.KeepPerTopic != t.lastPolicy.KeepPerTopic || p.KeepPerObserver != t.lastPolicy.KeepPerObserver {
		for s := l.NextTopic(nil, 0); s != 0; s = l.NextTopic(nil, s) {
			t.sinceTrim.Add(s)
		}
	}
	t.lastPolicy = p
	for s := t.sinceTrim.After(0); s != 0; s = t.sinceTrim.After(s) {
		t.sinceTrim.Remove(s)
		l.keep(now, s, p.KeepPerTopic, p.KeepPerObserver)
	}

	for s := l.Oldest(); s != 0; {
		e := l.At(s)
		tooOld := p.MaxAge > 0 && l.Age(now, e) > p.MaxAge.Milliseconds()
		if !tooOld && (p.MaxCount <= 0 || l.Len() <= p.MaxCount) {
			return
		}
		// Ages drift, so the oldest fact need not be the first write of its series.
		// Were it to go before that, an earlier write would be believed.
		if e.Letter == 0 {
			if first := l.Earliest(l.Topic(e.Topic).Facts.Tree, s); first != s {
				l.trim(now, first)
				continue
			}
		}
		next := l.Younger(s)
		if e.Letter == 0 || l.mail.spent.Has(e.Letter) || !l.Letter(e.Letter).ForMe && l.expired(now, l.Letter(e.Letter)) {
			l.trim(now, s)
		}
		s = next
	}
}

// Retain applies the configured retention rules.
func (l *Ledger) Retain(now wire.Tick) {
	t := &l.trimming
	for s := t.sinceRetain.After(0); s != 0; s = t.sinceRetain.After(s) {
		t.sinceRetain.Remove(s)
		if rule := l.ruleOf(s); rule != nil {
			l.keep(now, s, rule.Keep, rule.KeepPerObserver)
		}
	}
	if int64(now) <= t.nextAging {
		return
	}
	t.nextAging = math.MaxInt64
	for s := t.aging.After(0); s != 0; s = t.aging.After(s) {
		rule := l.ruleOf(s)
		for rule != nil && rule.MaxAge > 0 && l.Topic(s).Count > 0 {
			oldest := l.oldestOn(s, false)
			if limit := l.At(oldest).Born + rule.MaxAge.Milliseconds(); int64(now) <= limit {
				t.nextAging = min(t.nextAging, limit)
				break
			}
			l.trim(now, oldest)
		}
	}
}

// keep trims one topic to a count per observer, then to a count in all.
func (l *Ledger) keep(now wire.Tick, topic Slot, inAll, perObserver int) {
	t := l.Topic(topic)
	for latest := Slot(0); perObserver > 0 && int(t.History) >= perObserver; {
		if latest = l.NextSeries(t.Facts.Tree, latest); latest == 0 {
			break
		}
		kept := latest
		for i := 1; i < perObserver && kept != 0; i++ {
			kept = l.Earlier(t.Facts.Tree, kept)
		}
		for kept != 0 && l.Earlier(t.Facts.Tree, kept) != 0 {
			l.trim(now, l.Earlier(t.Facts.Tree, kept))
		}
	}
	for inAll > 0 && int(t.Count) > inAll {
		l.trim(now, l.oldestOn(topic, false))
	}
}

// oldestOn returns the oldest of the first writes of a topic's series.
func (l *Ledger) oldestOn(topic Slot, historyOnly bool) (oldest Slot) {
	facts := l.Topic(topic).Facts.Tree
	for s := l.NextSeries(facts, 0); s != 0; s = l.NextSeries(facts, s) {
		first := l.Earliest(facts, s)
		if (first != s || !historyOnly) && (oldest == 0 || l.At(first).Born < l.At(oldest).Born) {
			oldest = first
		}
	}
	return oldest
}

// evict makes room for o at the bound, and reports whether it could.
func (l *Ledger) evict(now wire.Tick, o *wire.Observation) bool {
	var victim Slot
	switch busiest, spent := l.Busiest(), &l.mail.spent; {
	case busiest != 0 && int(l.Topic(busiest).History) > spent.Len():
		victim = l.oldestOn(busiest, true)
	case spent.Len() > 0:
		victim = l.Letter(spent.After(0)).Entry
	case !o.Addressed:
		// What o supersedes is about to be history.
		if victim = l.Superseded(o); victim != 0 && l.Topic(l.At(victim).Topic).KeepAll {
			victim = 0
		}
	}
	if victim != 0 {
		l.trim(now, victim)
	}
	return victim != 0
}

func (l *Ledger) trim(now wire.Tick, s Slot) {
	if l.Counts.Trimmed++; l.Auditor != nil {
		if topic := l.At(s).Topic; topic != 0 {
			l.Auditor.Trimmed(l.Topic(topic).Name)
		} else if o := l.Load(now, s); o != nil {
			l.Auditor.Trimmed(o.Topic)
		}
	}
	l.remove(s)
}
