package links_test

import (
	"net"
	"net/netip"
	"testing"

	"github.com/tines/tines/internal/must"
	"github.com/tines/tines/internal/netlab"
	"github.com/tines/tines/transport/internal/daemontest"
	"github.com/tines/tines/transport/links"
	"github.com/tines/tines/transport/tcp"
	"github.com/tines/tines/transport/udp"
)

func TestALinkThatCannotStartIsRetried(t *testing.T) {
	binary := daemontest.Build(t)
	for name, c := range map[string]struct {
		network       string
		waits, caller links.Config
	}{
		"udp": {"udp", links.Config{UDP: &udp.Config{Listen: "10.9.0.1:7000", Discover: new(false)}}, links.Config{UDP: &udp.Config{Peers: []string{"10.9.0.1:7000"}}}},
		"tcp": {"tcp", links.Config{TCP: &tcp.Config{Listen: "10.9.0.1:7000"}}, links.Config{TCP: &tcp.Config{Peers: []string{"10.9.0.1:7000"}}}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			machine, fleet := netlab.NewMachine(t), daemontest.Fleet{T: t, Binary: binary}
			var robot, base *daemontest.Daemon
			machine.Do(func() { robot, base = fleet.Start(1, c.waits), fleet.Start(2, c.caller) })
			robot.AwaitHealth("no_address")
			door := robot.Tell("door", 8)

			var release func() error
			machine.Do(func() { release = takePort(c.network, netip.MustParseAddrPort("0.0.0.0:7000")) })
			machine.IP("addr add 10.9.0.1/32 dev lo")
			robot.AwaitHealth("port_taken")

			must.Do(release())
			robot.AwaitHealth()
			base.Await("door", door)
		})
	}
}

func takePort(network string, at netip.AddrPort) (release func() error) {
	if network == "udp" {
		return must.Get(net.ListenPacket(network, at.String())).Close
	}
	return must.Get(net.Listen(network, at.String())).Close
}
