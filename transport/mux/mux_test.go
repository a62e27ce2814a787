package mux

import (
	"slices"
	"testing"

	"github.com/tines/tines/internal/memnet"
	"github.com/tines/tines/transport"
	"github.com/tines/tines/transport/transporttest"
	"github.com/tines/tines/wire"
)

// nets is a slow network and a fast one.
type nets struct{ slow, fast *memnet.Net }

func newNets(d *transporttest.Driver) nets {
	n := nets{&memnet.Net{Now: d.Now, MTU: 200, Rate: 100, Delay: 5}, &memnet.Net{Now: d.Now, MTU: 1400, Rate: 1e6, Delay: 1}}
	d.Medium = n
	return n
}

func (n nets) Deliver()        { n.slow.Deliver(); n.fast.Deliver() }
func (n nets) Next() wire.Tick { return min(n.slow.Next(), n.fast.Next()) }

func (n nets) attach(e *transporttest.End, addr transport.Addr) *Mux {
	slow, fast := n.slow.Attach(e.Host, addr), n.fast.Attach(e.Host, addr)
	slow.Named, fast.Named = true, true
	m := New(e.Host, Member{Link: slow, Name: "slow", Filter: transport.Filter{LatestOnly: true}}, Member{Link: fast, Name: "fast"})
	e.Transport = m
	return m
}

func TestContract(t *testing.T) {
	transporttest.Run(t, func(_ *testing.T, r *transporttest.Rig) {
		n := newNets(r.Driver)
		n.attach(r.A, 1)
		n.attach(r.B, 2)
		tell := func(kind transport.EventKind) { n.slow.TellBoth(kind, 1, 2); n.fast.TellBoth(kind, 1, 2) }
		r.Part, r.Rejoin = func() { tell(transport.Lost) }, func() { tell(transport.Contact) }
		r.Rejoin()
	})
}

func TestOnePeerOnItsBestPath(t *testing.T) {
	d := transporttest.NewDriver(t)
	n, a, b := newNets(d), d.Add(wire.NodeID{1}), d.Add(wire.NodeID{2})
	m := n.attach(a, 1)
	n.attach(b, 2)
	for i, step := range []struct {
		on       *memnet.Net
		kind     transport.EventKind
		contacts int
		carrier  *memnet.Net
	}{
		{n.slow, transport.Contact, 1, n.slow},
		{n.fast, transport.Contact, 2, n.fast},
		{n.slow, transport.Contact, 2, n.fast}, // news of a path that is not in use
		{n.slow, transport.Lost, 2, n.fast},
		{n.slow, transport.Contact, 2, n.fast},
		{n.fast, transport.Contact, 3, n.fast}, // the peer restarted
		{n.fast, transport.Lost, 4, n.slow},
	} {
		step.on.TellBoth(step.kind, 1, 2)
		d.For(10)
		sent := len(step.carrier.Sent)
		d.Cross(a, b, a.Frame(uint32(i), 0))
		if len(a.Peers()) != 1 || a.Count(transport.Contact) != step.contacts || a.Count(transport.Lost) > 0 {
			t.Fatalf("step %d: events %v", i, a.Events)
		}
		peer, slow := a.Peers()[0], step.carrier == n.slow
		if len(step.carrier.Sent) == sent || m.MTU(peer) != step.carrier.MTU ||
			m.Profile(peer).Filter.LatestOnly != slow || (m.Via(peer) == "slow") != slow {
			t.Fatalf("step %d: via %s, with MTU %d and %+v", i, m.Via(peer), m.MTU(peer), m.Profile(peer))
		}
	}
	if status := m.Status(); status[0].Peers != 1 || status[1].Peers != 0 {
		t.Errorf("status: %+v", status)
	}
}

func TestWhoAFrameIsFrom(t *testing.T) {
	d := transporttest.NewDriver(t)
	n, a, twin, b := newNets(d), d.Add(wire.NodeID{1}), d.Add(wire.NodeID{1}), d.Add(wire.NodeID{2})
	m := n.attach(a, 1)
	n.attach(twin, 2)
	n.fast.TellBoth(transport.Contact, 1, 2)
	n.fast.Inject(memnet.Packet{From: 2, To: 1, Data: twin.Frame(1, 0)})
	n.fast.Inject(memnet.Packet{From: 8, To: 1, Data: []byte("\x04 garbage that is longer than a header")})
	d.For(10)
	if !slices.Equal(a.Peers(), []transport.Addr{Nobody}) || len(a.Events) != 2 || !slices.Equal(a.Problems(), []string{"own_id"}) {
		t.Fatalf("events %v, problems %v", a.Events, a.Problems())
	}
	n.fast.Inject(memnet.Packet{From: 9, To: 1, Data: b.Frame(1, 0)})
	d.For(10)
	if id, _ := m.Identify(a.Peers()[1]); id != b.Host.ID {
		t.Fatalf("a frame from a new address made %v a peer", id)
	}
}

func TestCovers(t *testing.T) {
	topics := func(prefixes ...string) (f transport.Filter) {
		for _, prefix := range prefixes {
			f.Prefixes = append(f.Prefixes, []byte(prefix))
		}
		return f
	}
	for _, pair := range [][2]transport.Filter{
		{{}, topics("a/")},
		{topics("a/"), topics("a/b")},
		{topics("a/", "b/"), topics("b/")},
		{{MaxPayload: 200}, {MaxPayload: 100}},
		{{}, {MaxPayload: 100}},
		{topics(""), {LatestOnly: true}},
	} {
		if wide, narrow := pair[0], pair[1]; !covers(wide, narrow) || covers(narrow, wide) || !covers(narrow, narrow) {
			t.Errorf("%+v should be wider than %+v", wide, narrow)
		}
	}
}

func TestASideLaneLastsWhileItsOwnerNeedsIt(t *testing.T) {
	d := transporttest.NewDriver(t)
	n, a, b := newNets(d), d.Add(wire.NodeID{1}), d.Add(wire.NodeID{2})
	owner, other := n.attach(a, 1), n.attach(b, 2)
	owner.members[1].Filter = transport.Filter{MaxPayload: 100} // the slow link passes larger ones
	n.fast.TellBoth(transport.Contact, 1, 2)
	d.For(10)
	n.slow.TellBoth(transport.Contact, 1, 2)
	d.For(10)
	if len(a.Peers()) != 2 || len(b.Peers()) != 1 {
		t.Fatalf("contacts %v and %v", a.Peers(), b.Peers())
	}
	d.Cross(a, b, a.Frame(1, owner.MTU(a.Peers()[1])))
	d.Cross(b, a, b.Frame(2, 0))
	answering := b.Peers()[1]
	if len(n.fast.Sent) > 0 || a.Events[len(a.Events)-1].Addr != a.Peers()[1] || !covers(passNothing, other.Profile(answering).Filter) {
		t.Fatalf("the side lane is not apart from the main one: %v", a.Events)
	}

	// The slow link becomes the owner's main one. Its first word of that is lost.
	n.slow.Tamper = func(memnet.Packet) []memnet.Packet { return nil }
	n.fast.Tell(1, transport.Lost, 2)
	d.For(10)
	n.slow.Tamper = nil
	if err := other.Send(answering, b.Frame(3, 0)); err != nil {
		t.Fatal(err)
	}
	d.For(20)
	if len(a.Peers()) != 1 || len(b.Peers()) != 1 || a.Got(b.Frame(3, 0)) > 0 {
		t.Fatalf("contacts %v and %v", a.Peers(), b.Peers())
	}
}
