package tines_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/tines/tines"
	"github.com/tines/tines/internal/must"
	"github.com/tines/tines/store"
)

var errRead = errors.New("cannot read")

// unreadable is a store in which some records give an error.
type unreadable struct {
	*store.Memory
	bad map[store.Key]error
}

func (s unreadable) Get(key store.Key, r *store.Record) error {
	if err := s.bad[key]; err != nil {
		return err
	}
	return s.Memory.Get(key, r)
}

func TestAReadErrorSkipsNothing(t *testing.T) {
	s := unreadable{tines.NewMemStore(), map[store.Key]error{}}
	sender, r := newRobot(t, 1, tines.Config{}), newRobot(t, 2, tines.Config{Store: s})
	for i := range 3 {
		must.Get(sender.ObserveTo(0, r.ID(), time.Hour, []byte("task"), fmt.Append(nil, i)))
	}
	meet(sender, r)
	first, _ := r.NextMail(r.now, 0)
	for _, next := range []func(tines.Tick, tines.Cursor) (tines.Fact, bool){r.Next, r.NextMail} {
		s.bad[first.Cursor] = errRead
		_, ok := next(r.now, 0)
		equal(t, ok, false)
		equal(t, r.Fault(), errRead)
		clear(s.bad)
		fact, _ := next(r.now, 0)
		equal(t, string(fact.Payload), "0")
		equal(t, r.Fault(), nil)
	}
}

func TestADamagedFactIsFetchedAgainWithinTheContact(t *testing.T) {
	s := unreadable{tines.NewMemStore(), map[store.Key]error{}}
	writer, r := newRobot(t, 1, tines.Config{}), newRobot(t, 2, tines.Config{Store: s})
	writer.observe("door", "open")
	writer.observe("door", "shut")
	join(writer, r)
	converse(writer, r, 20)
	fact, _ := r.BeliefExact(r.now, []byte("door"), tines.LatestWins)
	s.bad[fact.Cursor] = store.ErrDamaged
	r.believes("door")
	equal(t, errors.Is(r.Fault(), store.ErrDamaged), true)
	converse(writer, r, 20)
	equal(t, r.believes("door"), "shut")
	equal(t, r.Stats().Damaged, 1)
}

func TestAFactThatCouldNotBeReadIsSentLater(t *testing.T) {
	s := unreadable{tines.NewMemStore(), map[store.Key]error{1: errRead}}
	writer, r := newRobot(t, 1, tines.Config{Store: s}), newRobot(t, 2, tines.Config{})
	writer.faults = errRead
	id := writer.observe("door", "open")
	join(writer, r)
	converse(writer, r, 50)
	equal(t, writer.AppendPeers(nil)[0].InSync, false)
	clear(s.bad)
	converse(writer, r, 50)
	equal(t, r.Has(id), true)
}

func TestWithHostSyncsMailWaitsAndFactsGoOn(t *testing.T) {
	sender, r := newRobot(t, 1, tines.Config{HostSyncs: true}), newRobot(t, 2, tines.Config{HostSyncs: true})
	sync := func(node *robot) {
		equal(t, node.SyncWanted(), true)
		node.EndSync(node.BeginSync(node.now))
		converse(sender, r, 1)
	}
	order := must.Get(sender.ObserveTo(0, r.ID(), time.Hour, []byte("task"), nil))
	fact := sender.observe("door", "open")
	join(sender, r)
	converse(sender, r, 10)
	equal(t, r.Has(fact), true)
	equal(t, r.Has(order), false)
	sync(sender)
	equal(t, r.state(order), tines.MailReady)
	equal(t, sender.state(order), tines.MailWaiting)
	sync(r)
	equal(t, sender.state(order), tines.MailDelivered)
}

func TestAFactCrossesThoughItsBaseCannotBeRead(t *testing.T) {
	for _, size := range []int{10, 1000} {
		s := unreadable{tines.NewMemStore(), map[store.Key]error{}}
		a, b := newRobot(t, 1, tines.Config{Store: s}), newRobot(t, 2, tines.Config{})
		a.observeNoise("scan", size)
		join(a, b)
		converse(a, b, 10)
		s.bad[a.LastCursor()], a.faults = errRead, errRead
		id := a.observeNoise("scan", size)
		converse(a, b, 10)
		equal(t, b.Has(id), true)
	}
}
