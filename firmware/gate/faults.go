package main

import (
	"errors"
	"time"

	"github.com/tines/tines"
	"github.com/tines/tines/store"
	"github.com/tines/tines/wire"
)

// These stages meet the faults of a robot in the field. Each starts on a new fleet.

func (f *fleet) believed(i int, topic []byte) tines.Fact {
	r := &f.robots[i]
	fact, ok := r.BeliefExact(r.now, topic, tines.LatestWins)
	expect(ok, "a belief")
	return fact
}

func causeOf(err error) store.Error {
	cause, _ := errors.AsType[store.Error](err)
	return cause
}

func parts(f *fleet) {
	f.renew()
	a := &f.robots[0]
	f.observe(0, alarm, 20)
	for i := range 10 {
		f.observe(0, pose, i)
	}
	fact, ok, next := a.BeliefPart(a.now, nil, nil, longest{})
	expect(ok && next == nil && len(fact.Payload) == 20, "the longest payload of all topics")
	fact, ok, _ = a.BeliefPart(a.now, nil, large, longest{})
	expect(ok && len(fact.Payload) == 9, "the longest of the later topics")
	before := a.Bytes()
	for more := true; more; {
		more = a.RetainPart(a.now)
	}
	check(a.Fault())
	expect(a.Len() == 5 && a.Bytes() < before, "history trimmed")
}

func slowSync(f *fleet) {
	f.renew()
	c := &f.robots[hosted]
	c.stalled = true
	id, news := f.send(0, hosted, order, 8), f.observe(0, alarm, 1)
	f.link(0, hosted, true)
	f.run(5 * time.Second)
	expect(c.SyncWanted() && c.Has(news) && f.get(0, id).Mail == tines.MailWaiting, "only mail to wait for the sync")
	c.stalled = false
	f.run(30 * time.Second)
	expect(f.get(0, id).Mail == tines.MailDelivered, "a receipt after the sync")
}

func byteBound(f *fleet) {
	f.renew()
	c := &f.robots[hosted]
	for range 12 {
		f.observe(hosted, large, 1000)
	}
	expect(c.hooks.trimmed > 0 && c.Bytes() <= storeBytes*3/4, "history to make way")
	for i := range 10 {
		topic = [...]byte{'t', byte(i)}
		f.observe(0, topic[:], 1000)
	}
	f.link(0, hosted, true)
	f.run(time.Minute)
	expect(c.hooks.refused > 0 && c.Stats().Stored < 10, "a large family refused")
	_, err := c.Trim(c.now, tines.TrimPolicy{MaxCount: 1})
	check(err)
	c.RetryRefused(c.now)
	f.run(time.Minute)
	expect(c.Stats().Stored == 10, "what was refused to be fetched")
}

// fork has a robot write, lose its store, and start again as if from an old copy of it.
func fork(f *fleet) {
	f.renew()
	a := &f.robots[0]
	f.reboot(0)
	f.observe(0, alarm, 1)
	f.meet(0, 1)
	a.boots = 0
	f.wipe(0)
	f.observe(0, alarm, 2)
	f.meet(0, 1)
	expect(a.Stats().Forks == 1 && len(f.believed(1, alarm).Payload) == 2, "the later write to win after a fork")
	lane := wire.Lane(a.NextSeq())
	f.reboot(0)
	expect(lane != 1 && wire.Lane(a.NextSeq()) == lane, "the new incarnation to last")
}

func incarnations(f *fleet) {
	f.renew()
	f.robots[0].drawsLane = true
	for boot := range 6 {
		f.wipe(0)
		f.observe(0, pose, boot)
		f.meet(0, 1)
	}
	b := &f.robots[1]
	counted = 0
	b.FoldLatest(b.now, pose, &counted)
	_, err := b.Retain(b.now)
	check(err)
	expect(counted == 1 && b.Len() == 4 && len(f.believed(1, pose).Payload) == 5, "six boots to count as one observer")
}

func damage(f *fleet) {
	f.renew()
	b := &f.robots[1]
	for _, id := range [...]tines.ID{f.observe(0, alarm, 1), f.send(0, 3, order, 8)} {
		f.meet(0, 1)
		key := f.get(1, id).Cursor
		b.store.unreadable = key
		_, ok := b.Next(b.now, key-1)
		expect(!ok && b.Fault() != nil, "a failed read")
		b.store.unreadable, b.store.rotten = 0, key
		_, ok = b.Next(b.now, key-1)
		expect(!ok && causeOf(b.Fault()) == store.ErrDamaged, "a damaged record")
	}
	f.meet(0, 1)
	expect(b.Stats().Damaged == 2, "both records given up")
	b.store.rotten = f.believed(1, alarm).Cursor
	f.reboot(1)
	f.meet(0, 1)
	expect(b.Stats().Damaged == 1 && !f.believed(1, alarm).Uncertain, "a record refilled after a boot")
}

// doubt has a robot write between two power cuts, so that one answer must bound both.
func doubt(f *fleet) {
	f.renew()
	a := &f.robots[0]
	f.observe(1, alarm, 1)
	f.meet(0, 1)
	f.reboot(0)
	later, id := f.observe(0, alarm, 2), f.send(0, 1, order, 8)
	f.reboot(0)
	f.meet(0, hosted)
	expect(f.get(hosted, later).Uncertain, "doubt to cross a link")
	f.meet(0, 1)
	expect(len(f.believed(1, alarm).Payload) == 2 && f.get(1, id).Mail == tines.MailReady, "both gaps bounded")

	id = f.send(1, 0, order, 8)
	f.meet(0, 1)
	f.reboot(0)
	expect(f.get(0, id).Mail == tines.MailHeldBack, "an order held back")
	f.meet(0, 1)
	fact, ok := a.NextMail(a.now, f.get(0, id).Cursor-1)
	expect(ok && fact.Mail == tines.MailReady, "the order released")
}

func lateOrder(f *fleet) {
	f.renew()
	a := &f.robots[0]
	f.send(0, hosted, order, 8)
	f.meet(0, 1)
	second := f.send(0, hosted, order, 8)
	first, _ := a.NextMail(a.now, 0)
	// The sender loses the first order, so only the carrier can bring it.
	a.store.rotten = first.Cursor
	f.reboot(0)
	a.SetDowntime(a.now, time.Minute)
	f.meet(0, hosted)
	f.meet(1, hosted)
	expect(f.get(hosted, first.ID).Late && !f.get(hosted, second).Late, "the overtaken order marked")
}

func lossyOrders(f *fleet) {
	f.renew()
	f.loss = 30
	var ids [8]tines.ID
	for i := range ids {
		ids[i] = f.send(0, 1, order, 150+i*50)
	}
	f.link(0, 1, true)
	f.run(5 * time.Minute)
	for i := range len(ids) - 1 {
		expect(f.get(1, ids[i]).Cursor < f.get(1, ids[i+1]).Cursor, "orders in order, whatever is lost")
	}
}

// trimNotes trims every other fact, so that the notes pile up and are written afresh.
func trimNotes(f *fleet) {
	f.renew()
	b := &f.robots[1]
	f.link(0, 1, true)
	for i := range 16 {
		topic = [...]byte{'t', byte(i)}
		f.observe(0, topic[:], 1)
		f.observe(0, large, 1)
		f.run(10 * time.Second)
		_, err := b.Trim(b.now, tines.TrimPolicy{KeepPerTopic: 1})
		check(err)
		check(b.Checkpoint(b.now))
	}
	f.reboot(1)
	f.meet(0, 1)
	expect(b.Len() == 17 && b.Stats().Stored == 0, "trimmed facts to stay away after a boot")
}
