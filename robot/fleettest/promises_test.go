package fleettest

import (
	"slices"
	"strings"
	"time"

	"github.com/tines/tines"
	"github.com/tines/tines/client"
	"github.com/tines/tines/store"
)

// checkSettled checks what holds once the robots have stayed in touch.
func (f *fleet) checkSettled() {
	held := map[*machine]map[tines.ID]tines.Fact{}
	for _, m := range f.machines {
		f.require(m.running(), "starts", "r%d does not start: %v", m.index, m.startError)
		if f.broken != nil {
			return
		}
		held[m] = m.inventory()
	}
	f.checkFacts(held)
	for _, m := range f.machines {
		m.checkBeliefs(held)
		m.checkInbox(held[m])
		m.checkReports()
	}
}

// Promise 1: each holds every answered fact that survives anywhere, less what its own rules
// and bounds dropped or refused. Status says "in sync" only when that is so.

func (f *fleet) checkFacts(held map[*machine]map[tines.ID]tines.Fact) {
	for _, m := range f.machines {
		refuses := m.refusesChatter()
		for _, w := range f.writes {
			if !w.stored || w.to != nil || m.dropped[w.id] || w.chatter && refuses {
				continue
			}
			fact, has := held[m][w.id]
			f.require(has || w.by != m || !w.answered || !w.intact(), "1 answered", "r%d has lost its own %v", m.index, w)
			for _, other := range f.machines {
				// Twins meet only by way of others, which may have dropped it.
				_, there := held[other][w.id]
				f.require(has || !there || other.id == m.id, "1 missing", "r%d lacks %v, which r%d holds", m.index, w, other.index)
			}
			if has {
				m.checkAge(w, fact.AgeMS, fact.Uncertain)
			}
		}
	}
}

func (m *machine) refusesChatter() bool {
	st := m.status()
	return st.Store.Refused > 0 && (reports(st, "store_full") || reports(st, "disk_full"))
}

func reports(st client.Status, code string) bool {
	return slices.ContainsFunc(st.Problems, func(p client.Problem) bool { return p.Code == code })
}

func (f *fleet) checkInSync() {
	for _, a := range f.running() {
		for _, b := range f.running() {
			if a.hasTwin() || b.hasTwin() || a.damaged || !f.inRange[[2]int{a.index, b.index}] || !a.inSyncWith(b) || !b.inSyncWith(a) {
				continue
			}
			for _, w := range f.writes {
				lacks := w.to == nil && !w.chatter && a.robot.Node().Has(w.id) && !b.robot.Node().Has(w.id) && !b.dropped[w.id]
				f.require(!lacks, "1 in sync", "r%d and r%d say that they are in sync, but only the first holds %v", a.index, b.index, w)
			}
		}
	}
}

// Promise 2: a robot's later write beats its earlier one, and whatever it held on that
// topic. A certain age is true.

func (m *machine) checkAge(w *write, ageMS uint64, uncertain bool) {
	f := m.fleet
	age, truth := timeOf(tines.Tick(ageMS)), f.now-w.at
	ok := age <= truth+f.slack(truth) && (uncertain || age >= truth-f.slack(truth))
	f.require(ok, "2 age", "r%d takes %v to be %v old (uncertain: %v), and it is %v", m.index, w, age, uncertain, truth)
}

func (m *machine) checkBeliefs(held map[*machine]map[tines.ID]tines.Fact) {
	f := m.fleet
	beliefs := map[string]*write{}
	for _, w := range f.writes {
		if _, has := held[m][w.id]; !has || w.to != nil || w.chatter {
			continue
		}
		if beliefs[w.topic] == nil {
			beliefs[w.topic], _ = m.believed(w.topic)
		}
		believed := beliefs[w.topic]
		if believed.number >= w.number {
			continue
		}
		// Within one log the order is known. Beyond it, ages decide.
		sameLog := believed.by == w.by && believed.logs == w.logs && w.logs == 0 && !w.by.hasTwin() && !w.by.damaged
		apart := w.at-believed.at > 2*f.slack(f.now-believed.at)
		beats := sameLog || apart && (believed.by == w.by || believed == w.over) && f.told(w, believed, held)
		f.require(!beats, "2 belief", "r%d believes %v, and not %v", m.index, believed, w)
	}
}

// told reports whether the fleet can know that w is younger than earlier.
func (f *fleet) told(w, earlier *write, held map[*machine]map[tines.ID]tines.Fact) bool {
	certain := func(w *write) bool {
		return slices.ContainsFunc(f.machines, func(m *machine) bool {
			fact, has := held[m][w.id]
			return has && !fact.Uncertain
		})
	}
	// A fork is mended by the robot that wrote after it, from its log.
	if !w.intact() || w.by.hasTwin() && earlier.by.id == w.by.id && !certain(w) {
		return false
	}
	_, holdsBoth := held[w.by][earlier.id]
	return certain(earlier) && (certain(w) || holdsBoth && earlier == w.over && w.by.lostTime > w.at)
}

func (m *machine) checkBelieves(topic string, writer *machine) {
	got, _ := m.believed(topic)
	var want *write
	for _, w := range m.fleet.writes {
		if w.topic == topic && w.by == writer {
			want = w
		}
	}
	m.fleet.require(got == want, "script", "r%d believes %v, and not %v", m.index, got, want)
}

// Promise 3: a live order that shows as delivered reaches each reader once, in order. A
// lapsed one reaches nobody.

func (m *machine) checkOrder(app *reader, w *write, fact *client.Fact) {
	f := m.fleet
	age := f.now - w.at
	// An uncertain order is taken to have waited for a day at most.
	assumed := fact.Uncertain && w.lifetime > 24*time.Hour
	f.require(age <= w.lifetime+f.slack(age) || assumed, "3 lapsed", "r%d is given %v after %v", m.index, w, age)
	logs, repeat := app.logs[w]
	f.require(!repeat || app == &m.readers[0] && (logs != m.logs || m.logs > 0 || m.damaged), "3 once", "r%d is given %v again", m.index, w)
	overtaken := slices.ContainsFunc(f.writes, func(other *write) bool {
		return other != w && other.by.id == w.by.id && other.to != nil && other.to.id == m.id && other.at > w.at-30*time.Second
	})
	f.require(!fact.Late || overtaken || fact.Uncertain || w.by.lostTime > w.at || w.by.hasTwin(), "3 late", "r%d is given %v as late, though it is the last", m.index, w)
	for _, before := range app.orders {
		if repeat || before.by != w.by || before.number < w.number || !before.intact() || !w.intact() || w.by.hasTwin() || w.logs > 0 {
			continue
		}
		f.require(fact.Late || app.logs[before] != m.logs || m.damaged, "3 late", "r%d is given %v after %v, unmarked", m.index, w, before)
		// In a pair, the one holder has every order.
		direct := len(f.machines) == 2 && m.logs == 0 && !m.damaged && m.lostTime == 0 && w.by.lostTime == 0 && !fact.Uncertain
		f.require(!direct, "3 order", "r%d is given %v after %v", m.index, w, before)
	}
}

func (m *machine) checkInbox(held map[tines.ID]tines.Fact) {
	f := m.fleet
	for i := range m.readers {
		app := &m.readers[i]
		m.read(app, true)
		for _, w := range f.writes[app.missed:] {
			fact, has := held[w.id]
			_, obeyed := app.logs[w]
			live := w.to == m && f.now+f.slack(w.lifetime) < w.at+w.lifetime
			f.require(!has || w.to != nil || app.facts[w] || m.revived[w.id], "3 skipped", "reader %d of r%d was never given %v", i, m.index, w)
			f.require(!live || obeyed || fact.Mail != tines.MailReady, "3 unread", "reader %d of r%d was never given %v", i, m.index, w)
			if !live || !w.answered || !w.intact() || m.hasTwin() || w.by.hasTwin() || m.logs != w.toLogs || m.damaged {
				continue
			}
			sent, _ := w.by.robot.Node().Get(w.by.log.Now(), w.id)
			f.require(!obeyed || sent.Mail != tines.MailCancelled, "3 cancelled", "%v was obeyed, but shows as cancelled", w)
			f.require(obeyed || w.cancelled || sent.Uncertain && fact.Mail == tines.MailHeldBack, "3 arrives",
				"%v is %v at its sender, and %v at r%d", w, sent.Mail, fact.Mail, m.index)
			f.require(!obeyed || w.cancelled || sent.Mail == tines.MailDelivered || w.lifetime < time.Hour, "3 receipt", "%v was obeyed, but is %v", w, sent.Mail)
		}
	}
}

// Promise 4: chatter never keeps out, pushes out or holds up an order, an alarm, a rare
// report or a robot's word of its own problems.

func (m *machine) checkDrop(key store.Key, e entry, trimmed bool) {
	var r store.Record
	if m.damaged && !trimmed && m.log.Get(key, &r) != nil {
		return // it must be fetched again
	}
	m.dropped[e.id] = true
	ruled := m.cfg.Retention != nil && !strings.HasPrefix(e.write.topic, "alarm/")
	m.fleet.require(e.write.chatter || ruled || m.damaged || m.readsFail, "4 pushes out", "r%d has dropped %v", m.index, e.write)
}

func (m *machine) checkReports() {
	f, st := m.fleet, m.status()
	full := reports(st, "disk_full")
	twins := slices.ContainsFunc(f.machines, (*machine).hasTwin)
	f.require(twins || !reports(st, "twin_id"), "false alarm", "r%d reports twins", m.index)
	f.require(m.hasTwin() || m.logs > 0 || m.damaged || !reports(st, "log_copied"), "false alarm", "r%d takes its log for a copy", m.index)
	f.require(!full || m.filled, "4 own disk", "r%d has filled its disk by itself", m.index)
	for _, other := range f.machines {
		for _, seen := range other.status().Robots {
			told := seen.ID != m.id || m.hasTwin() || m.logs > 0 || slices.Contains(seen.Faults, "disk_full") == full
			f.require(told, "4 own word", "r%d's disk is full: %v, but r%d has heard %v", m.index, full, other.index, seen.Faults)
		}
	}
}

// race is a meeting of two robots that are otherwise alone, in which the reports that one
// holds must reach the other ahead of its chatter.
type race struct {
	to      *machine
	reports []*write
	chatter int
}

func (f *fleet) startRace(a, b *machine) {
	if !a.running() || !b.running() || len(a.neighbours())+len(b.neighbours()) > 0 || a.damaged || a.readsFail {
		return
	}
	f.race = &race{to: b}
	for _, w := range f.writes {
		if w.to == nil && !w.chatter && a.robot.Node().Has(w.id) && !b.dropped[w.id] {
			f.race.reports = append(f.race.reports, w)
		}
	}
}

func (f *fleet) checkRace(m *machine, stored *write) {
	// A few windows of packets may pass while one that was lost is sent again.
	const headStart = 2000
	if f.race == nil || f.race.to != m || !stored.chatter {
		return
	}
	f.race.chatter++
	for _, w := range f.race.reports {
		f.require(f.race.chatter != headStart || m.robot.Node().Has(w.id) || m.dropped[w.id], "4 holds up", "r%d has had %d facts of chatter, but not %v", m.index, headStart, w)
	}
}
