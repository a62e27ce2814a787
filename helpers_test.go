package tines_test

import (
	"bytes"
	"cmp"
	"errors"
	"testing"

	"github.com/tines/tines"
	"github.com/tines/tines/wire"

	"github.com/tines/tines/internal/must"
	"github.com/tines/tines/internal/telemetry"
	"github.com/tines/tines/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Seeded(m) }

// link is a Transport that a test works by hand.
type link struct {
	mtu    int
	events []tines.LinkEvent
	sent   []tines.LinkEvent
	// refuse is what Send returns for an address.
	refuse map[tines.Addr]error
}

func (l *link) MTU(tines.Addr) int { return l.mtu }

func (l *link) Poll() (e tines.LinkEvent, ok bool) {
	if ok = len(l.events) > 0; ok {
		e, l.events = l.events[0], l.events[1:]
	}
	return e, ok
}

func (l *link) Send(to tines.Addr, frame []byte) error {
	if err := l.refuse[to]; err != nil {
		return err
	}
	if len(frame) > l.mtu {
		return tines.ErrTooLarge
	}
	l.sent = append(l.sent, tines.LinkEvent{Kind: tines.LinkFrame, Addr: to, Frame: bytes.Clone(frame)})
	return nil
}

// robot is a node on a link. A peer's address is the first byte of its id.
type robot struct {
	*tines.Node
	t    testing.TB
	link *link
	now  tines.Tick
	// faults is the one error that Poll may return.
	faults error
}

func newRobot(t testing.TB, id byte, cfg tines.Config) *robot {
	r := &robot{t: t, link: &link{mtu: 222, refuse: map[tines.Addr]error{}}}
	cfg.ID, cfg.Transport = (tines.NodeID{id}), r.link
	if cfg.Store == nil {
		cfg.Store = tines.NewMemStore()
	}
	cfg.FirstSeq = cmp.Or(cfg.FirstSeq, wire.FirstSeq(0, 1))
	r.Node = must.Get(tines.NewNode(cfg))
	return r
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func (r *robot) observe(topic, payload string) tines.ID {
	return must.Get(r.Observe(r.now, []byte(topic), []byte(payload)))
}

// noise returns a payload that keeps its size on the air, and is another for each seed.
func noise(size int, seed uint64) []byte { return telemetry.Random(size).Stream(seed, 0)() }

// observeNoise writes a payload that resembles no other.
func (r *robot) observeNoise(topic string, size int) tines.ID {
	return r.observe(topic, string(noise(size, r.NextSeq())))
}

func (r *robot) believes(topic string) string {
	fact, _ := r.BeliefExact(r.now, []byte(topic), tines.LatestWins)
	return string(fact.Payload)
}

func (r *robot) state(id tines.ID) tines.MailState {
	fact, _ := r.Get(r.now, id)
	return fact.Mail
}

func (r *robot) event(kind tines.LinkEventKind, peer byte, frame []byte) {
	r.link.events = append(r.link.events, tines.LinkEvent{Kind: kind, Addr: tines.Addr(peer), Frame: frame})
}

// talk polls until the node has nothing more to do now, and returns what it sent.
func (r *robot) talk() (sent []tines.LinkEvent) {
	for i := 0; i == 0 || r.NextPoll(r.now) <= r.now || len(r.link.events) > 0; i++ {
		before := len(r.link.sent)
		if _, err := r.Poll(r.now); err != nil && !errors.Is(err, r.faults) {
			r.t.Fatal(err)
		}
		if len(r.link.sent) > before+1 || i > 100_000 {
			r.t.Fatalf("poll %d sent %d frames", i, len(r.link.sent)-before)
		}
	}
	sent, r.link.sent = r.link.sent, nil
	return sent
}

// hear gives the node a frame, and returns its answers with the given tag.
func (r *robot) hear(peer byte, f wire.Frame, tag wire.Tag) []wire.Frame {
	f.From = tines.NodeID{peer}
	r.event(tines.LinkFrame, peer, f.Append(nil))
	return r.frames(tag)
}

func (r *robot) frames(tag wire.Tag) (frames []wire.Frame) {
	for _, e := range r.talk() {
		var f wire.Frame
		equal(r.t, f.Parse(e.Frame), nil)
		if f.Tag == tag {
			frames = append(frames, f)
		}
	}
	return frames
}

func (r *robot) events(kind tines.EventKind) (events []tines.Event) {
	for e, ok := r.NextEvent(); ok; e, ok = r.NextEvent() {
		if e.Kind == kind {
			events = append(events, e)
		}
	}
	return events
}

func join(a, b *robot) {
	a.event(tines.LinkContact, b.ID()[0], nil)
	b.event(tines.LinkContact, a.ID()[0], nil)
}

// converse is a perfect link for so many tenths of a second.
func converse(a, b *robot, tenths int) {
	for range tenths {
		for busy := true; busy; {
			busy = relay(a, b)
			busy = relay(b, a) || busy
		}
		a.now, b.now = a.now+100, b.now+100
	}
}

// meet is a contact of one second.
func meet(a, b *robot) {
	join(a, b)
	converse(a, b, 10)
	a.event(tines.LinkLost, b.ID()[0], nil)
	b.event(tines.LinkLost, a.ID()[0], nil)
	a.talk()
	b.talk()
}

func relay(from, to *robot) bool {
	sent := from.talk()
	for _, e := range sent {
		to.event(tines.LinkFrame, from.ID()[0], e.Frame)
	}
	return len(sent) > 0
}

func obsFrame(o tines.Observation) wire.Frame { return wire.Frame{Tag: wire.TagObs, Obs: o} }
func ackFrame(id tines.ID) wire.Frame         { return wire.Frame{Tag: wire.TagAck, Ack: wire.Ack{IDs: id[:]}} }

func summaryFrame(bits byte) wire.Frame {
	return wire.Frame{Tag: wire.TagSummary, Summary: wire.Summary{Bits: []byte{bits}}}
}

func fact(observer byte, seq, age uint64, topic, payload string) tines.Observation {
	return tines.Observation{Observer: tines.NodeID{observer}, Seq: seq, AgeMS: age, Topic: []byte(topic), Payload: []byte(payload)}
}

func mail(from, to byte, age, lifetime uint64) tines.Observation {
	o := fact(from, wire.MailRange, age, "task", "go")
	o.Addressed, o.To, o.LifetimeMS = true, tines.NodeID{to}, lifetime
	return o
}
