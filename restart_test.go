package tines_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/tines/tines"
	"github.com/tines/tines/internal/must"
	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/wire"
)

type payloads []string

func (p *payloads) Step(f *tines.Fact) { *p = append(*p, string(f.Payload)) }

func (r *robot) latest(prefix string) string {
	var all payloads
	r.FoldLatest(r.now, []byte(prefix), &all)
	return fmt.Sprint(all)
}

func TestIncarnationsOfOneObserverCountAsOne(t *testing.T) {
	for name, cfg := range map[string]tines.Config{
		"kept":         {},
		"by a rule":    {Retention: []tines.Retention{{KeepPerObserver: 1}}},
		"at the bound": {MaxFacts: 16},
	} {
		t.Run(name, func(t *testing.T) {
			base := newRobot(t, 1, cfg)
			for boot := range 20 {
				board := newRobot(t, 2, tines.Config{FirstSeq: wire.FirstSeq(uint16(100+boot*7%20), 0)})
				board.observe("uptime", fmt.Sprint("boot ", boot+1))
				meet(base, board)
				must.Get(base.Retain(base.now))
			}
			equal(t, base.latest("uptime"), "[boot 20]")
			base.observe("door", "open")
			equal(t, base.Len(), map[string]int{"kept": 21, "by a rule": 2, "at the bound": 16}[name])
		})
	}
}

func TestANodeWithNoFirstSeqIsBelievedAfterARestart(t *testing.T) {
	start := func() *robot {
		r := &robot{t: t, link: &link{mtu: 222}}
		r.Node = must.Get(tines.NewNode(tines.Config{ID: tines.NodeID{2}, Store: tines.NewMemStore(), Transport: r.link}))
		return r
	}
	base, first := newRobot(t, 1, tines.Config{}), start()
	first.observe("door", "ajar")
	first.observe("door", "open")
	meet(base, first)
	base.now += 3_600_000
	second := start()
	second.observe("door", "shut")
	meet(base, second)
	equal(t, base.believes("door"), "shut")
	equal(t, second.believes("door"), "shut")
}

func TestARepeatedFirstSeqIsAFork(t *testing.T) {
	base, first := newRobot(t, 1, tines.Config{}), newRobot(t, 2, tines.Config{})
	first.observe("door", "ajar")
	first.observe("door", "open")
	meet(base, first)
	base.now += 3_600_000
	second := newRobot(t, 2, tines.Config{})
	second.now = 5000
	second.observe("door", "shut")
	second.now += 2000
	meet(base, second)
	equal(t, second.Stats().Forks, 1)
	fact, _ := base.BeliefExact(base.now, []byte("door"), tines.LatestWins)
	equal(t, string(fact.Payload), "shut")
	equal(t, fact.AgeMS, 3000)
	equal(t, second.believes("door"), "shut")
}

func TestOwnFactsThatComeBackAreNoFork(t *testing.T) {
	base := newRobot(t, 1, tines.Config{})
	for boot := range uint64(4) {
		r := newRobot(t, 2, tines.Config{FirstSeq: (boot + 1) << 32})
		r.observe("door", fmt.Sprint(boot))
		meet(base, r)
		equal(t, r.Stats().Forks, 0)
		equal(t, r.Len(), int(boot+1))
	}
}

// Thousands of trims between facts that stay take many notes.
func TestExactlyWhatWasTrimmedStaysAwayAfterARestart(t *testing.T) {
	cfg := tines.Config{Store: tines.NewMemStore(), Retention: []tines.Retention{{Prefix: []byte("pose"), Keep: 1}}}
	writer, r := newRobot(t, 1, tines.Config{}), newRobot(t, 2, cfg)
	var finds []tines.ID
	for range 30 {
		for range 200 {
			writer.observe("pose", "")
			finds = append(finds, writer.observe("find", ""))
		}
		meet(writer, r)
		must.Get(r.Retain(r.now))
		must.Do(r.Checkpoint(r.now))
	}
	must.Do(r.Sync(r.now))
	lost, _ := r.Get(r.now, finds[1234])
	must.Do(cfg.Store.Delete(lost.Cursor))
	records := 0
	for key, ok := cfg.Store.Next(0); ok; key, ok = cfg.Store.Next(key) {
		records++
	}
	equal(t, records < len(finds)+100, true)

	cfg.FirstSeq = 2 << 32
	r = newRobot(t, 2, cfg)
	meet(writer, r)
	equal(t, r.Stats().Stored, 1)
	equal(t, r.Has(finds[1234]), true)
}

func TestAnOrderFromAnEarlierRunIsCancelledOnlyOnTheRecipientsWord(t *testing.T) {
	backup := tines.Config{Store: tines.NewMemStore()}
	order := must.Get(newRobot(t, 1, backup).ObserveTo(0, tines.NodeID{2}, time.Hour, []byte("task"), nil))
	original, r := newRobot(t, 1, tines.Config{}), newRobot(t, 2, tines.Config{})
	equal(t, must.Get(original.ObserveTo(0, r.ID(), time.Hour, []byte("task"), nil)), order)
	meet(original, r)
	backup.FirstSeq = 2 << 32
	restored := newRobot(t, 1, backup)
	must.Do(restored.Cancel(0, order))
	equal(t, restored.state(order), tines.MailCancelling)
	meet(restored, r)
	equal(t, restored.state(order), tines.MailTooLate)
}

func TestARobotInRangeIsToldOfItsOwnLostFacts(t *testing.T) {
	first, ferry, base := newRobot(t, 1, tines.Config{}), newRobot(t, 2, tines.Config{}), newRobot(t, 3, tines.Config{})
	lost := first.observe("door", "open")
	meet(first, ferry)
	second := newRobot(t, 1, tines.Config{FirstSeq: 2 << 32})
	join(second, base)
	converse(second, base, 50)
	join(ferry, base)
	for range 20 {
		for _, e := range base.talk() {
			map[tines.Addr]*robot{1: second, 2: ferry}[e.Addr].event(tines.LinkFrame, 3, e.Frame)
		}
		relay(second, base)
		relay(ferry, base)
		base.now, second.now, ferry.now = base.now+100, second.now+100, ferry.now+100
	}
	equal(t, second.Has(lost), true)
}

func TestAStaleHelloHidesNoFact(t *testing.T) {
	writer, r := newRobot(t, 1, tines.Config{}), newRobot(t, 2, tines.Config{})
	writer.event(tines.LinkContact, 2, nil)
	stale := writer.talk()[0].Frame
	id := writer.observe("door", "open")
	// The path changes, and the old one delivers its Hello just as the new round ends.
	writer.event(tines.LinkContact, 2, nil)
	relay(writer, r)
	relay(r, writer)
	relay(writer, r)
	for _, f := range r.frames(wire.TagPacket) {
		var header packet.Header
		body := wire.NewReader(f.Packet)
		header.Read(&body)
		header.Numbered = false // its invitation is lost, but a later ack is not
		f.Packet = header.Append(nil)
		writer.event(tines.LinkFrame, 2, f.Append(nil))
	}
	r.event(tines.LinkFrame, 1, stale)
	for range 20 {
		converse(writer, r, 1)
		equal(t, r.Has(id) || !writer.AppendPeers(nil)[0].InSync, true)
	}
	equal(t, r.Has(id), true)
}
