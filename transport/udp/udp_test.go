package udp

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tines/tines/transport"
	"github.com/tines/tines/transport/secure"
	"github.com/tines/tines/transport/transporttest"
	"github.com/tines/tines/wire"
)

const beaconMS = 100

func start(t testing.TB, e *transporttest.End, config Config, keys ...secure.Key) *Link {
	t.Helper()
	config.BeaconMS = beaconMS
	link, err := Open(e.Host, config)
	if err != nil {
		t.Fatal(err)
	}
	e.Transport = link
	if len(keys) > 0 {
		if e.Transport, err = secure.New(e.Host, link, keys); err != nil {
			t.Fatal(err)
		}
	}
	return link
}

func loopback(peers ...*Link) Config {
	config := Config{Listen: "127.0.0.1:0"}
	for _, peer := range peers {
		config.Peers = append(config.Peers, peer.LocalAddr().String())
	}
	return config
}

func bothWays(t *testing.T, test func(t *testing.T, keys []secure.Key)) {
	t.Run("open", func(t *testing.T) { test(t, nil) })
	t.Run("keyed", func(t *testing.T) { test(t, []secure.Key{secure.NewKey()}) })
}

func TestContract(t *testing.T) {
	bothWays(t, func(t *testing.T, keys []secure.Key) {
		transporttest.Run(t, func(t *testing.T, r *transporttest.Rig) {
			start(t, r.B, loopback(start(t, r.A, loopback(), keys...)), keys...)
		})
	})
}

func TestARestartIsAContactAndSilenceALoss(t *testing.T) {
	t.Parallel()
	bothWays(t, func(t *testing.T, keys []secure.Key) {
		d := transporttest.NewDriver(t)
		a, b := d.Add(wire.NodeID{1}), d.Add(wire.NodeID{2})
		first := start(t, a, loopback(), keys...)
		again := Config{Listen: first.LocalAddr().String()}
		start(t, b, Config{Listen: "127.0.0.1:0", Peers: []string{fmt.Sprint("localhost:", first.LocalAddr().Port())}}, keys...)
		d.Cross(a, b, a.Frame(1, 0))
		d.For(2 * missedBeacons * beaconMS)
		if b.Count(transport.Lost) > 0 {
			t.Fatal("an idle peer was lost")
		}
		a.Stop()
		a = d.Add(wire.NodeID{1})
		start(t, a, again, keys...)
		d.Until("a second Contact", func() bool { return b.Count(transport.Contact) == 2 })
		d.Cross(b, a, b.Frame(2, 0))
		a.Stop()
		d.Until("Lost", func() bool { return len(b.Peers()) == 0 })
	})
}

func TestASilentListedPeerIsANoteAndNoProblem(t *testing.T) {
	d, key := transporttest.NewDriver(t), secure.NewKey()
	a, b := d.Add(wire.NodeID{1}), d.Add(wire.NodeID{2})
	called := start(t, a, loopback(), key)
	start(t, b, loopback(called), key)
	notes := func() string { return strings.Join(transport.Notes(b.Transport.(transport.Link)), "") }
	if !strings.Contains(notes(), called.LocalAddr().String()+" has never answered") {
		t.Errorf("before any answer: %q", notes())
	}
	d.Until("an answer", func() bool { return notes() == "" })
	d.For(2 * beaconMS)
	a.Stop()
	d.Until("the silence", func() bool { return strings.Contains(notes(), "has not answered for") })
	if b.Problems() != nil {
		t.Errorf("problems: %v", b.Problems())
	}
}

func TestBothEndsSayWhyTheyDoNotMeet(t *testing.T) {
	ours := secure.NewKey()
	for _, c := range []struct {
		id          byte
		keys        []secure.Key
		here, there string
	}{
		{2, []secure.Key{secure.NewKey()}, "wrong_key", "wrong_key"},
		{2, nil, "open_peer", "keyed_peer"},
		{1, []secure.Key{ours}, "own_id", "own_id"},
	} {
		d := transporttest.NewDriver(t)
		a, b := d.Add(wire.NodeID{1}), d.Add(wire.NodeID{c.id})
		start(t, b, loopback(start(t, a, loopback(), ours)), c.keys...)
		d.Until(c.here, func() bool {
			return slices.Equal(a.Problems(), []string{c.here}) && slices.Equal(b.Problems(), []string{c.there})
		})
		if len(a.Events) > 0 {
			t.Errorf("%s: events %v", c.here, a.Events)
		}
	}
}

func TestAStrangerGetsNoMoreThanItSent(t *testing.T) {
	d := transporttest.NewDriver(t)
	a := d.Add(wire.NodeID{1})
	link := start(t, a, loopback(), secure.NewKey(), secure.NewKey())
	packets := [][]byte{{0}, a.Frame(1, 0), beacon{kind: call}.full(nil, netip.Addr{}), beacon{kind: call}.short(), beacon{kind: answer}.short()}
	var strangers []*net.UDPConn
	for _, packet := range packets {
		conn, err := net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(link.LocalAddr()))
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		if _, err := conn.Write(packet); err != nil {
			t.Fatal(err)
		}
		strangers = append(strangers, conn)
	}
	d.Until("all to be heard", func() bool { return int(link.lastHandle) == len(packets) })
	d.Until("all to be forgotten", func() bool { return len(link.byAddr) == 0 })
	total := 0
	for i, conn := range strangers {
		_ = conn.SetReadDeadline(time.Now().Add(50 * time.Millisecond))
		back, buf := 0, make([]byte, 2000)
		for n, err := conn.Read(buf); err == nil; n, err = conn.Read(buf) {
			back += n
		}
		total += back
		if back > len(packets[i]) {
			t.Errorf("stranger %d sent %d bytes and got %d", i, len(packets[i]), back)
		}
	}
	if total == 0 || len(a.Events) > 0 {
		t.Errorf("%d bytes back in all, and events %v", total, a.Events)
	}
}

func TestACrowdOfStrangersEvictsNoMember(t *testing.T) {
	d, key := transporttest.NewDriver(t), secure.NewKey()
	a, b := d.Add(wire.NodeID{1}), d.Add(wire.NodeID{2})
	link := start(t, a, loopback(), key)
	start(t, b, loopback(link), key)
	d.Cross(b, a, b.Frame(1, 0))
	member := link.lastHandle
	for port := range uint16(2 * maxUnproven) {
		link.hear(netip.AddrPortFrom(netip.MustParseAddr("127.0.0.9"), port+1), 1, d.Now())
	}
	if len(link.byAddr) != maxUnproven+1 || link.byHandle[member] == nil {
		t.Fatalf("%d addresses kept; the member's: %t", len(link.byAddr), link.byHandle[member] != nil)
	}
}

func TestBadConfigNamesTheKey(t *testing.T) {
	for want, config := range map[string]Config{
		`listen: "7001"`:        {Listen: "7001"},
		`peers: "a:b"`:          {Peers: []string{"a:b"}},
		`peers: "a, b"`:         {Peers: []string{"a, b"}},
		`peers: ""`:             {Peers: []string{""}},
		`interfaces: "["`:       {Interfaces: []string{"["}},
		"discovery_port: 70000": {DiscoveryPort: 70000},
		"listen: port 7147":     {Listen: ":7147"},
		"listen: port 7146":     {DiscoveryPort: 7146},
		"beacon_ms: -1":         {BeaconMS: -1},
	} {
		if err := config.Validate(); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	if err := (Config{Listen: "[::]:7147", Peers: []string{"base", "fe80::1%eth0", "[::1]:9", "10.0.0.1"}}).Validate(); err != nil {
		t.Error(err)
	}
}

func FuzzBeacon(f *testing.F) {
	f.Add(beacon{call, 7, wire.NodeID{1}, 9}.full(nil, netip.Addr{}))
	f.Fuzz(func(t *testing.T, packet []byte) {
		if b, ok := parseBeacon(packet); ok && !slices.Equal(b.short(), packet[:shortLen]) {
			t.Fatalf("read % x as %v", packet, b)
		}
	})
}

// BenchmarkKeyed sends full frames over loopback, in windows of 64.
func BenchmarkKeyed(b *testing.B) {
	d, key := transporttest.NewDriver(b), secure.NewKey()
	from, to := d.Add(wire.NodeID{1}), d.Add(wire.NodeID{2})
	start(b, to, loopback(start(b, from, loopback(), key)), key)
	d.Cross(from, to, from.Frame(0, 0))
	peer := from.Peers()[0]
	frame := from.Frame(1, from.Transport.MTU(peer))
	b.SetBytes(64 * int64(len(frame)))
	for b.Loop() {
		to.Events = nil
		for range 64 {
			for errors.Is(from.Transport.Send(peer, frame), transport.ErrBusy) {
				runtime.Gosched()
			}
		}
		d.Until("the window", func() bool { return len(to.Events) >= 64 })
	}
}
