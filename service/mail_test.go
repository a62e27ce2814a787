package service_test

import (
	"cmp"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/tines/tines"
	"github.com/tines/tines/client"
	"github.com/tines/tines/internal/must"
)

func TestMailGoesByCarrierAndIsConfirmed(t *testing.T) {
	w := newWorld(t)
	a, b, c := w.robot("a").start(), w.robot("b"), w.robot("c").start()
	ids := []tines.ID{a.send(c, time.Hour, "1"), a.send(c, time.Hour, "2"), a.send(c, time.Hour, "3")}
	same(t, "at first", a.start().state(ids[0]), client.Waiting)
	b.meet(a)
	for _, id := range ids {
		a.reaches(id, client.HandedOn)
	}
	sameList(t, "a carrier's inbox", b.payloads(inbox(0)))
	same(t, "a carrier's belief", b.believes("task"), "")

	b.meet(c)
	for _, id := range ids {
		b.reaches(id, "")
	}
	b.stop()
	got, cursor := c.start().list(inbox(0)) // the application was not running when they came
	slices.SortFunc(got, func(x, y client.Fact) int { return cmp.Compare(x.Seq, y.Seq) })
	if len(got) != 3 || got[0].ID != ids[0] || got[1].ID != ids[1] || got[2].ID != ids[2] || got[0].Name != "a" {
		t.Fatalf("inbox: %+v", got)
	}
	same(t, "before the receipt", a.state(ids[0]), client.HandedOn)

	awaited := make(chan client.State)
	go func() { m, _ := a.Await(t.Context(), ids[2]); awaited <- m.State }()
	c.meet(a) // a still holds copies
	same(t, "awaited", <-awaited, client.Delivered)
	sameList(t, "after second copies", c.payloads(inbox(cursor)))
	same(t, "after a restart", a.start().state(ids[2]), client.Delivered)
}

func TestAwaitEndsWithTheLifetime(t *testing.T) {
	w := newWorld(t)
	a, c := w.robot("a").start(), w.robot("c").start()
	same(t, "state", must.Get(a.Await(t.Context(), a.send(c, 100*time.Millisecond, "go"))).State, client.Unconfirmed)
	if _, err := a.Await(t.Context(), a.observe("not", "mail")); !errors.Is(err, client.NotFound) {
		t.Errorf("a broadcast: %v", err)
	}
}

func TestCancel(t *testing.T) {
	w := newWorld(t)
	a, b, c := w.robot("a").start(), w.robot("b"), w.robot("c").start()
	late := a.send(c, time.Hour, "late")
	b.meet(a)
	b.reaches(late, client.Carried)
	b.meet(c)
	c.reaches(late, client.Ready)
	read, cursor := c.list(inbox(0))
	same(t, "read", len(read), 1)
	b.stop()

	d, early := w.robot("d"), a.send(c, time.Hour, "early")
	d.meet(a)
	d.reaches(early, client.Carried)
	d.stop()
	same(t, "state", must.Get(a.Cancel(t.Context(), early)).State, client.Cancelling)
	must.Get(a.Cancel(t.Context(), late))
	a.meet(c)
	a.reaches(early, client.Cancelled)
	a.reaches(late, client.TooLate)
	d.meet(c) // the order comes after its cancellation
	same(t, "stored", c.state(early), "")
	sameList(t, "inbox", c.payloads(inbox(cursor)))
	if _, err := c.Cancel(t.Context(), late); !errors.Is(err, client.NotFound) {
		t.Errorf("cancelling another's message: %v", err)
	}
}
