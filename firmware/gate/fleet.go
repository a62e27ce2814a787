package main

import (
	"errors"
	"math/rand/v2"
	"time"

	"github.com/tines/tines"
	"github.com/tines/tines/store"
	"github.com/tines/tines/transport"
	"github.com/tines/tines/wire"
)

const (
	robots   = 5 // so that each can have four peers
	capacity = 48
	mtu      = 213
	stepMS   = 10

	storeBytes = 12_000
	// hosted is the robot that syncs its store itself, and bounds its bytes.
	hosted = 2
)

// fleet is robots on a lossy medium, under a virtual clock. The last is classic.
type fleet struct {
	robots  [robots]robot
	inRange [robots][robots]bool
	rng     rand.PCG
	// Of every 100 frames, so many are lost and so many damaged.
	loss, damage int
	payload      [tines.MaxPayload]byte
}

type robot struct {
	*tines.Node
	now   tines.Tick
	boots uint32
	store flash
	radio radio
	hooks hooks
	// drawsLane leaves FirstSeq to the node, and stalled keeps the host from syncing.
	drawsLane, stalled bool
}

// flash is a Store in which a record can rot, and a read can fail.
type flash struct {
	tines.Store
	rotten, unreadable store.Key
}

func (s *flash) Get(key store.Key, r *store.Record) error {
	switch key {
	case s.rotten:
		return store.ErrDamaged
	case s.unreadable:
		return errRead
	}
	return s.Store.Get(key, r)
}

var errRead = errors.New("the read failed")

func newFleet() *fleet {
	f := &fleet{}
	f.scramble()
	f.renew()
	return f
}

// scramble makes the next payloads unlike the last, which they would else be coded against.
func (f *fleet) scramble() {
	for i := range f.payload {
		f.payload[i] = byte(f.random(256))
	}
}

// renew replaces every robot with a new one, out of range of the others.
func (f *fleet) renew() {
	f.inRange = [robots][robots]bool{}
	f.loss, f.damage = 5, 0
	for i := range f.robots {
		r := &f.robots[i]
		r.radio.fleet, r.radio.self, r.radio.count = f, i, 0
		r.boots, r.drawsLane, r.hooks = 0, false, hooks{}
		f.wipe(i)
	}
}

// wipe boots a robot on an empty store.
func (f *fleet) wipe(i int) {
	before := allocations()
	f.robots[i].store = flash{Store: tines.NewFixedStore(capacity, storeBytes)}
	atStartUp += allocations() - before
	f.boot(i)
}

func (f *fleet) random(below int) int { return int(f.rng.Uint64() % uint64(below)) }

// boot starts a robot on what its store holds, after a downtime of unknown length.
func (f *fleet) boot(i int) {
	before, r := allocations(), &f.robots[i]
	config := tines.Config{
		ID: tines.NodeID{byte(i + 1)}, FirstSeq: wire.FirstSeq(1, r.boots), Store: &r.store, Transport: &r.radio,
		Classic: i == robots-1, DowntimeUnknown: true, Trust: &r.hooks, Auditor: &r.hooks, MaxFacts: capacity,
		Priorities: []tines.Priority{{Prefix: alarm, Level: 1}},
		Retention:  []tines.Retention{{Prefix: pose, Keep: 6, KeepPerObserver: 4, MaxAge: time.Hour}},
		MaxPeers:   robots - 1, QueueLen: 8, EventQueue: 4, MaxFrame: mtu,
	}
	if r.drawsLane {
		config.FirstSeq = 0
	}
	if i == hosted {
		config.HostSyncs, config.OpenAtOnce, config.MaxBytes = true, true, storeBytes*3/4
	}
	if i == 3 {
		config.Transport = narrowRadio{&r.radio}
	}
	var err error
	r.Node, err = tines.NewNode(config)
	check(err)
	r.boots++
	atStartUp += allocations() - before
}

// reboot cuts a robot's power for a minute.
func (f *fleet) reboot(i int) {
	r := &f.robots[i]
	for j := range robots {
		f.link(i, j, false)
	}
	check(r.Sync(r.now))
	// A store in RAM keeps no clock, so the robot's must go on from where it stopped.
	stopped := r.now
	f.run(time.Minute)
	r.now = stopped
	f.boot(i)
}

func (f *fleet) link(i, j int, up bool) {
	if i == j || f.inRange[i][j] == up {
		return
	}
	f.inRange[i][j], f.inRange[j][i] = up, up
	kind := tines.LinkLost
	if up {
		kind = tines.LinkContact
	}
	f.robots[i].radio.hear(kind, j, nil)
	f.robots[j].radio.hear(kind, i, nil)
	f.step()
}

// meet is a contact long enough to settle.
func (f *fleet) meet(i, j int) {
	f.link(i, j, true)
	f.run(30 * time.Second)
	f.link(i, j, false)
}

func (f *fleet) run(d time.Duration) {
	for range d.Milliseconds() / stepMS {
		f.step()
	}
}

func (f *fleet) step() {
	for i := range f.robots {
		r := &f.robots[i]
		r.now += stepMS
		if r.radio.count > 0 || r.NextPoll(r.now) <= r.now {
			_, err := r.Poll(r.now)
			check(err)
		}
		if r.SyncWanted() && !r.stalled {
			mark := r.BeginSync(r.now)
			check(r.store.Sync(r.now))
			r.EndSync(mark)
		}
	}
}

// radio is a Transport whose inbox holds a few events.
type radio struct {
	fleet        *fleet
	self         int
	first, count int
	events       [8]tines.LinkEvent
	frames       [8][mtu]byte
}

func (r *radio) hear(kind tines.LinkEventKind, from int, frame []byte) []byte {
	at := (r.first + r.count) % len(r.events)
	frame = r.frames[at][:copy(r.frames[at][:], frame)]
	r.events[at] = tines.LinkEvent{Kind: kind, Addr: tines.Addr(from), Frame: frame}
	r.count++
	return frame
}

func (r *radio) Poll() (tines.LinkEvent, bool) {
	if r.count == 0 {
		return tines.LinkEvent{}, false
	}
	event := r.events[r.first]
	r.first, r.count = (r.first+1)%len(r.events), r.count-1
	return event, true
}

func (r *radio) Send(to tines.Addr, frame []byte) error {
	f := r.fleet
	switch far := &f.robots[to].radio; {
	case !f.inRange[r.self][to]:
		return tines.ErrUnreachable
	case far.count >= 2:
		return tines.ErrBusy
	case f.random(100) >= f.loss:
		heard := far.hear(tines.LinkFrame, r.self, frame)
		if f.random(100) < f.damage {
			heard[f.random(len(heard))] = byte(f.random(256))
		}
	}
	return nil
}

func (r *radio) MTU(tines.Addr) int { return mtu }

// narrowRadio is a second Transport. Given just one implementation of an interface,
// TinyGo can remove allocations that a larger program would make.
type narrowRadio struct{ *radio }

func (r narrowRadio) Ready(to tines.Addr) bool { return r.fleet.robots[to].radio.count < 2 }

func (narrowRadio) Profile(tines.Addr) transport.Profile {
	return transport.Profile{Rate: 2000, Quiet: true, Filter: transport.Filter{Prefixes: narrowTopics, MaxPayload: 512, LatestOnly: true}}
}

var narrowTopics = [][]byte{alarm, pose, order}
