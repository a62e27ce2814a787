package ble

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tines/tines/transport"
	"github.com/tines/tines/transport/secure"
	"github.com/tines/tines/transport/transporttest"
	"github.com/tines/tines/wire"
)

// room is nodes on fake adapters.
type room struct {
	*transporttest.Driver
	ether
	t *testing.T
}

// inRoom runs a test on a virtual clock, with BlueZ's delays.
func inRoom(t *testing.T, test func(*testing.T, *room)) {
	synctest.Test(t, func(t *testing.T) {
		r := &room{Driver: transporttest.NewDriver(t), t: t}
		r.advertEvery, r.hangUpTakes = 1280*time.Millisecond, 2*time.Second
		test(t, r)
	})
}

func (r *room) equip(e *transporttest.End, a *adapter, config Config, keys ...secure.Key) *Link {
	host := e.Host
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

// await is Until, with the patience that turns take.
func (r *room) await(what string, done func() bool) {
	r.t.Helper()
	if !r.Within(1_800_000, done) {
		r.t.Fatalf("waited half an hour for %s", what)
	}
}

func TestContract(t *testing.T) {
	for name, keys := range map[string][]secure.Key{"open": nil, "keyed": {{1}}} {
		t.Run(name, func(t *testing.T) {
			transporttest.Run(t, func(t *testing.T, rig *transporttest.Rig) {
				r := &room{Driver: rig.Driver, t: t}
				r.warmUp, r.advertEvery = 2, 10*time.Millisecond
				a := r.add(rig.A.Host.ID)
				b := r.add(rig.B.Host.ID)
				caller := r.equip(rig.A, a, Config{}, keys...)
				called := r.equip(rig.B, b, Config{}, keys...)
				// They have seen each other before, which spares each check a wait.
				caller.devices[b.at] = &device{at: b.at, id: b.id, seesUsAt: 1}
				called.devices[a.at] = &device{at: a.at, id: a.id}
				rig.Part, rig.Rejoin = func() { a.setAway(true) }, func() { a.setAway(false) }
			})
		})
	}
}

func TestAllowList(t *testing.T) {
	for _, config := range []Config{{Peer: &wire.NodeID{3}}, {Allow: []wire.NodeID{{9}, {3}}}} {
		inRoom(t, func(t *testing.T, r *room) {
			picky, _ := r.node(2, config)
			for _, id := range []byte{1, 3, 4} {
				r.node(id, Config{})
			}
			r.Within(120_000, func() bool {
				for _, peer := range picky.Peers() {
					if id, _ := picky.Transport.(*Link).Identify(peer); id != (wire.NodeID{3}) {
						t.Fatalf("met %v", id)
					}
				}
				return false
			})
			if picky.Count(transport.Contact) == 0 {
				t.Error("met nobody")
			}
		})
	}
}

func TestAnOpenChannelIsBoundToTheAdvertisedID(t *testing.T) {
	inRoom(t, func(t *testing.T, r *room) {
		a, _ := r.node(1, Config{})
		b, _ := r.node(2, Config{})
		future := append([]byte{wire.Version + 1}, b.Frame(1, 0)...)
		r.Cross(b, a, future)
		forged := a.Frame(2, 0)
		if err := b.Transport.Send(b.Peers()[0], forged); err != nil {
			t.Fatal(err)
		}
		r.await("Lost", func() bool { return a.Count(transport.Lost) > 0 })
		if a.Got(forged) > 0 {
			t.Fatal("a frame in another's name got through")
		}
	})
}

func TestACallerWaitsUntilItIsSeen(t *testing.T) {
	inRoom(t, func(t *testing.T, r *room) {
		a, caller := r.node(1, Config{})
		r.do(func() { caller.hidden = true })
		b, _ := r.node(2, Config{})
		r.await("the caller to be dropped", func() bool { return a.Count(transport.Lost) > 0 })
		if len(b.Events) > 0 {
			t.Fatalf("events from a device that never advertised: %v", b.Events)
		}
		r.do(func() { caller.hidden = false })
		r.await("a contact", func() bool { return len(b.Peers()) == 1 })
		r.Cross(a, b, a.Frame(1, 0))
	})
}

func TestAStrangerKeepsNoChannelAndDisplacesNobody(t *testing.T) {
	inRoom(t, func(t *testing.T, r *room) {
		a, _ := r.node(1, Config{}, secure.Key{1})
		b := r.Add(wire.NodeID{2})
		called := r.add(b.Host.ID)
		link := r.equip(b, called, Config{}, secure.Key{1})
		r.Cross(a, b, a.Frame(1, 0))
		r.do(func() { called.withdrawn = false }) // as if the two had dialled together
		stranger, _ := r.node(1, Config{})        // under A's id, and silent
		r.await("its channel", func() bool { return len(link.channels) == 2 && len(stranger.Peers()) == 1 })
		r.await("its channel to close", func() bool { return stranger.Count(transport.Lost) > 0 })
		r.Cross(a, b, a.Frame(2, 0))
		if b.Count(transport.Contact) != 1 || b.Count(transport.Lost) > 0 || stranger.Count(transport.Frame) > 0 {
			t.Fatalf("B saw %v, and the stranger %v", b.Events, stranger.Events)
		}
		if !slices.Equal(a.Problems(), []string{"own_id"}) {
			t.Errorf("A's problems: %v", a.Problems())
		}
	})
}

func TestHealthNamesAPeerThatCannotBeDialled(t *testing.T) {
	inRoom(t, func(t *testing.T, r *room) {
		b, callee := r.node(2, Config{})
		r.do(func() { callee.refuses = true })
		a, _ := r.node(1, Config{})
		r.await("the problem", func() bool { return slices.Equal(a.Problems(), []string{"connect_failed"}) })
		r.do(func() { callee.refuses = false })
		r.await("a contact", func() bool { return len(b.Peers()) == 1 })
		r.Cross(a, b, a.Frame(1, 0))
		if a.Problems() != nil {
			t.Fatalf("still %v", a.Problems())
		}
	})
}
