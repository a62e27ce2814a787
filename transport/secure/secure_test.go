package secure

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tines/tines/internal/memnet"
	"github.com/tines/tines/internal/must"
	"github.com/tines/tines/transport"
	"github.com/tines/tines/transport/transporttest"
	"github.com/tines/tines/wire"
)

var oldKey, newKey, otherKey = Key{1}, Key{2}, Key{3}

const delay = 10

type world struct {
	*transporttest.Driver
	*memnet.Net
	t testing.TB
}

func newWorld(t testing.TB) world { return worldOn(t, transporttest.NewDriver(t)) }

func worldOn(t testing.TB, d *transporttest.Driver) world {
	w := world{d, &memnet.Net{Now: d.Now, MTU: 1400, Rate: 1 << 20, Delay: delay}, t}
	d.Medium = w.Net
	return w
}

func (w world) attach(e *transporttest.End, addr transport.Addr, keys ...Key) *memnet.Port {
	port := w.Attach(e.Host, addr)
	link, err := New(e.Host, port, keys)
	if err != nil {
		w.t.Fatal(err)
	}
	e.Transport = link
	return port
}

func (w world) node(id byte, addr transport.Addr, keys ...Key) *transporttest.End {
	e := w.Add(wire.NodeID{id, 'n', 'o', 'd', 'e'})
	w.attach(e, addr, keys...)
	return e
}

// pair returns two nodes in session, at addresses 1 and 2.
func (w world) pair() (a, b *transporttest.End) {
	a, b = w.node(1, 1, oldKey), w.node(2, 2, oldKey)
	w.TellBoth(transport.Contact, 1, 2)
	w.talk(a, b)
	return a, b
}

func (w world) talk(a, b *transporttest.End) {
	w.t.Helper()
	w.Cross(a, b, a.Frame(rand.Uint32(), 100))
	w.Cross(b, a, b.Frame(rand.Uint32(), 100))
}

func (w world) bytesTo(addr transport.Addr) (n int) {
	for _, p := range w.Sent {
		if p.To == addr {
			n += len(p.Data)
		}
	}
	return n
}

func TestContract(t *testing.T) {
	transporttest.Run(t, func(t *testing.T, r *transporttest.Rig) {
		w := worldOn(t, r.Driver)
		w.attach(r.A, 1, oldKey)
		w.attach(r.B, 2, oldKey)
		r.Part = func() { w.TellBoth(transport.Lost, 1, 2) }
		r.Rejoin = func() { w.TellBoth(transport.Contact, 1, 2) }
		r.Rejoin()
	})
}

func TestCostIsOneRoundTripAndFourBytes(t *testing.T) {
	for _, both := range []bool{false, true} {
		w := newWorld(t)
		a, b := w.node(1, 1, oldKey), w.node(2, 2, oldKey)
		w.Tell(1, transport.Contact, 2)
		if both {
			w.Tell(2, transport.Contact, 1)
		}
		w.Until("a contact", func() bool { return len(a.Peers())+len(b.Peers()) > 0 })
		if len(a.Peers()) == 0 {
			a, b = b, a
		}
		frame := a.Frame(1, 200)
		w.Cross(a, b, frame)
		if now := w.Driver.Now(); now != 3*delay {
			t.Errorf("the first frame arrived after %d trips, want 3", now/delay)
		}
		sealed := w.Sent[len(w.Sent)-1].Data
		if len(sealed) != len(frame)+4 {
			t.Errorf("%d bytes became %d", len(frame), len(sealed))
		}
		w.talk(a, b)
		w.For(60_000)
		if a.Count(transport.Contact) != 1 || b.Count(transport.Contact) != 1 {
			t.Errorf("opening from both ends (%t) made more than one session", both)
		}
		for _, p := range w.Sent {
			if bytes.Contains(p.Data, []byte("node")) || bytes.Contains(p.Data, frame[30:40]) {
				t.Fatalf("readable on the wire: % x", p.Data)
			}
		}
	}
}

func TestSurvivesLossReorderingAndRepeats(t *testing.T) {
	for seed := range uint64(50) {
		w, rng := newWorld(t), rand.New(rand.NewPCG(seed, 0))
		w.Tamper = func(p memnet.Packet) (copies []memnet.Packet) {
			for range []int{0, 0, 0, 1, 1, 1, 1, 1, 2, 3}[rng.IntN(10)] {
				p.At = w.Driver.Now() + wire.Tick(rng.IntN(300))
				copies = append(copies, p)
			}
			return copies
		}
		a, b := w.pair()
		for i := range uint32(200) {
			_ = a.Transport.Send(a.Peers()[0], a.Frame(i, 50))
			w.For(5)
		}
		w.talk(a, b)
		for i := range uint32(200) {
			if n := b.Got(a.Frame(i, 50)); n > 1 {
				t.Fatalf("seed %d: frame %d came %d times", seed, i, n)
			}
		}
	}
}

func TestCounterOutgrowsItsSixteenBits(t *testing.T) {
	w := newWorld(t)
	a := w.Add(wire.NodeID{1})
	port := w.attach(a, 1, oldKey)
	b := w.node(2, 2, oldKey)
	w.TellBoth(transport.Contact, 1, 2)
	w.talk(a, b)
	peer, frame := a.Peers()[0], a.Frame(0, 0)
	port.Busy = true
	for range 40_000 {
		_ = a.Transport.Send(peer, frame)
	}
	port.Busy = false
	for range 70_000 {
		_ = a.Transport.Send(peer, frame)
		w.For(delay)
	}
	if got := b.Got(frame); got != 70_000 || b.Count(transport.Contact) != 1 {
		t.Fatalf("%d frames came, in %d sessions", got, b.Count(transport.Contact))
	}
}

func TestFollowsAChangeOfAddress(t *testing.T) {
	w := newWorld(t)
	a, b := w.pair()
	w.Move(1, 11)
	w.talk(a, b)
	w.Tell(2, transport.Lost, 1)
	w.talk(a, b)
	if len(b.Events) != b.Count(transport.Frame)+1 {
		t.Fatalf("the node noticed: %v", b.Events)
	}
}

func TestEitherSideRestarts(t *testing.T) {
	for _, seesPeer := range []bool{true, false} {
		w := newWorld(t)
		a, b := w.pair()
		a.Stop()
		a = w.node(1, 1, oldKey)
		if seesPeer {
			w.Tell(1, transport.Contact, 2)
		}
		w.talk(b, a)
		if b.Count(transport.Contact) != 2 || len(b.Peers()) != 1 {
			t.Errorf("got %d Contacts and peers %v, want a second Contact with one peer", b.Count(transport.Contact), b.Peers())
		}
	}
}

func TestReplaysDisturbNothingAndAmplifyNothing(t *testing.T) {
	w := newWorld(t)
	w.pair()
	w.TellBoth(transport.Lost, 1, 2)
	a, b := w.pair() // so that some of the recording is from a session that is over
	before, recorded, sent := len(a.Events)+len(b.Events), slices.Clone(w.Sent), 0
	for _, p := range recorded {
		for _, to := range []transport.Addr{1, 2} {
			w.Inject(memnet.Packet{From: 3 - to, To: to, Data: p.Data})
			w.Inject(memnet.Packet{From: 9, To: to, Data: p.Data})
			sent += len(p.Data)
			w.For(1000)
		}
	}
	w.TellBoth(transport.Contact, 1, 2) // a feigned restart
	w.For(600_000)
	if after := len(a.Events) + len(b.Events); after != before {
		t.Errorf("replays caused %d events", after-before)
	}
	if back := w.bytesTo(9); back > sent {
		t.Errorf("the stranger sent %d bytes and got %d", sent, back)
	}
	w.talk(a, b)
	if len(a.Problems())+len(b.Problems()) > 0 {
		t.Errorf("false alarms: %v %v", a.Problems(), b.Problems())
	}
}

func TestReplayedInitiationsAreBounded(t *testing.T) {
	w := newWorld(t)
	a, b := w.pair()
	link := a.Transport.(*Link)
	for i := range maxOffers + 50 {
		_, message := b.Transport.(*Link).initiation(&dial{keypair: link.newKeypair()}, oldKey)
		w.Inject(memnet.Packet{From: transport.Addr(100 + i), To: 1, Data: message})
	}
	w.talk(a, b)
	if len(link.sessions) != maxOffers+1 || len(a.Peers()) != 1 {
		t.Fatalf("%d sessions and %d peers", len(link.sessions), len(a.Peers()))
	}
}

func TestAFleetChangesKey(t *testing.T) {
	rings := [][]Key{{oldKey}, {oldKey, newKey}, {newKey, oldKey}, {otherKey, newKey}, {newKey}}
	for _, ours := range rings {
		for _, theirs := range rings {
			w := newWorld(t)
			a, b := w.node(1, 1, ours...), w.node(2, 2, theirs...)
			w.TellBoth(transport.Contact, 1, 2)
			w.For(2000)
			var want []string
			if slices.ContainsFunc(ours, func(k Key) bool { return slices.Contains(theirs, k) }) {
				w.talk(a, b)
			} else {
				want = []string{"wrong_key"}
				if len(a.Events)+len(b.Events) > 0 {
					t.Fatal("met without a key in common")
				}
			}
			if !slices.Equal(a.Problems(), want) || !slices.Equal(b.Problems(), want) {
				t.Errorf("%x and %x: problems %v and %v, want %v", ours[0][0], theirs[0][0], a.Problems(), b.Problems(), want)
			}
		}
	}
}

func TestHealthNamesAClassicNodeAndForgets(t *testing.T) {
	w := newWorld(t)
	a := w.node(1, 1, oldKey)
	w.Inject(memnet.Packet{From: 2, To: 1, Data: append(wire.AppendHeader(nil, wire.TagAck, &wire.NodeID{2}), 0)})
	w.For(100)
	if !slices.Equal(a.Problems(), []string{"open_peer"}) || len(a.Events)+len(w.Sent) > 0 {
		t.Fatalf("problems %v, events %v, sent %v", a.Problems(), a.Events, w.Sent)
	}
	w.For(troubleMemory)
	if a.Problems() != nil {
		t.Fatalf("still %v", a.Problems())
	}
}

func TestANeighbourThatNeverAnswersIsANote(t *testing.T) {
	w := newWorld(t)
	a := w.node(1, 1, oldKey)
	link := a.Transport.(*Link)
	w.Tell(1, transport.Contact, 2)
	w.For(60_000)
	if len(link.Notes()) != 1 || a.Problems() != nil {
		t.Fatalf("notes %q, problems %v", link.Notes(), a.Problems())
	}
	w.talk(a, w.node(2, 2, oldKey))
	if link.Notes() != nil {
		t.Fatalf("still %q", link.Notes())
	}
}

func TestHealthNamesATwinButNotAnEcho(t *testing.T) {
	w := newWorld(t)
	a, twin, alone := w.node(1, 1, oldKey), w.node(1, 2, oldKey), w.node(3, 3, oldKey)
	w.TellBoth(transport.Contact, 1, 2)
	w.Tell(3, transport.Contact, 3)
	w.For(2000)
	for _, e := range []*transporttest.End{a, twin} {
		if !slices.Equal(e.Problems(), []string{"own_id"}) || len(e.Events) > 0 {
			t.Errorf("problems %v, events %v", e.Problems(), e.Events)
		}
	}
	if alone.Problems() != nil || len(alone.Events) > 0 {
		t.Errorf("hearing itself: problems %v, events %v", alone.Problems(), alone.Events)
	}
}

func TestSessionMustMatchTheAnnouncedID(t *testing.T) {
	w := newWorld(t)
	a, b := w.Add(wire.NodeID{1}), w.Add(wire.NodeID{2})
	w.attach(a, 1, oldKey).Named = true
	announced := b.Host
	announced.ID = wire.NodeID{7}
	b.Transport = must.Get(New(b.Host, w.Attach(announced, 2), []Key{oldKey}))
	w.TellBoth(transport.Contact, 1, 2)
	w.For(60_000)
	if len(a.Events) > 0 || !slices.Equal(a.Problems(), []string{"wrong_id"}) {
		t.Fatalf("problems %v, events %v", a.Problems(), a.Events)
	}
}

// FuzzMessages alters each message of a handshake and a session, and sends the
// copy ahead of the real one.
func FuzzMessages(f *testing.F) {
	f.Add([]byte{}, uint8(0), false)
	f.Add([]byte{0, 0, 0, 0, 1}, uint8(0), false)
	f.Add(make([]byte, 70), uint8(1), true)
	f.Add([]byte{0x40}, uint8(3), true)
	f.Fuzz(func(t *testing.T, mask []byte, cut uint8, spoof bool) {
		w := newWorld(t)
		w.Tamper = func(p memnet.Packet) []memnet.Packet {
			forged := p
			forged.Data = append(slices.Clone(p.Data), make([]byte, max(len(mask)-len(p.Data), 0))...)
			for i, bits := range mask {
				forged.Data[i] ^= bits
			}
			forged.Data = forged.Data[:max(len(forged.Data)-int(cut), 0)]
			if bytes.Equal(forged.Data, p.Data) {
				return []memnet.Packet{p}
			}
			if !spoof {
				forged.From = 9
			}
			return []memnet.Packet{forged, p}
		}
		a, b := w.pair()
		for _, e := range []*transporttest.End{a, b} {
			if e.Count(transport.Contact) != 1 || len(e.Events) != 2 {
				t.Fatalf("want one Contact and one frame, got %v", e.Events)
			}
		}
		if w.bytesTo(9) > 0 {
			t.Fatal("a forgery was answered")
		}
	})
}
