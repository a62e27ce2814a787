package udp

import (
	"slices"
	"testing"

	"github.com/tines/tines/internal/netlab"
	"github.com/tines/tines/transport"
	"github.com/tines/tines/transport/mux"
	"github.com/tines/tines/transport/secure"
	"github.com/tines/tines/transport/transporttest"
	"github.com/tines/tines/wire"
)

// hosted polls a link on its machine, where it looks for interfaces.
type hosted struct {
	transport.Link
	on *netlab.Machine
}

func (h hosted) Poll() (event transport.Event, ok bool) {
	h.on.Do(func() { event, ok = h.Link.Poll() })
	return event, ok
}

func startOn(t *testing.T, d *transporttest.Driver, m *netlab.Machine, id byte, config Config, keys []secure.Key) *transporttest.End {
	e := d.Add(wire.NodeID{id})
	m.Do(func() { start(t, e, config, keys...) })
	e.Transport = mux.New(e.Host, mux.Member{Link: hosted{e.Transport.(transport.Link), m}})
	return e
}

func boot(t *testing.T, d *transporttest.Driver, id byte, config Config, keys []secure.Key) (*netlab.Machine, *transporttest.End) {
	m := netlab.NewMachine(t)
	return m, startOn(t, d, m, id, config, keys)
}

func TestDiscoveryFollowsInterfacesAndAddresses(t *testing.T) {
	t.Parallel()
	bothWays(t, func(t *testing.T, keys []secure.Key) {
		lan, d := netlab.NewLAN(t), transporttest.NewDriver(t)
		machineA, a := boot(t, d, 1, Config{}, keys)
		machineB, b := boot(t, d, 2, Config{}, keys)
		machineC, c := boot(t, d, 3, Config{Interfaces: []string{"wl*"}}, keys)
		peers := func(na, nb, nc int) func() bool {
			return func() bool { return len(a.Peers()) == na && len(b.Peers()) == nb && len(c.Peers()) == nc }
		}
		d.For(beaconMS)
		if !slices.Equal(a.Problems(), []string{"no_network"}) {
			t.Fatalf("with no interface: %v", a.Problems())
		}

		lan.Plug(machineA, "eth0", "10.9.0.1/24")
		lan.Plug(machineB, "eth0", "10.9.0.2/24")
		lan.Plug(machineC, "eth0", "10.9.0.3/24")
		d.Until("A and B to meet", peers(1, 1, 0))
		d.For(3 * beaconMS)
		if !peers(1, 1, 0)() || a.Problems() != nil {
			t.Fatalf("C used an interface that it may not, or A has problems: %v", a.Problems())
		}

		machineA.IP("addr del 10.9.0.1/24 dev eth0; addr add 10.9.0.11/24 dev eth0")
		d.Cross(a, b, a.Frame(1, 1300))
		d.Cross(b, a, b.Frame(2, 1300))
		d.For(2 * missedBeacons * beaconMS)
		if b.Count(transport.Lost) > 0 || !peers(1, 1, 0)() {
			t.Fatalf("a change of address broke the contact: %v", b.Events)
		}

		machineC.IP("link del eth0")
		lan.Plug(machineC, "wlan0", "10.9.0.4/24")
		d.Until("all to meet", peers(2, 2, 2))
		machineB.IP("link set eth0 down")
		d.Until("B to be lost", peers(1, 0, 1))
		machineB.IP("link set eth0 up")
		d.Until("B to return", peers(2, 2, 2))
	})
}

func TestTwoNetworksMakeOnePeer(t *testing.T) {
	t.Parallel()
	bothWays(t, func(t *testing.T, keys []secure.Key) {
		wired, wireless, d := netlab.NewLAN(t), netlab.NewLAN(t), transporttest.NewDriver(t)
		machineA, a := boot(t, d, 1, Config{}, keys)
		machineB, b := boot(t, d, 2, Config{}, keys)
		wired.Plug(machineA, "eth0", "10.9.0.1/24")
		wired.Plug(machineB, "eth0", "10.9.0.2/24")
		wireless.Plug(machineA, "wlan0", "10.9.1.1/24")
		wireless.Plug(machineB, "wlan0", "10.9.1.2/24")
		for i, lan := range []*netlab.LAN{wired, wireless} {
			d.Cross(a, b, a.Frame(uint32(i), 0))
			d.For(missedBeacons * beaconMS)
			lan.IP("link set lan down")
			d.Cross(a, b, a.Frame(uint32(i), 100))
			d.Cross(b, a, b.Frame(uint32(i), 100))
			lan.IP("link set lan up")
			d.For(missedBeacons * beaconMS)
		}
		if len(a.Peers()) != 1 || len(b.Peers()) != 1 {
			t.Fatalf("peers %v and %v", a.Peers(), b.Peers())
		}
	})
}
