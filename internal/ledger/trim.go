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
	// agingAt is the topic that a search for aged facts has got to, or 0.
	agingAt Slot
	// work is what the present call may still do.
	work int
}

func (t *trimming) spend() bool {
	t.work--
	return t.work >= 0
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
		t.sinceRetain.Add(e.Topic)
		if rule.MaxAge > 0 {
			t.aging.Add(e.Topic)
			t.nextAging = min(t.nextAging, l.Born(e)+rule.MaxAge.Milliseconds())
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
	t.lastPolicy, t.work = p, math.MaxInt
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

// Retain applies the configured retention rules. It stops after about so many topics and
// facts, and reports whether there is more to do.
func (l *Ledger) Retain(now wire.Tick, work int) (more bool) {
	t := &l.trimming
	t.work = work
	for s := t.sinceRetain.After(0); s != 0 && t.work > 0; s = t.sinceRetain.After(s) {
		t.work--
		if rule := l.ruleOf(s); rule != nil {
			l.keep(now, s, rule.Keep, rule.KeepPerObserver)
		}
		// A topic that used up the work may not be done.
		t.sinceRetain.Put(s, t.work < 0)
	}
	if t.agingAt == 0 && int64(now) > t.nextAging {
		t.agingAt, t.nextAging = t.aging.After(0), math.MaxInt64
	}
	for t.agingAt != 0 && t.work > 0 {
		t.work--
		if !l.trimAged(now, t.agingAt) {
			t.agingAt = t.aging.After(t.agingAt)
		}
	}
	return t.sinceRetain.Len() > 0 || t.agingAt != 0
}

// trimAged trims a topic's oldest fact if that is too old, and reports whether it was.
func (l *Ledger) trimAged(now wire.Tick, topic Slot) bool {
	rule := l.ruleOf(topic)
	if rule == nil || rule.MaxAge <= 0 || l.Topic(topic).Count == 0 {
		return false
	}
	oldest := l.oldestOn(topic, false)
	if limit := l.Born(l.At(oldest)) + rule.MaxAge.Milliseconds(); int64(now) <= limit {
		l.trimming.nextAging = min(l.trimming.nextAging, limit)
		return false
	}
	l.trim(now, oldest)
	return true
}

// keep trims one topic to a count per observer, then to a count in all.
func (l *Ledger) keep(now wire.Tick, topic Slot, inAll, perObserver int) {
	t := l.Topic(topic)
	for last := l.NextSeries(t.Facts.Tree, 0); last != 0 && perObserver > 0 && int(t.History) >= perObserver; {
		next := l.NextSeries(t.Facts.Tree, last)
		l.keepOfSeries(now, last, perObserver-l.surelyLater(last, perObserver))
		last = next
	}
	for inAll > 0 && int(t.Count) > inAll && l.trimming.spend() {
		l.trim(now, l.oldestOn(topic, false))
	}
}

// keepOfSeries trims the series that ends with last, from its start.
func (l *Ledger) keepOfSeries(now wire.Tick, last Slot, count int) {
	t := l.Topic(l.At(last).Topic)
	for i := 0; i < count && last != 0; i++ {
		last = l.Earlier(t.Facts.Tree, last)
	}
	for first := Slot(0); first != last && l.trimming.spend(); {
		first = l.Earliest(t.Facts.Tree, last)
		l.trim(now, first)
	}
}

// surelyLater counts, up to a limit, the facts on a topic that the observer of s wrote in
// other lanes, after s.
func (l *Ledger) surelyLater(s Slot, limit int) (count int) {
	e := l.At(s)
	facts := l.Topic(e.Topic).Facts.Tree
	for last := l.NextSeries(facts, 0); last != 0 && !e.Latest && count < limit; last = l.NextSeries(facts, last) {
		for other := last; other != 0 && count < limit && last != s && l.WrittenBy(last, e.Source); other = l.Earlier(facts, other) {
			if l.mayBeYounger(s, other) || l.Born(l.At(other)) <= l.Born(e) {
				break
			}
			count++
		}
	}
	return count
}

// oldestOn returns the oldest of the first writes of a topic's series.
func (l *Ledger) oldestOn(topic Slot, historyOnly bool) (oldest Slot) {
	facts := l.Topic(topic).Facts.Tree
	for s := l.NextSeries(facts, 0); s != 0; s = l.NextSeries(facts, s) {
		first := l.Earliest(facts, s)
		if (!l.At(first).Latest || !historyOnly) && (oldest == 0 || l.Born(l.At(first)) < l.Born(l.At(oldest))) {
			oldest = first
		}
	}
	return oldest
}

func (l *Ledger) trim(now wire.Tick, s Slot) {
	l.Counts.Trimmed++
	if l.Auditor != nil {
		if topic := l.At(s).Topic; topic != 0 {
			l.Auditor.Trimmed(l.Topic(topic).Name)
		} else if o := l.Load(now, s); o != nil {
			l.Auditor.Trimmed(o.Topic)
		}
	}
	if e := l.At(s); e.Source != 0 {
		l.notes.trimmed.add(l.Source(e.Source).Tag, e.Pos())
	}
	l.remove(s)
}
