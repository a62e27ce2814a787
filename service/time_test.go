package service_test

import (
	"os"
	"testing"
	"time"

	"github.com/tines/tines"
	"github.com/tines/tines/client"
	"github.com/tines/tines/internal/must"
)

const day = 24 * time.Hour

func allBelieve(t *testing.T, want string, robots ...*robot) {
	t.Helper()
	for _, r := range robots {
		r.eventually(r.cfg.Name+" believes "+want, func() bool { return r.believes("door") == want })
	}
}

func TestLaterWriteInTheSameMillisecondWins(t *testing.T) {
	w := newWorld(t)
	a, b := w.robot("a").start(), w.robot("b")
	must.Get(a.Write(t.Context(), client.Draft{Topic: []byte("door"), Payload: []byte("open")}, client.Draft{Topic: []byte("door"), Payload: []byte("closed")}))
	b.meet(a)
	allBelieve(t, "closed", a, b, a.start(), b.start())
}

func TestSleeperDoesNotReviveAnOldFact(t *testing.T) {
	for _, source := range []string{"c", "b itself"} {
		t.Run("open came from "+source, func(t *testing.T) {
			w := newWorld(t)
			a, b := w.robot("a").start(), w.robot("b")
			if source == "c" {
				c := w.robot("c").start()
				c.observe("door", "open")
				b.meet(c)
			}
			b.meet(a)
			if source != "c" {
				b.start().observe("door", "open")
			}
			w.powerOff(day/2, b)
			a.observe("door", "closed")
			w.pass(day / 2)
			w.powerOff(0, b)
			if open := b.start().belief("door"); !open.Uncertain {
				t.Errorf("after an unknown downtime: %+v", open)
			}
			b.meet(a)
			allBelieve(t, "closed", a, b)
			allBelieve(t, "closed", a.start(), b.start())
		})
	}
}

func TestOrderOutlivesAShortReboot(t *testing.T) {
	w := newWorld(t)
	a, b, c := w.robot("a").start(), w.robot("b"), w.robot("c").start()
	c.observe("door", "open")
	a.meet(c)
	a.start()
	w.powerOff(30*day, c)
	b.meet(c.start()) // b now holds a fact that is a month too young, as a knows
	b.meet(a)
	order := b.start().send(a, 10*time.Minute, "go")
	w.powerOff(10*time.Second, b)
	b.meet(a)
	a.reaches(order, client.Ready)
	sameList(t, "inbox", a.payloads(inbox(0)), "go")
}

func TestKnownDowntimeExpiresAnOrder(t *testing.T) {
	for name, downtime := range map[string]func(*world, *robot){
		"trusted clock":     func(w *world, b *robot) { w.powerOff(time.Hour, b) },
		"service restarted": func(w *world, b *robot) { b.stop(); w.pass(time.Hour) },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			a, b := w.robot("a").start(), w.robot("b")
			b.trusted = name == "trusted clock"
			short, long := b.start().send(a, time.Minute, "short"), b.send(a, 2*time.Hour, "long")
			downtime(w, b)
			same(t, "before any meeting", b.start().state(short), client.Unconfirmed)
			b.meet(a)
			a.reaches(long, client.Ready)
			sameList(t, "inbox", a.payloads(inbox(0)), "long")
		})
	}
}

func TestClockTrustedOnlyAfterTheStart(t *testing.T) {
	w := newWorld(t)
	b := w.robot("b")
	b.trusted, b.cfg.SyncIntervalMS = true, 20
	b.start().observe("door", "open")
	w.powerOff(time.Hour, b)
	b.trusted = false
	same(t, "uncertain", b.start().belief("door").Uncertain, true)
	b.set(func() { b.trusted = true })
	w.eventually("the age is corrected", func() bool { f := b.belief("door"); return !f.Uncertain && f.AgeMS/60_000 == 60 })
}

func TestWholeFleetOffOvernight(t *testing.T) {
	w := newWorld(t)
	a, b, c := w.robot("a").start(), w.robot("b"), w.robot("c").start()
	a.observe("door", "open")
	short, long := a.send(c, 10*time.Minute, "ten minutes"), a.send(c, 7*day, "a week")
	b.meet(a)
	b.reaches(short, client.Carried)
	b.reaches(long, client.Carried)
	w.powerOff(12*time.Hour, a, b, c)
	c.start()
	w.pass(time.Minute)
	c.observe("door", "closed")
	w.pass(10 * time.Second) // the others start later, so that yesterday's fact looks the younger
	w.powerOff(0, a, b)
	b.meet(a.start())
	b.meet(c)
	c.reaches(long, client.Ready)
	c.reaches(short, client.HeldBack)
	sameList(t, "inbox", c.payloads(inbox(0)), "a week")
	same(t, "status says why", c.has("mail_held_back"), true)
	b.meet(a)
	allBelieve(t, "closed", a, b, c)
}

func TestUntrustedWallClocksChangeNothing(t *testing.T) {
	w := newWorld(t)
	a, b := w.robot("a"), w.robot("b")
	a.wallError, b.wallError = 19*day, -time.Since(time.Unix(0, 0))
	a.start().observe("door", "open")
	order := a.send(b.start(), time.Hour, "go")
	w.pass(time.Minute)
	b.observe("door", "closed")
	b.meet(a)
	b.reaches(order, client.Ready)
	a.set(func() { a.wallError, b.wallError = -300*day, 300*day })
	b.settle(a)
	allBelieve(t, "closed", a, b, b.start())
	m := must.Get(b.Message(t.Context(), order))
	if m.State != client.Ready || m.AgeMS/60_000 != 1 || m.ObservedAt != 0 {
		t.Errorf("order: %+v", m)
	}
}

func TestReimagedRobot(t *testing.T) {
	w := newWorld(t)
	a, b, late := w.robot("a").start(), w.robot("b"), w.robot("late")
	b.cfg.NodeID = &tines.NodeID{7}
	order := a.send(b.start(), day, "go")
	late.meet(a)
	late.reaches(order, client.Carried)
	late.stop()
	b.observe("door", "open")
	b.meet(a)
	a.reaches(order, client.Delivered)
	late.meet(b)
	late.reaches(order, "") // it has the receipt
	late.stop()

	w.powerOff(time.Minute, b)
	must.Do(os.Remove(b.cfg.LogPath))
	must.Do(os.Remove(b.cfg.LogPath + ".identity"))
	b.start().observe("door", "closed")
	b.meet(late.start())
	b.meet(a)
	allBelieve(t, "closed", a, b, late)
	sameList(t, "inbox", b.payloads(inbox(0)))
	same(t, "taken for a twin", b.has("twin_id"), false)
}

func TestSuspendCountsAndOnlyATrustedClockDates(t *testing.T) {
	w := newWorld(t)
	a := w.robot("a").start()
	a.observe("undated", "")
	a.set(func() { a.trusted = true })
	before := uint64(time.Now().UnixMilli())
	a.observe("dated", "")
	w.pass(time.Hour) // as in a suspend: the boot clock moves, and the process's timers do not
	if f := a.belief("undated"); f.ObservedAt != 0 || f.AgeMS/60_000 != 60 {
		t.Errorf("%+v", f)
	}
	if f := a.belief("dated"); f.ObservedAt < before || f.ObservedAt > uint64(time.Now().UnixMilli()) {
		t.Errorf("%+v", f)
	}
}
