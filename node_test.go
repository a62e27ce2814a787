package tines_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/tines/tines"
	"github.com/tines/tines/internal/must"
	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/store"
)

func TestLimitsAreRefusedNotTruncated(t *testing.T) {
	r := newRobot(t, 1, tines.Config{})
	must.Get(r.Observe(0, make([]byte, 64), make([]byte, 1024)))
	for _, size := range [][2]int{{65, 0}, {0, 1025}} {
		_, err := r.Observe(0, make([]byte, size[0]), make([]byte, size[1]))
		equal(t, errors.Is(err, tines.ErrOversize), true)
	}
	_, err := r.ObserveTo(0, tines.NodeID{2}, time.Second, []byte("\x00td"), make([]byte, 16))
	equal(t, errors.Is(err, tines.ErrReservedTopic), true)
	equal(t, r.Len(), 1)
}

func TestAgesSaturate(t *testing.T) {
	r := newRobot(t, 1, tines.Config{})
	r.now = 1000
	young, old := fact(2, 1, 50, "a", ""), fact(2, 2, math.MaxUint64-5, "b", "")
	r.hear(2, obsFrame(young), 0)
	r.hear(2, obsFrame(old), 0)
	for _, c := range []struct {
		id   tines.ID
		now  tines.Tick
		want uint64
	}{{young.ID(), 1500, 550}, {young.ID(), 10, 50}, {old.ID(), 1500, math.MaxUint64}} {
		got, _ := r.Get(c.now, c.id)
		equal(t, got.AgeMS, c.want)
	}
}

func TestRelaysKeepWhatTheIDLeavesOut(t *testing.T) {
	o := fact(9, 1, 70, "door", "open")
	o.HasObservedAt, o.ObservedAt, o.Signature = true, 1_700_000_000_000, tines.Signature{Version: 2, Algo: 7, Bytes: []byte("abc")}
	a, b, c := newRobot(t, 1, tines.Config{}), newRobot(t, 2, tines.Config{}), newRobot(t, 3, tines.Config{Classic: true})
	a.hear(9, obsFrame(o), 0)
	a.event(tines.LinkLost, 9, nil)
	meet(a, b)
	meet(b, c)
	got, _ := c.Get(c.now, o.ID())
	equal(t, got.AgeMS >= 70+1000, true)
	got.AgeMS = o.AgeMS
	equal(t, string(got.Append(nil)), string(o.Append(nil)))
}

func TestBeliefs(t *testing.T) {
	r := newRobot(t, 1, tines.Config{})
	r.observe("door/3", "open")
	r.observe("door/3", "mine") // in the same millisecond
	r.now = 5000
	for _, o := range []tines.Observation{
		fact(2, 8, 900, "door/3", "later"), fact(2, 7, 100, "door/3", "drifted young"), fact(3, 1, 0, "door/30", "other"),
	} {
		r.hear(2, obsFrame(o), 0)
	}
	carried, mine := mail(2, 4, 0, 9000), mail(2, 1, 0, 1000)
	carried.Payload = []byte("not for me")
	r.hear(2, obsFrame(carried), 0)
	equal(t, r.believes("task"), "")
	r.hear(2, obsFrame(mine), 0)
	equal(t, r.believes("task"), "go")

	equal(t, r.believes("door/3"), "later")
	byPrefix, _ := r.Belief(r.now, []byte("door/3"), tines.LatestWins)
	equal(t, string(byPrefix.Payload), "other")
	own, _ := r.Belief(r.now, []byte("door"), tines.SelfFirst)
	equal(t, string(own.Payload), "mine")
	all, latest := tally{}, tally{}
	r.FoldExact(r.now, []byte("door/3"), all)
	r.FoldLatest(r.now, []byte("door"), latest)
	equal(t, fmt.Sprint(all, latest), "map[drifted young:1 later:1 mine:1 open:1] map[later:1 mine:1 other:1]")

	r.now += 1000
	equal(t, r.believes("task"), "go")
	r.now++
	equal(t, r.believes("task"), "")
}

// sameAsLatestWins is a user's policy, which the node cannot take a short cut for.
type sameAsLatestWins struct{ tines.StockPolicy }

func TestBeliefOverManyTopics(t *testing.T) {
	r, rng := newRobot(t, 1, tines.Config{}), rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		o := fact(byte(2+rng.IntN(3)), rng.Uint64N(1000), rng.Uint64N(300), fmt.Sprint(rng.IntN(200)), "")
		o.Addressed, o.To, o.LifetimeMS = rng.IntN(9) == 0, r.ID(), 400
		r.hear(2, obsFrame(o), 0)
		r.now += tines.Tick(rng.IntN(2))
		prefix := []byte("1")[:rng.IntN(2)]
		got, _ := r.Belief(r.now, prefix, tines.LatestWins)
		want, _ := r.Belief(r.now, prefix, sameAsLatestWins{})
		equal(t, got.AgeMS == want.AgeMS && got.Observer == want.Observer && got.Seq == want.Seq, true)
	}
}

func TestABeliefCanBeWrittenBack(t *testing.T) {
	r := newRobot(t, 1, tines.Config{Store: tines.NewFixedStore(2, 200), MaxFacts: 2})
	r.observe("a", "first")
	for range 5 {
		held, _ := r.Next(0, 0)
		must.Get(r.Observe(0, held.Topic, held.Payload))
	}
	equal(t, r.believes("a"), "first")
}

func topics(r *robot) (list string) {
	for f, ok := r.Next(r.now, 0); ok; f, ok = r.Next(r.now, f.Cursor) {
		list += fmt.Sprintf("%s=%s ", f.Topic, f.Payload)
	}
	return list
}

func TestTrim(t *testing.T) {
	for want, policy := range map[string]tines.TrimPolicy{
		"task=go b=1 a=3 a=4 ":             {KeepPerTopic: 2},
		"task=go a=quiet b=1 a=4 ":         {KeepPerObserver: 1},
		"task=go a=2 a=3 a=4 ":             {MaxAge: 3 * time.Second},
		"task=go a=4 ":                     {MaxCount: 2},
		"task=go a=quiet b=1 a=2 a=3 a=4 ": {},
	} {
		r := newRobot(t, 1, tines.Config{})
		r.hear(2, obsFrame(mail(2, 3, 5000, 60_000)), 0)
		r.hear(2, obsFrame(fact(2, 1, 1, "a", "quiet")), 0)
		for i, topic := range []string{"b", "a", "a", "a"} {
			r.observe(topic, fmt.Sprint(i+1))
			r.now += 1000
		}
		before := r.Len()
		equal(t, must.Get(r.Trim(r.now, policy)), before-r.Len())
		equal(t, topics(r), want)
	}
}

func TestRetention(t *testing.T) {
	r := newRobot(t, 1, tines.Config{Retention: []tines.Retention{
		{Prefix: []byte("p"), Keep: 1}, {Prefix: []byte("pa"), MaxAge: time.Second},
	}})
	for _, topic := range []string{"p", "p", "pa", "pa", "r", "r"} {
		r.observe(topic, "")
	}
	equal(t, must.Get(r.Retain(1000)), 1)
	equal(t, must.Get(r.Retain(1001)), 2)
	equal(t, topics(r), "p= r= r= ")
}

func TestAtTheBoundChatterGoesFirst(t *testing.T) {
	r := newRobot(t, 1, tines.Config{MaxFacts: 20, Retention: []tines.Retention{{Prefix: []byte("log"), KeepAll: true}}})
	kept := []tines.ID{r.observe("report", "1"), r.observe("report", "2"), must.Get(r.ObserveTo(0, tines.NodeID{2}, time.Hour, nil, nil))}
	for i := range 10 {
		kept = append(kept, r.observe("log", fmt.Sprint(i)))
	}
	for i := range 500 {
		r.observe("pose", fmt.Sprint(i))
	}
	for _, id := range kept {
		equal(t, r.Has(id), true)
	}
	for i := range 7 {
		r.observe(fmt.Sprint("new/", i), "")
	}
	_, err := r.Observe(0, []byte("one too many"), nil)
	equal(t, errors.Is(err, tines.ErrFull), true)
	r.observe("pose", "still moves")
	equal(t, r.believes("pose")+r.believes("report"), "still moves2")
	equal(t, r.Len(), 20)
}

func TestTrimmedFactsAreNotInvitedBackEvenAfterARestart(t *testing.T) {
	disk := tines.NewMemStore()
	a, b := newRobot(t, 1, tines.Config{}), newRobot(t, 2, tines.Config{Store: disk})
	for i := range 50 {
		a.observe("pose", fmt.Sprint(i))
	}
	meet(a, b)
	equal(t, must.Get(b.Trim(b.now, tines.TrimPolicy{KeepPerTopic: 1})), 49)
	equal(t, b.Sync(b.now), nil)
	b = newRobot(t, 2, tines.Config{Store: disk, FirstSeq: 1 << 32})
	a.observe("pose", "new")
	meet(a, b)
	equal(t, topics(b), "pose=49 pose=new ")
	b.hear(1, obsFrame(fact(1, 0, 0, "pose", "0")), 0)
	equal(t, b.Len(), 3)
}

func TestSeqsStayAboveThoseStored(t *testing.T) {
	disk := tines.NewMemStore()
	newRobot(t, 1, tines.Config{Store: disk}).observe("door", "open")
	again := newRobot(t, 1, tines.Config{Store: disk})
	again.observe("door", "closed")
	equal(t, again.believes("door"), "closed")

	forgetful, peer := newRobot(t, 1, tines.Config{}), newRobot(t, 2, tines.Config{})
	meet(again, peer)
	meet(forgetful, peer)
	forgetful.observe("door", "ajar")
	equal(t, forgetful.believes("door"), "ajar")
}

func TestObserversWhoseNamesCollideConverge(t *testing.T) {
	seen := map[uint32]tines.NodeID{}
	var twins [2]tines.NodeID
	for i := uint32(0); twins[0] == twins[1]; i++ {
		id := tines.NodeID{9, byte(i), byte(i >> 8), byte(i >> 16)}
		if other, ok := seen[packet.NameOf(&id, 0).Source()]; ok {
			twins = [2]tines.NodeID{id, other}
		}
		seen[packet.NameOf(&id, 0).Source()] = id
	}
	var robots [2]*robot
	var ids []tines.ID
	for i, observer := range twins {
		disk := tines.NewMemStore()
		for seq := range uint64(10 + 5*i) {
			o := fact(0, seq, 0, "t", "p")
			o.Observer = observer
			must.Get(disk.Put(&store.Record{Obs: o}))
			ids = append(ids, o.ID())
		}
		robots[i] = newRobot(t, byte(i+1), tines.Config{Store: disk})
	}
	meet(robots[0], robots[1])
	meet(robots[0], robots[1])
	for _, id := range ids {
		equal(t, robots[0].Has(id) && robots[1].Has(id), true)
	}
	equal(t, robots[0].Len()+robots[1].Len(), 2*len(ids))
}

// byPayload believes whatever is signed with its own payload.
type byPayload struct{}

func (byPayload) Sign(o *tines.Observation, _ bool) {
	o.Signature = tines.Signature{Version: 9, Algo: 9, Bytes: o.Payload}
}
func (byPayload) Verify(o *tines.Observation) bool {
	return string(o.Signature.Bytes) == string(o.Payload)
}
func (p byPayload) VerifyNotice(notice, _ *tines.Observation) bool { return p.Verify(notice) }

func TestAStrippedCopyDoesNotShutOutTheRealOne(t *testing.T) {
	author, relay, strict := newRobot(t, 1, tines.Config{Trust: byPayload{}}), newRobot(t, 2, tines.Config{}), newRobot(t, 3, tines.Config{Trust: byPayload{}})
	id := author.observe("order", "go")
	relay.hear(9, obsFrame(fact(1, 0, 0, "order", "go")), 0)
	relay.event(tines.LinkLost, 9, nil)
	meet(relay, strict)
	equal(t, strict.Has(id), false)
	equal(t, len(relay.events(tines.Delivered)), 0)
	equal(t, strict.events(tines.Dropped)[0].Reason, tines.Untrusted)
	meet(author, strict)
	equal(t, strict.believes("order"), "go")

	signed, _ := author.Get(0, id)
	relay.hear(9, obsFrame(signed.Observation), 0)
	held, _ := relay.Get(relay.now, id)
	equal(t, held.Signature.Present(), true)
}

func TestAForgedCancellationStopsNothing(t *testing.T) {
	base, r := newRobot(t, 1, tines.Config{Trust: byPayload{}}), newRobot(t, 2, tines.Config{Trust: byPayload{}})
	id := must.Get(base.ObserveTo(0, r.ID(), time.Hour, []byte("task"), []byte("go")))
	forged := mail(1, 2, 0, 9_000_000)
	forged.Seq, forged.Topic, forged.Payload = 77, []byte("\x00tc"), id[:]
	r.hear(9, obsFrame(forged), 0)
	r.event(tines.LinkLost, 9, nil)
	meet(base, r)
	equal(t, r.state(id), tines.MailReady)
	equal(t, base.state(id), tines.MailDelivered)
}

func TestMailFollowsNewsAlongAChainOfRelays(t *testing.T) {
	var chain []*robot
	for i := range byte(10) {
		chain = append(chain, newRobot(t, i+1, tines.Config{}))
	}
	chain[9].observe("pose", "deep in the tunnel")
	for i := 9; i > 0; i-- {
		meet(chain[i], chain[i-1])
	}
	id := must.Get(chain[0].ObserveTo(chain[0].now, chain[9].ID(), time.Hour, []byte("task"), []byte("return")))
	for i := range 9 {
		meet(chain[i], chain[i+1])
	}
	equal(t, chain[9].state(id), tines.MailReady)
}

// Each boot is after an unmeasured gap, for more boots than eras are kept apart.
func TestManyGapsInARow(t *testing.T) {
	const gap = 3_600_000
	base, disk := newRobot(t, 1, tines.Config{}), tines.NewMemStore()
	var first tines.ID
	for boot := range uint64(40) {
		r := newRobot(t, 2, tines.Config{Store: disk, FirstSeq: boot << 32, DowntimeUnknown: true})
		id := r.observe("boot", "")
		if boot == 0 {
			first = id
		} else {
			held, _ := r.Get(0, first)
			equal(t, held.Uncertain, true)
		}
		meet(base, r)
		mine, _ := r.Get(r.now, first)
		theirs, _ := base.Get(base.now, first)
		equal(t, mine.Uncertain, false)
		equal(t, mine.AgeMS, theirs.AgeMS)
		base.now += gap
	}
}

func TestASettledNodeAllocatesNothing(t *testing.T) {
	r := newRobot(t, 1, tines.Config{Store: tines.NewFixedStore(64, 4096), MaxFacts: 64})
	topic := []byte("pose")
	equal(t, testing.AllocsPerRun(500, func() {
		must.Get(r.Observe(0, topic, topic))
		must.Get(r.Poll(0))
		r.Belief(0, topic, tines.LatestWins)
	}), 0)
}

// The core must build for a microcontroller, and stay testable without a host.
func TestMaxFrameCapsTheMTU(t *testing.T) {
	for _, classic := range []bool{false, true} {
		a, b := newRobot(t, 1, tines.Config{MaxFrame: 100, Classic: classic}), newRobot(t, 2, tines.Config{})
		id := a.observeNoise("map", tines.MaxPayload)
		a.link.events = []tines.LinkEvent{{Kind: tines.LinkContact, Addr: 2}}
		for now := tines.Tick(0); now < 10_000; now += 10 {
			for _, pair := range [][2]*robot{{a, b}, {b, a}} {
				from, to := pair[0], pair[1]
				must.Get(from.Poll(now))
				for _, e := range from.link.sent {
					equal(t, from == b || len(e.Frame) <= 100, true)
					e.Addr = tines.Addr(from.ID()[0])
					to.link.events = append(to.link.events, e)
				}
				from.link.sent = nil
			}
		}
		equal(t, b.Has(id), true)
	}
}

func TestAFactBeatsMailToItselfFromTheSameMillisecond(t *testing.T) {
	r := newRobot(t, 1, tines.Config{})
	must.Get(r.ObserveTo(0, r.ID(), time.Hour, []byte("door"), []byte("open")))
	r.observe("door", "shut")
	equal(t, r.believes("door"), "shut")
}
