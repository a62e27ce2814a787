package tines_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/tines/tines"
	"github.com/tines/tines/internal/classic"
	"github.com/tines/tines/internal/must"
	"github.com/tines/tines/wire"
)

func TestSummaryIsFoldedAndHoldsNoMail(t *testing.T) {
	r := newRobot(t, 1, tines.Config{Classic: true})
	broadcast, letter := r.observe("a", ""), must.Get(r.ObserveTo(0, tines.NodeID{3}, time.Hour, nil, nil))
	r.event(tines.LinkContact, 2, nil)
	first := classic.Filter(r.frames(wire.TagSummary)[0].Summary)
	equal(t, len(first.Bits), 128)
	equal(t, first.Has(&broadcast) && !first.Has(&letter), true)
	r.now = 1999
	equal(t, len(r.talk()), 0)
	r.now = 2000
	equal(t, r.frames(wire.TagSummary)[0].Summary.Salt != first.Salt, true)
}

func TestDiffIsYoungestFirstAndSurvivesBusy(t *testing.T) {
	r := newRobot(t, 1, tines.Config{Classic: true})
	var ids []tines.ID
	for i := range 3 {
		ids = append(ids, r.observe(fmt.Sprint(i), ""))
		r.now += 10
	}
	r.link.refuse[2] = tines.ErrBusy
	equal(t, len(r.hear(2, summaryFrame(0), wire.TagObs)), 0)
	delete(r.link.refuse, 2)
	order := ""
	for _, f := range r.frames(wire.TagObs) {
		order += string(f.Obs.Topic)
	}
	equal(t, order, "210")
	equal(t, len(r.hear(2, summaryFrame(0), wire.TagObs)), 0) // under a second after the last

	r.hear(3, ackFrame(ids[0]), 0) // never sent there
	r.hear(2, ackFrame(ids[1]), 0)
	delivered := r.events(tines.Delivered)
	equal(t, len(delivered), 1)
	equal(t, delivered[0].ID == ids[1] && delivered[0].Peer == tines.NodeID{2}, true)
}

func TestABusyPeerHoldsUpNoOther(t *testing.T) {
	r := newRobot(t, 1, tines.Config{})
	r.link.refuse[2] = tines.ErrBusy
	r.event(tines.LinkContact, 2, nil)
	r.event(tines.LinkContact, 3, nil)
	must.Get(r.Poll(0))
	equal(t, len(r.link.sent) == 1 && r.link.sent[0].Addr == 3, true)
}

func TestDropsAreCountedAndChangeNothing(t *testing.T) {
	r := newRobot(t, 1, tines.Config{})
	r.hear(2, summaryFrame(0xff), 0)
	other := obsFrame(fact(3, 1, 0, "a", ""))
	other.From = tines.NodeID{3}
	r.event(tines.LinkFrame, 2, other.Append(nil))
	for _, garbage := range []string{"", "\x04", "\x09abc"} {
		r.event(tines.LinkFrame, 5, []byte(garbage))
	}
	r.hear(1, other, 0)
	got := ""
	for _, e := range r.events(tines.Dropped) {
		got += fmt.Sprint(e.Addr, " ", e.Reason, " ", e.Version, " ", e.Count, "; ")
	}
	equal(t, got, "2 IdentityChanged 0 1; 5 Malformed 0 2; 5 VersionMismatch 9 1; 1 OwnID 0 1; ")
	equal(t, r.Len()+len(r.AppendPeers(nil)), 1)

	for addr := range byte(40) {
		r.event(tines.LinkFrame, 100+addr, nil)
	}
	r.talk()
	drops := r.events(tines.Dropped)
	equal(t, len(drops) == 33 && drops[32].Overflow && drops[32].Count == 8, true)
}

func TestAFloodOfGarbageIsDrainedWithoutAnotherWakeUp(t *testing.T) {
	r := newRobot(t, 1, tines.Config{})
	for range 1000 {
		r.event(tines.LinkFrame, 2, nil)
	}
	for must.Get(r.Poll(0)); r.NextPoll(0) == 0; {
		must.Get(r.Poll(0))
	}
	equal(t, r.Stats().Dropped, 1000)
}

func TestSilentPeersGiveWay(t *testing.T) {
	r := newRobot(t, 1, tines.Config{MaxPeers: 1})
	r.event(tines.LinkContact, 2, nil)
	o := fact(3, 1, 0, "a", "")
	r.hear(3, obsFrame(o), 0)
	equal(t, r.Has(o.ID()), false)
	r.now = 30_001
	r.hear(3, obsFrame(o), 0)
	equal(t, r.Has(o.ID()), true)
}

func TestExpiredMailIsNeitherStoredNorAcked(t *testing.T) {
	for age, want := range map[uint64]int{100: 1, 101: 0} {
		o := mail(2, 3, age, 100)
		whole := wire.Frame{Tag: wire.TagFrag, Frag: wire.Frag{ID: o.ID(), Count: 1, Data: o.Append(nil)}}
		for _, f := range []wire.Frame{obsFrame(o), whole} {
			r := newRobot(t, 1, tines.Config{Classic: true})
			equal(t, len(r.hear(2, f, wire.TagAck)), want)
			equal(t, r.Len(), want)
		}
	}
}

func TestAFullStoreDoesNotAck(t *testing.T) {
	r := newRobot(t, 1, tines.Config{Classic: true, Store: tines.NewFixedStore(1, 100)})
	r.observe("a", "")
	equal(t, len(r.hear(2, obsFrame(mail(2, 3, 0, 100)), wire.TagAck)), 0)
}

func TestCustodyChain(t *testing.T) {
	r, o := newRobot(t, 1, tines.Config{Classic: true}), mail(9, 8, 0, 60_000)
	equal(t, len(r.hear(2, obsFrame(o), wire.TagObs)), 0) // no bounce
	equal(t, len(r.hear(3, summaryFrame(0xff), wire.TagObs)), 1)
	r.now += 2000
	equal(t, len(r.frames(wire.TagObs)), 1) // no ack, so again
	r.hear(3, ackFrame(o.ID()), 0)
	equal(t, len(r.hear(8, summaryFrame(0xff), wire.TagObs)), 0) // released
	equal(t, len(r.hear(4, obsFrame(o), wire.TagAck)), 0)
	equal(t, r.Has(o.ID()), true)
}

func TestCrossingHandoversKeepCustody(t *testing.T) {
	r, o := newRobot(t, 1, tines.Config{Classic: true}), mail(9, 8, 0, 60_000)
	r.hear(2, obsFrame(o), 0)
	equal(t, len(r.hear(3, summaryFrame(0xff), wire.TagObs)), 1)
	equal(t, len(r.hear(3, obsFrame(o), wire.TagAck)), 1)
	r.hear(3, ackFrame(o.ID()), 0)
	held, _ := r.Get(0, o.ID())
	equal(t, held.Copies, 1)
}

func TestSlowFragmentsStillJoin(t *testing.T) {
	r, o := newRobot(t, 1, tines.Config{}), fact(2, 1, 0, "map", string(make([]byte, 1024)))
	data := o.Append(nil)
	for i := range 11 {
		r.now += 4000
		r.hear(2, wire.Frame{Tag: wire.TagFrag, Frag: wire.Frag{ID: o.ID(), Index: uint8(i), Count: 11, Data: data[100*i : min(100*i+100, len(data))]}}, 0)
	}
	equal(t, r.Has(o.ID()), true)
}

// A classic node on some links says nothing until it has a frame that it can use.
func TestASilentPeerGetsThreeHellosThenSummaries(t *testing.T) {
	r := newRobot(t, 1, tines.Config{})
	r.event(tines.LinkContact, 2, nil)
	tags := ""
	for ; len(tags) < 12; r.now = r.NextPoll(r.now) {
		for _, e := range r.talk() {
			tags += fmt.Sprintf("%02d ", e.Frame[1])
		}
	}
	equal(t, tags, "65 65 65 00 ")
}
