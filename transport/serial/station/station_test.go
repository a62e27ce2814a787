package station

import (
	"slices"
	"testing"

	"github.com/tines/tines/sim/channel"
	"github.com/tines/tines/transport"
	"github.com/tines/tines/transport/secure"
	"github.com/tines/tines/transport/transporttest"
	"github.com/tines/tines/wire"
)

var slowRadio = Radio{AirRate: 125, AirOverhead: 16, MaxPacket: 222, LatencyMS: 30}

// field is stations on one channel, on a virtual clock.
type field struct {
	*transporttest.Driver
	t      testing.TB
	radio  Radio
	seed   uint64
	air    *channel.Channel
	modems []*channel.Modem
	parted func(a, b int) bool
}

func newField(t testing.TB, d *transporttest.Driver, radio Radio, loss float64, seed uint64) *field {
	f := &field{Driver: d, t: t, radio: radio, seed: seed}
	f.air = channel.New(channel.Config{
		Rate: radio.AirRate, Overhead: radio.AirOverhead, Loss: loss, Seed: seed,
		InRange: func(a, b int) bool { return f.parted == nil || !f.parted(a, b) },
	}, d.Now)
	d.Medium = f.air
	return f
}

func (f *field) equip(e *transporttest.End, keys ...secure.Key) *Station {
	modem := f.air.Attach(e.Host.Wake)
	f.modems = append(f.modems, modem)
	s := New(e.Host, modem, Config{Radio: f.radio, MaxNeighbours: 16, Seed: f.seed<<8 + uint64(len(f.modems))})
	e.Transport = s
	if len(keys) > 0 {
		keyed, err := secure.New(e.Host, s, keys)
		e.Transport = keyed
		if err != nil {
			f.t.Fatal(err)
		}
	}
	return s
}

func (f *field) add(keys ...secure.Key) *transporttest.End {
	e := f.Add(wire.NodeID{byte(len(f.modems) + 1)})
	f.equip(e, keys...)
	return e
}

// airtime is the milliseconds that modems have transmitted for.
func (f *field) airtime(modems ...*channel.Modem) (total float64) {
	for _, m := range modems {
		total += float64(m.Air) * 1000 / float64(f.radio.AirRate)
	}
	return total
}

// flood keeps an end sending full frames to its first peer.
func flood(e *transporttest.End, received *int) {
	var peer *transport.Addr
	e.Step = func(wire.Tick) wire.Tick {
		for event, ok := e.Transport.Poll(); ok; event, ok = e.Transport.Poll() {
			*received += len(event.Frame)
			if event.Kind == transport.Contact {
				peer = &event.Addr
			}
		}
		for peer != nil && e.Transport.Send(*peer, e.Frame(0, e.Transport.MTU(*peer))) == nil {
		}
		return wire.Never
	}
}

func TestContract(t *testing.T) {
	for name, keys := range map[string][]secure.Key{"open": nil, "keyed": {{1}}} {
		t.Run(name, func(t *testing.T) {
			transporttest.Run(t, func(t *testing.T, r *transporttest.Rig) {
				f := newField(t, r.Driver, slowRadio, 0.1, 1)
				f.equip(r.A, keys...)
				f.equip(r.B, keys...)
				r.Part = func() { f.parted = func(int, int) bool { return true } }
				r.Rejoin = func() { f.parted = nil }
			})
		})
	}
}

func TestACrowdedChannelStaysUseful(t *testing.T) {
	for _, c := range []struct {
		name     string
		stations int
		parted   func(a, b int) bool
		least    float64
	}{
		{"2", 2, nil, 0.5}, {"8", 8, nil, 0.45}, {"16", 16, nil, 0.4},
		{"hidden from each other", 5, func(a, b int) bool { return a != 0 && b != 0 }, 0.2},
	} {
		f, received := newField(t, transporttest.NewDriver(t), slowRadio, 0.1, 1), 0
		f.parted = c.parted
		for range c.stations {
			flood(f.add(), &received)
		}
		f.For(hour)
		share := float64(received) / 3600 / float64(slowRadio.AirRate)
		t.Logf("%s: frames delivered take %.0f%% of the air rate", c.name, 100*share)
		if share < c.least {
			t.Errorf("want at least %.0f%%", 100*c.least)
		}
		if slices.ContainsFunc(f.modems, func(m *channel.Modem) bool { return m.Queued > 0 }) {
			t.Errorf("%s: packets piled up in a modem", c.name)
		}
	}
}

func TestDutyCycleHoldsInEveryHour(t *testing.T) {
	for _, percent := range []int{1, 10} {
		radio, received := slowRadio, 0
		radio.DutyPPM = percent * 10_000
		f := newField(t, transporttest.NewDriver(t), radio, 0.1, 1)
		for range 3 {
			flood(f.add(secure.Key{1}), &received)
		}
		var spent []float64 // by the start of each second
		for second := range 3 * 3600 {
			f.parted = func(int, int) bool { return second < 3600 } // to save up
			spent = append(spent, f.airtime(f.modems[0]))
			f.For(1000)
		}
		worst := 0.0
		for i := range spent[3600:] {
			worst = max(worst, 100*(spent[i+3600]-spent[i])/hour)
		}
		t.Logf("%d%%: the worst hour took %.2f%%", percent, worst)
		if worst > float64(percent) || worst < 0.8*float64(percent) || received == 0 {
			t.Errorf("%d bytes crossed", received)
		}
	}
}

func TestAnotherFleetGetsOnlyBeacons(t *testing.T) {
	for want, theirs := range map[string][]secure.Key{"wrong_key": {{2}}, "open_peer": nil} {
		f := newField(t, transporttest.NewDriver(t), slowRadio, 0, 1)
		a := f.add(secure.Key{1})
		b := f.add(theirs...)
		f.For(600_000)
		if theirs == nil && !slices.Equal(b.Problems(), []string{"keyed_peer"}) {
			t.Errorf("the open one's problems: %v", b.Problems())
		}
		if sent := f.modems[0]; sent.Air != sent.Packets*(16+bareLen+1+transport.BadgeLen) {
			t.Errorf("%s: sent %+v", want, sent.Stats)
		}
		if len(a.Events) > 0 || !slices.Equal(a.Problems(), []string{want}) {
			t.Errorf("%s: events %v, problems %v", want, a.Events, a.Problems())
		}
	}
}

func TestAnyKeyInCommonWillDo(t *testing.T) {
	f := newField(t, transporttest.NewDriver(t), slowRadio, 0.1, 1)
	a, b := f.add(secure.Key{1}, secure.Key{3}), f.add(secure.Key{2}, secure.Key{3})
	f.Cross(a, b, a.Frame(1, 200))
	f.For(600_000)
	if a.Problems() != nil || b.Problems() != nil || a.Count(transport.Lost) > 0 {
		t.Fatalf("problems %v and %v, events %v", a.Problems(), b.Problems(), a.Events)
	}
}

func TestAClashOfAddressesResolves(t *testing.T) {
	f := newField(t, transporttest.NewDriver(t), slowRadio, 0, 1)
	a, b := f.Add(wire.NodeID{1}), f.Add(wire.NodeID{2})
	f.equip(a).self = f.equip(b).self
	f.Cross(a, b, a.Frame(1, 0))
	f.Cross(b, a, b.Frame(1, 0))
}

// cable is one end of a wire that holds a packet each way.
type cable struct {
	waiting []byte
	other   *cable
}

func (c *cable) Transmit(packet []byte) { c.other.waiting = append(c.other.waiting[:0], packet...) }

func (c *cable) Receive() ([]byte, bool) {
	packet := c.waiting
	c.waiting = c.waiting[:0]
	return packet, len(packet) > 0
}

func TestNothingIsAllocated(t *testing.T) {
	for _, duplex := range []bool{true, false} {
		var now wire.Tick
		left, right := &cable{waiting: make([]byte, 0, 222)}, &cable{waiting: make([]byte, 0, 222)}
		left.other, right.other = right, left
		config := Config{Radio: slowRadio, MaxNeighbours: 1}
		host := transport.Host{ID: wire.NodeID{1}, Now: func() wire.Tick { return now }, Wake: func() {}}
		config.FullDuplex = duplex
		a := New(host, left, config)
		config.Seed++
		b, frame, frames := New(host, right, config), make([]byte, 200), 0
		// The count is of the whole process. A mean of several runs rounds off what the runtime adds.
		allocations := testing.AllocsPerRun(9, func() {
			for end := now + 60_000; now < end; now += 10 {
				a.Poll()
				_ = a.Send(transport.Addr(b.self), frame)
				if event, _ := b.Poll(); event.Kind == transport.Frame {
					frames++
				}
			}
		})
		if allocations > 0 || frames < 100 {
			t.Errorf("%v allocations for %d frames", allocations, frames)
		}
	}
}

func TestPacketBytesAndDamage(t *testing.T) {
	good := (&packet{kind: kindData, more: true, from: 0x0102, to: 0x0304, body: []byte("hi")}).append(nil)
	if want := "\xb5\x01\x02\x03\x04hi\xefvxk"; string(good) != want {
		t.Errorf("got %+q, want %+q", good, want)
	}
	for bit := range 8 * len(good) {
		bad := slices.Clone(good)
		bad[bit/8] ^= 1 << (bit % 8)
		if Intact(bad) || Intact(good[:bit/8]) {
			t.Fatalf("damage at bit %d passed", bit)
		}
	}
}

// FuzzPackets gives a station any well-summed packet between two good frames.
func FuzzPackets(f *testing.F) {
	f.Add(uint8(0), uint16(1), true, []byte{0, 0}, false)
	f.Add(uint8(1), uint16(2), true, []byte{}, true)
	f.Add(uint8(7), uint16(3), false, []byte{9}, true)
	f.Fuzz(func(t *testing.T, control uint8, from uint16, toUs bool, body []byte, keyed bool) {
		var keys []secure.Key
		if keyed {
			keys = []secure.Key{{1}}
		}
		f := newField(t, transporttest.NewDriver(t), slowRadio, 0, 1)
		a, b := f.Add(wire.NodeID{9}), f.add(keys...)
		s := f.equip(a, keys...)
		f.Cross(b, a, b.Frame(1, 100))
		p := packet{kind: kind(control & kindMask), more: control&moreFlag != 0, from: address(from), body: body[:min(len(body), 200)]}
		if toUs {
			p.to = s.self
		}
		f.air.Attach(func() {}).Transmit(p.append(nil))
		f.Within(6*hour, func() bool { return f.Now() > 600_000 && len(b.Peers()) == 1 }) // an open link believes any beacon, for a time
		f.Cross(b, a, b.Frame(2, 100))
	})
}
