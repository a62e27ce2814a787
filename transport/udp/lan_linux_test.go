package udp

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/tines/tines/internal/testenv"
	"github.com/tines/tines/transport"
	"github.com/tines/tines/transport/mux"
	"github.com/tines/tines/transport/secure"
	"github.com/tines/tines/transport/transporttest"
	"github.com/tines/tines/wire"
)

// machine is a thread in a network namespace of its own, which ends with it.
type machine struct {
	t      *testing.T
	thread int
	work   chan func()
}

func newMachine(t *testing.T) *machine {
	_, err := exec.LookPath("ip")
	testenv.Need(t, err == nil && os.Geteuid() == 0, "root and iproute2")
	m, made := &machine{t: t, work: make(chan func())}, make(chan error)
	go func() {
		runtime.LockOSThread()
		m.thread = syscall.Gettid()
		made <- syscall.Unshare(syscall.CLONE_NEWNET)
		for work := range m.work {
			work()
		}
	}()
	t.Cleanup(func() { close(m.work) })
	testenv.Need(t, <-made == nil, "network namespaces")
	return m
}

func (m *machine) do(work func()) {
	done := make(chan struct{})
	m.work <- func() { defer close(done); work() }
	<-done
}

func (m *machine) ip(format string, args ...any) {
	m.t.Helper()
	var out []byte
	var err error
	m.do(func() {
		command := exec.Command("ip", "-batch", "-")
		command.Stdin = strings.NewReader(strings.ReplaceAll(fmt.Sprintf(format, args...), "; ", "\n"))
		out, err = command.CombinedOutput()
	})
	if err != nil {
		m.t.Fatalf("ip %s: %v: %s", format, err, out)
	}
}

// plug gives a machine an interface on this one's bridge.
func (m *machine) plug(other *machine, port, name, address string) {
	m.ip("link add name %s type veth peer name %s netns %d; link set dev %[1]s master lan up", port, name, other.thread)
	other.ip("addr add %s dev %s; link set %[2]s up", address, name)
}

// hosted polls a link on its machine, where it looks for interfaces.
type hosted struct {
	transport.Link
	on *machine
}

func (h hosted) Poll() (event transport.Event, ok bool) {
	h.on.do(func() { event, ok = h.Link.Poll() })
	return event, ok
}

func boot(t *testing.T, d *transporttest.Driver, id byte, config Config, keys []secure.Key) (*machine, *transporttest.End) {
	m, e := newMachine(t), d.Add(wire.NodeID{id})
	m.do(func() { start(t, e, config, keys...) })
	e.Transport = mux.New(e.Host, mux.Member{Link: hosted{e.Transport.(transport.Link), m}})
	return m, e
}

func newLAN(t *testing.T) *machine {
	lan := newMachine(t)
	lan.ip("link add lan type bridge; link set lan up")
	return lan
}

func TestDiscoveryFollowsInterfacesAndAddresses(t *testing.T) {
	t.Parallel()
	bothWays(t, func(t *testing.T, keys []secure.Key) {
		lan, d := newLAN(t), transporttest.NewDriver(t)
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

		lan.plug(machineA, "a", "eth0", "10.9.0.1/24")
		lan.plug(machineB, "b", "eth0", "10.9.0.2/24")
		lan.plug(machineC, "c", "eth0", "10.9.0.3/24")
		d.Until("A and B to meet", peers(1, 1, 0))
		d.For(3 * beaconMS)
		if !peers(1, 1, 0)() || a.Problems() != nil {
			t.Fatalf("C used an interface that it may not, or A has problems: %v", a.Problems())
		}

		machineA.ip("addr del 10.9.0.1/24 dev eth0; addr add 10.9.0.11/24 dev eth0")
		d.Cross(a, b, a.Frame(1, 1300))
		d.Cross(b, a, b.Frame(2, 1300))
		d.For(2 * missedBeacons * beaconMS)
		if b.Count(transport.Lost) > 0 || !peers(1, 1, 0)() {
			t.Fatalf("a change of address broke the contact: %v", b.Events)
		}

		machineC.ip("link del eth0")
		lan.plug(machineC, "c2", "wlan0", "10.9.0.4/24")
		d.Until("all to meet", peers(2, 2, 2))
		machineB.ip("link set eth0 down")
		d.Until("B to be lost", peers(1, 0, 1))
		machineB.ip("link set eth0 up")
		d.Until("B to return", peers(2, 2, 2))
	})
}

func TestTwoNetworksMakeOnePeer(t *testing.T) {
	t.Parallel()
	bothWays(t, func(t *testing.T, keys []secure.Key) {
		wired, wireless, d := newLAN(t), newLAN(t), transporttest.NewDriver(t)
		machineA, a := boot(t, d, 1, Config{}, keys)
		machineB, b := boot(t, d, 2, Config{}, keys)
		wired.plug(machineA, "a", "eth0", "10.9.0.1/24")
		wired.plug(machineB, "b", "eth0", "10.9.0.2/24")
		wireless.plug(machineA, "a", "wlan0", "10.9.1.1/24")
		wireless.plug(machineB, "b", "wlan0", "10.9.1.2/24")
		for i, lan := range []*machine{wired, wireless} {
			d.Cross(a, b, a.Frame(uint32(i), 0))
			d.For(missedBeacons * beaconMS)
			lan.ip("link set lan down")
			d.Cross(a, b, a.Frame(uint32(i), 100))
			d.Cross(b, a, b.Frame(uint32(i), 100))
			lan.ip("link set lan up")
			d.For(missedBeacons * beaconMS)
		}
		if len(a.Peers()) != 1 || len(b.Peers()) != 1 {
			t.Fatalf("peers %v and %v", a.Peers(), b.Peers())
		}
	})
}
