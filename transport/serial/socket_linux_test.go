package serial

import (
	"flag"
	"net"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/tines/tines/internal/netlab"
	"github.com/tines/tines/internal/testenv"
	"github.com/tines/tines/transport"
	"github.com/tines/tines/transport/internal/ptyradio"
	"github.com/tines/tines/transport/transporttest"
	"github.com/tines/tines/wire"
)

var outage = flag.Duration("outage", time.Second, "how long a modem's host stays off once that is noticed")

// openOn opens a link whose modem dials from a machine.
func openOn(m *netlab.Machine, host transport.Host, config Config) *Link {
	link, ctx := newLink(host, config)
	link.workers.Go(func() {
		m.Do(func() { link.modem.run(ctx) })
	})
	return link
}

// bootHost starts a machine on the LAN that serves a modem, and returns how to cut its power.
func bootHost(t *testing.T, lan *netlab.LAN, air *ptyradio.Air) (cutPower func()) {
	host := netlab.NewMachine(t)
	var listener net.Listener
	var err error
	host.Do(func() { listener, err = net.Listen("tcp4", ":8001") })
	testenv.Check(t, err)
	t.Cleanup(func() { listener.Close() })
	modem := air.Attach()
	go func() {
		for line, err := listener.Accept(); err == nil; line, err = listener.Accept() {
			modem.Serve(line)
		}
	}()
	port := lan.Plug(host, "eth0")
	host.IP("link set eth0 address 02:00:00:00:00:02; addr add 10.9.0.2/24 dev eth0")
	return func() { lan.IP("link del %s", port) }
}

func TestAModemHostLosesPower(t *testing.T) {
	var cases sync.WaitGroup
	defer cases.Wait()
	for name, sending := range map[string]bool{"while the link sends": true, "while it is silent": false} {
		cases.Go(func() {
			t.Run(name, func(t *testing.T) { testPowerLoss(t, sending) })
		})
	}
}

func testPowerLoss(t *testing.T, sending bool) {
	d, air, lan, robot := transporttest.NewDriver(t), newAir(t), netlab.NewLAN(t), netlab.NewMachine(t)
	lan.Plug(robot, "eth0", "10.9.0.1/24")
	cutPower := bootHost(t, lan, air)
	a, b := d.Add(wire.NodeID{1}), d.Add(wire.NodeID{2})
	link := openOn(robot, a.Host, Config{Device: "tcp://10.9.0.2:8001", AirRate: airRate, LatencyMS: 5})
	a.Transport = link
	start(t, b, air.Attach().Plug().Path)
	d.Cross(a, b, a.Frame(1, 200))

	if !sending {
		a.Transport = nil // a station that is not polled sends no beacons
		d.For(500)
	}
	cutPower()
	cut := d.Now()
	d.Until("the problem", func() bool { return len(link.Health()) > 0 })
	t.Logf("a problem after %d ms: %v", d.Now()-cut, link.Health())
	a.Transport = link
	if !slices.Equal(a.Problems(), []string{"no_device"}) {
		t.Errorf("problems: %v", a.Problems())
	}

	d.For(wire.Tick(outage.Milliseconds()))
	bootHost(t, lan, air)
	back := d.Now()
	d.Cross(a, b, a.Frame(2, 200))
	t.Logf("a frame crossed %d ms after the host's return", d.Now()-back)
	if a.Problems() != nil {
		t.Errorf("still %v", a.Problems())
	}
}
