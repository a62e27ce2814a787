package tines_test

import (
	"errors"
	"testing"
	"time"

	"github.com/tines/tines"
	"github.com/tines/tines/internal/must"
	"github.com/tines/tines/sim"
	"github.com/tines/tines/store"
)

// flaky is a store that counts its syncs, and fails them on demand.
type flaky struct {
	*store.Memory
	syncs int
	fault error
}

func (f *flaky) Sync(tines.Tick) error {
	f.syncs++
	return f.fault
}

func TestMailSharesSyncs(t *testing.T) {
	disk := &flaky{Memory: tines.NewMemStore()}
	a, b := newRobot(t, 1, tines.Config{Store: disk}), newRobot(t, 2, tines.Config{})
	a.link.mtu, b.link.mtu = 1400, 1400
	var last tines.ID
	for range 320 {
		last = must.Get(a.ObserveTo(0, b.ID(), time.Hour, []byte("task"), nil))
	}
	meet(a, b)
	equal(t, a.state(last), tines.MailDelivered)
	equal(t, disk.syncs < 80, true)
}

func TestMailWaitsOutAFailingDiskWhileFactsGoOn(t *testing.T) {
	for _, size := range []int{0, 1024} {
		for failing := range 2 {
			disks := [...]*flaky{{Memory: tines.NewMemStore()}, {Memory: tines.NewMemStore()}}
			disks[failing].fault = errors.New("no sync")
			a, b := newRobot(t, 1, tines.Config{Store: disks[0]}), newRobot(t, 2, tines.Config{Store: disks[1]})
			a.faults, b.faults = disks[0].fault, disks[1].fault
			order, news := must.Get(a.ObserveTo(0, b.ID(), time.Hour, []byte("task"), make([]byte, size))), a.observe("door", "open")
			join(a, b)
			converse(a, b, 30)
			equal(t, b.Has(news), true)
			equal(t, a.state(order), tines.MailWaiting)
			disks[failing].fault = nil
			converse(a, b, 700)
			equal(t, a.state(order), tines.MailDelivered)
		}
	}
}

func TestSpentMailMakesWayInASmallTable(t *testing.T) {
	r := newRobot(t, 1, tines.Config{Store: tines.NewFixedStore(8, 1000), MaxMail: 1})
	must.Get(r.ObserveTo(0, tines.NodeID{2}, time.Second, nil, nil))
	_, err := r.ObserveTo(5000, tines.NodeID{2}, time.Second, nil, nil)
	equal(t, errors.Is(err, tines.ErrFull), true)
	must.Get(r.ObserveTo(25*3_600_000, tines.NodeID{2}, time.Second, nil, nil))
}

func TestTheRecipientInRangeGetsItsMailFirst(t *testing.T) {
	base, carrier, rover := newRobot(t, 1, tines.Config{}), newRobot(t, 2, tines.Config{}), newRobot(t, 3, tines.Config{})
	id := must.Get(base.ObserveTo(0, rover.ID(), time.Hour, []byte("task"), nil))
	join(base, carrier)
	join(base, rover)
	for range 20 {
		for _, e := range base.talk() {
			map[tines.Addr]*robot{2: carrier, 3: rover}[e.Addr].event(tines.LinkFrame, 1, e.Frame)
		}
		relay(carrier, base)
		equal(t, carrier.Has(id), false)
		relay(rover, base)
	}
	equal(t, base.state(id), tines.MailDelivered)
}

func TestAnMTUThatShrinksUnannounced(t *testing.T) {
	a, b := newRobot(t, 1, tines.Config{}), newRobot(t, 2, tines.Config{})
	a.link.mtu = 1400
	join(a, b)
	converse(a, b, 5)
	a.link.mtu = 100
	id := a.observeNoise("map", 1000)
	converse(a, b, 5)
	equal(t, b.Has(id), true)
}

func TestACarrierInRangeOfTheSenderHearsOfTheReceipt(t *testing.T) {
	w := must.Get(sim.NewWorld(sim.Config{Robots: 3, Radio: sim.BLE}))
	id := must.Get(w.Send(0, 2, time.Hour, []byte("task"), nil))
	w.Connect(0, 1)
	equal(t, w.RunUntil(5*time.Second), nil)
	equal(t, w.Node(1).Has(id), true)
	w.Connect(0, 2)
	equal(t, w.RunUntil(10*time.Second), nil)
	equal(t, w.Node(1).Has(id), false)
}
