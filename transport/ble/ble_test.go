package ble

import (
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tines/tines/transport"
	"github.com/tines/tines/transport/secure"
	"github.com/tines/tines/transport/transporttest"
	"github.com/tines/tines/wire"
)

// room is nodes on fake adapters, with a clock that can be put forward.
type room struct {
	*transporttest.Driver
	ether
	t       *testing.T
	skipped atomic.Uint64
	hosts   []transport.Host
}

func newRoom(t *testing.T) *room { return &room{Driver: transporttest.NewDriver(t), t: t} }

func (r *room) equip(e *transporttest.End, a *adapter, config Config, keys ...secure.Key) *Link {
	host := e.Host
	host.Now = func() wire.Tick { return r.Now() + wire.Tick(r.skipped.Load()) }
	r.hosts = append(r.hosts, host)
	link := open(host, config, a)
	e.Transport = link
	if len(keys) > 0 {
		keyed, err := secure.New(host, link, keys)
		e.Transport = keyed
		if err != nil {
			r.t.Fatal(err)
		}
	}
	return link
}

func (r *room) node(id byte, config Config, keys ...secure.Key) (*transporttest.End, *adapter) {
	e, a := r.Add(wire.NodeID{id}), r.add(wire.NodeID{id})
	r.equip(e, a, config, keys...)
	return e, a
}

// hurry waits with the links' clock running fast.
func (r *room) hurry(what string, done func() bool) {
	r.t.Helper()
	r.Until(what, func() bool {
		r.skipped.Add(100)
		for _, host := range r.hosts {
			host.Wake()
		}
		time.Sleep(2 * time.Millisecond) // for the fake adapters to keep up
		return done()
	})
}

func TestContract(t *testing.T) {
	for name, keys := range map[string][]secure.Key{"open": nil, "keyed": {{1}}} {
		t.Run(name, func(t *testing.T) {
			transporttest.Run(t, func(t *testing.T, rig *transporttest.Rig) {
				r := &room{Driver: rig.Driver, t: t}
				r.warmUp = 2
				a := r.add(rig.A.Host.ID)
				r.equip(rig.A, a, Config{}, keys...)
				r.equip(rig.B, r.add(rig.B.Host.ID), Config{}, keys...)
				rig.Part, rig.Rejoin = func() { a.setAway(true) }, func() { a.setAway(false) }
			})
		})
	}
}

func TestManyPeersAndTheSmallerIDDials(t *testing.T) {
	const nodes = 12
	r := newRoom(t)
	var ends []*transporttest.End
	for id := range byte(nodes) {
		e, _ := r.node(id+1, Config{}, secure.Key{1})
		ends = append(ends, e)
	}
	r.Until("all to meet", func() bool {
		return !slices.ContainsFunc(ends, func(e *transporttest.End) bool { return len(e.Peers()) != nodes-1 })
	})
	hub, frame := ends[5], ends[5].Frame(1, 600)
	for _, peer := range hub.Peers() {
		if err := hub.Transport.Send(peer, frame); err != nil {
			t.Fatal(err)
		}
	}
	r.Until("the frame to reach all", func() bool {
		return !slices.ContainsFunc(ends, func(e *transporttest.End) bool { return e != hub && e.Got(frame) != 1 })
	})
	r.do(func() {
		if slices.ContainsFunc(r.dials, func(ids [2]byte) bool { return ids[0] >= ids[1] }) {
			t.Errorf("dials: %v", r.dials)
		}
	})
}

func TestAllowList(t *testing.T) {
	for _, config := range []Config{{Peer: &wire.NodeID{3}}, {Allow: []wire.NodeID{{9}, {3}}}} {
		r := newRoom(t)
		picky, _ := r.node(2, config)
		for _, id := range []byte{1, 3, 4} {
			r.node(id, Config{})
		}
		r.Until("a contact", func() bool { return len(picky.Peers()) > 0 })
		r.For(200)
		if id, _ := picky.Transport.(*Link).Identify(picky.Peers()[0]); len(picky.Events) != 1 || id != (wire.NodeID{3}) {
			t.Errorf("met %v, with events %v", id, picky.Events)
		}
	}
}

func TestAnOpenChannelIsBoundToTheAdvertisedID(t *testing.T) {
	r := newRoom(t)
	a, _ := r.node(1, Config{})
	b, _ := r.node(2, Config{})
	future := append([]byte{wire.Version + 1}, b.Frame(1, 0)...)
	r.Cross(b, a, future)
	forged := a.Frame(2, 0)
	if err := b.Transport.Send(b.Peers()[0], forged); err != nil {
		t.Fatal(err)
	}
	r.Until("Lost", func() bool { return a.Count(transport.Lost) > 0 })
	if a.Got(forged) > 0 {
		t.Fatal("a frame in another's name got through")
	}
}

func TestACallerWaitsUntilItIsSeen(t *testing.T) {
	r := newRoom(t)
	a, caller := r.node(1, Config{})
	r.do(func() { caller.hidden = true })
	b, _ := r.node(2, Config{})
	r.hurry("the caller to be dropped", func() bool { return a.Count(transport.Lost) > 0 })
	if len(b.Events) > 0 {
		t.Fatalf("events from a device that never advertised: %v", b.Events)
	}
	r.do(func() { caller.hidden = false })
	r.Cross(a, b, a.Frame(1, 0))
}

func TestAStrangerKeepsNoChannelAndDisplacesNobody(t *testing.T) {
	r := newRoom(t)
	a, _ := r.node(1, Config{}, secure.Key{1})
	b := r.Add(wire.NodeID{2})
	link := r.equip(b, r.add(b.Host.ID), Config{}, secure.Key{1})
	r.Cross(a, b, a.Frame(1, 0))
	stranger, _ := r.node(1, Config{}) // under A's id, and silent
	r.Until("its channel", func() bool { return len(link.channels) == 2 && len(stranger.Peers()) == 1 })
	r.hurry("its channel to close", func() bool { return stranger.Count(transport.Lost) > 0 })
	r.Cross(a, b, a.Frame(2, 0))
	if b.Count(transport.Contact) != 1 || b.Count(transport.Lost) > 0 || stranger.Count(transport.Frame) > 0 {
		t.Fatalf("B saw %v, and the stranger %v", b.Events, stranger.Events)
	}
	if !slices.Equal(a.Problems(), []string{"own_id"}) {
		t.Errorf("A's problems: %v", a.Problems())
	}
}

func TestHealthNamesAPeerThatCannotBeDialled(t *testing.T) {
	r := newRoom(t)
	b, callee := r.node(2, Config{})
	r.do(func() { callee.refuses = true })
	a, _ := r.node(1, Config{})
	r.hurry("the problem", func() bool { return slices.Equal(a.Problems(), []string{"connect_failed"}) })
	r.do(func() { callee.refuses = false })
	r.Cross(a, b, a.Frame(1, 0))
	if a.Problems() != nil {
		t.Fatalf("still %v", a.Problems())
	}
}
