package ledger

import (
	"math"
	"time"

	"github.com/tines/tines/internal/index"
	"github.com/tines/tines/internal/table"
	"github.com/tines/tines/wire"
)

// The root package documents these rules.
type (
	// Priority ranks the topics under a prefix.
	Priority struct {
		Prefix []byte
		Level  int8
	}
	// Retention says what to keep of each topic under a prefix.
	Retention struct {
		Prefix                []byte
		Keep, KeepPerObserver int
		MaxAge                time.Duration
		KeepAll               bool
	}
	// TrimPolicy says what to keep of everything.
	TrimPolicy struct {
		KeepPerObserver, KeepPerTopic int
		MaxAge                        time.Duration
		MaxCount                      int
	}
)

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

// settingsOf returns how a topic is treated. The longest prefix wins.
func (l *Ledger) settingsOf(topic []byte) (s index.Settings) {
	longest := -1
	for _, p := range l.cfg.Priorities {
		if len(p.Prefix) > longest && index.HasPrefix(topic, p.Prefix) {
			longest, s.Priority = len(p.Prefix), p.Level
		}
	}
	longest = -1
	for i, r := range l.cfg.Retention {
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
			t.nextAging = min(t.nextAging, l.index.Born(e)+rule.MaxAge.Milliseconds())
		}
	}
}

func (l *Ledger) ruleOf(topic Slot) *Retention {
	if n := l.index.Topic(topic).Retention; n > 0 {
		return &l.cfg.Retention[n-1]
	}
	return nil
}

// Trim applies a policy.
func (l *Ledger) Trim(now wire.Tick, p TrimPolicy) {
	t := &l.trimming
	if p.KeepPerTopic != t.lastPolicy.KeepPerTopic || p.KeepPerObserver != t.lastPolicy.KeepPerObserver {
		for s := l.index.NextTopic(nil, 0); s != 0; s = l.index.NextTopic(nil, s) {
			t.sinceTrim.Add(s)
		}
	}
	t.lastPolicy, t.work = p, math.MaxInt
	for s := t.sinceTrim.After(0); s != 0; s = t.sinceTrim.After(s) {
		t.sinceTrim.Remove(s)
		l.keep(now, s, p.KeepPerTopic, p.KeepPerObserver)
	}

	for s := l.index.Oldest(); s != 0; {
		e := l.index.At(s)
		tooOld := p.MaxAge > 0 && l.Ages.Of(now, e) > p.MaxAge.Milliseconds()
		if !tooOld && (p.MaxCount <= 0 || l.index.Len() <= p.MaxCount) {
			return
		}
		// Ages drift, so the oldest fact need not be the first write of its series.
		// Were it to go before that, an earlier write would be believed.
		if e.Message == 0 {
			if first := l.index.Earliest(l.index.Topic(e.Topic).Facts.Tree, s); first != s {
				l.trim(now, first)
				continue
			}
		}
		next := l.index.Younger(s)
		if e.Message == 0 || l.Mail.spent.Has(e.Message) || !l.Mail.At(e.Message).ForMe && l.Mail.expired(now, l.Mail.At(e.Message)) {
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
	if rule == nil || rule.MaxAge <= 0 || l.index.Topic(topic).Count == 0 {
		return false
	}
	oldest := l.oldestOn(topic, false)
	if limit := l.index.Born(l.index.At(oldest)) + rule.MaxAge.Milliseconds(); int64(now) <= limit {
		l.trimming.nextAging = min(l.trimming.nextAging, limit)
		return false
	}
	l.trim(now, oldest)
	return true
}

// keep trims one topic to a count per observer, then to a count in all.
func (l *Ledger) keep(now wire.Tick, topic Slot, inAll, perObserver int) {
	t := l.index.Topic(topic)
	for last := l.index.NextSeries(t.Facts.Tree, 0); last != 0 && perObserver > 0 && int(t.History) >= perObserver; {
		next := l.index.NextSeries(t.Facts.Tree, last)
		l.keepOfSeries(now, last, perObserver-l.surelyLater(last, perObserver))
		last = next
	}
	for inAll > 0 && int(t.Count) > inAll && l.trimming.spend() {
		l.trim(now, l.oldestOn(topic, false))
	}
}

// keepOfSeries trims the series that ends with last, from its start.
func (l *Ledger) keepOfSeries(now wire.Tick, last Slot, count int) {
	t := l.index.Topic(l.index.At(last).Topic)
	for i := 0; i < count && last != 0; i++ {
		last = l.index.Earlier(t.Facts.Tree, last)
	}
	for first := Slot(0); first != last && l.trimming.spend(); {
		first = l.index.Earliest(t.Facts.Tree, last)
		l.trim(now, first)
	}
}

// surelyLater counts, up to a limit, the facts on a topic that the observer of s wrote in
// other lanes, after s.
func (l *Ledger) surelyLater(s Slot, limit int) (count int) {
	e := l.index.At(s)
	facts := l.index.Topic(e.Topic).Facts.Tree
	for last := l.index.NextSeries(facts, 0); last != 0 && !e.Latest && count < limit; last = l.index.NextSeries(facts, last) {
		for other := last; other != 0 && count < limit && last != s && l.index.WrittenBy(last, e.Source); other = l.index.Earlier(facts, other) {
			if l.Ages.mayBeYounger(s, other) || l.index.Born(l.index.At(other)) <= l.index.Born(e) {
				break
			}
			count++
		}
	}
	return count
}

// oldestOn returns the oldest of the first writes of a topic's series.
func (l *Ledger) oldestOn(topic Slot, historyOnly bool) (oldest Slot) {
	facts := l.index.Topic(topic).Facts.Tree
	for s := l.index.NextSeries(facts, 0); s != 0; s = l.index.NextSeries(facts, s) {
		first := l.index.Earliest(facts, s)
		if (!l.index.At(first).Latest || !historyOnly) && (oldest == 0 || l.index.Born(l.index.At(first)) < l.index.Born(l.index.At(oldest))) {
			oldest = first
		}
	}
	return oldest
}

func (l *Ledger) trim(now wire.Tick, s Slot) {
	l.Counts.Trimmed++
	if l.cfg.Auditor != nil {
		if topic := l.index.At(s).Topic; topic != 0 {
			l.cfg.Auditor.Trimmed(l.index.Topic(topic).Name)
		} else if o := l.Load(now, s); o != nil {
			l.cfg.Auditor.Trimmed(o.Topic)
		}
	}
	if e := l.index.At(s); e.Source != 0 {
		l.notes.trimmed.add(l.index.Source(e.Source).Tag, e.Pos())
	}
	l.remove(s)
}
