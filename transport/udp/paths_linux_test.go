package udp

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tines/tines/internal/netlab"
	"github.com/tines/tines/internal/testenv"
	"github.com/tines/tines/transport"
	"github.com/tines/tines/transport/secure"
	"github.com/tines/tines/transport/transporttest"
	"github.com/tines/tines/wire"
)

// longEnough is more than any problem takes to show.
const longEnough = 2 * patience * beaconMS

var fleetKeys = []secure.Key{{1}}

// site is two robots, and whatever a test puts between them.
type site struct {
	*transporttest.Driver
	t    *testing.T
	keys []secure.Key
	a, b *transporttest.End
}

// scenarios runs subtests all at once, whatever -parallel says, since they mostly wait.
type scenarios struct {
	t *testing.T
	sync.WaitGroup
}

func (all *scenarios) run(name string, keys []secure.Key, test func(*testing.T, *site)) {
	all.Go(func() {
		all.t.Run(name, func(t *testing.T) { test(t, &site{Driver: transporttest.NewDriver(t), t: t, keys: keys}) })
	})
}

func (all *scenarios) openAndKeyed(name string, test func(*testing.T, *site)) {
	all.run(name+"/open", nil, test)
	all.run(name+"/keyed", fleetKeys, test)
}

func (s *site) start(id byte, on *netlab.Machine, config Config) *transporttest.End {
	return startOn(s.t, s.Driver, on, id, config, s.keys)
}

// onLAN returns two machines on one switch.
func onLAN(t *testing.T, addressA, addressB string) (a, b *netlab.Machine) {
	lan := netlab.NewLAN(t)
	a, b = netlab.NewMachine(t), netlab.NewMachine(t)
	lan.Plug(a, "eth0", addressA)
	lan.Plug(b, "eth0", addressB)
	return a, b
}

func (s *site) awaitProblems(ofA, ofB []string) {
	s.t.Helper()
	s.Until(fmt.Sprint("problems ", ofA, ofB), func() bool {
		return slices.Equal(s.a.Problems(), ofA) && slices.Equal(s.b.Problems(), ofB)
	})
}

func (s *site) talk() {
	s.t.Helper()
	s.Cross(s.a, s.b, s.a.Frame(1, 1300))
	s.Cross(s.b, s.a, s.b.Frame(2, 1300))
	s.awaitProblems(nil, nil)
}

func (s *site) expectCalm(e *transporttest.End) {
	s.t.Helper()
	if s.Within(longEnough, func() bool { return e.Problems() != nil }) {
		s.t.Fatalf("a false alarm: %v", e.Problems())
	}
}

func denyInbound(m *netlab.Machine, exceptions ...string) {
	m.Filter("input", append(exceptions, "ct state established,related accept", "meta l4proto udp drop")...)
}

func dropPort(m *netlab.Machine, port int) { m.Filter("input", fmt.Sprintf("udp dport %d drop", port)) }

func TestAnswersLeaveFromTheAddressThatWasCalled(t *testing.T) {
	t.Parallel()
	all := scenarios{t: t}
	defer all.Wait()
	for name, second := range map[string]string{
		"IPv4": "10.0.2.3/24 dev eth0", "IPv4 on another interface": "10.0.2.4/32 dev lo",
		"IPv6": "fd00:2::3/64 dev eth0 preferred_lft 0", // which the kernel never picks by itself
	} {
		all.openAndKeyed(name, func(t *testing.T, s *site) {
			router := netlab.NewRouter(t)
			robot, base := router.Attach(), router.Attach()
			router.Masquerade(robot)
			base.IP("addr add %s", second)
			called, _, _ := strings.Cut(second, "/")
			s.a = s.start(1, robot.Machine, Config{Peers: []string{called}})
			s.b = s.start(2, base.Machine, Config{})
			s.talk()
		})
	}
	all.openAndKeyed("IPv6 link-local", func(t *testing.T, s *site) {
		robot, base := onLAN(t, "fe80::1/64", "fe80::2/64 preferred_lft 0")
		denyInbound(robot)
		index, _, _ := strings.Cut(robot.Run("ip", "link", "show", "eth0"), ":")
		s.a = s.start(1, robot, Config{Peers: []string{"fe80::2%" + index}})
		s.b = s.start(2, base, Config{Discover: new(false)})
		s.talk()
	})
}

func TestARobotMovesToItsOtherUplink(t *testing.T) {
	t.Parallel()
	all := scenarios{t: t}
	defer all.Wait()
	all.openAndKeyed("listed", func(t *testing.T, s *site) {
		router := netlab.NewRouter(t)
		robot, base := router.Attach(), router.Attach()
		netlab.Cable(router.Machine, "mast", robot.Machine, "wwan0")
		router.IP("addr add 10.0.9.1/24 dev mast")
		robot.IP("addr add 10.0.9.2/24 dev wwan0")
		s.a = s.start(1, robot.Machine, Config{Peers: []string{base.IPv4.String()}})
		s.b = s.start(2, base.Machine, Config{})
		s.talk()
		router.Filter("forward", "ip saddr "+robot.IPv4.String()+" drop")
		robot.IP("route replace default via 10.0.9.1")
		s.talk()
	})
}

func TestNetmasksNeedNotAgree(t *testing.T) {
	t.Parallel()
	all := scenarios{t: t}
	defer all.Wait()
	for _, addressA := range []string{"10.9.0.1/16", "10.9.1.1/16", "192.168.7.1/24"} {
		all.openAndKeyed(addressA, func(t *testing.T, s *site) {
			a, b := onLAN(t, addressA, "10.9.0.2/24")
			s.a, s.b = s.start(1, a, Config{}), s.start(2, b, Config{})
			s.talk()
		})
	}
	all.openAndKeyed("unless a gateway takes the answers", func(t *testing.T, s *site) {
		a, b := onLAN(t, "10.9.1.1/16", "10.9.0.2/24")
		b.IP("route add default via 10.9.0.254")
		s.a, s.b = s.start(1, a, Config{}), s.start(2, b, Config{})
		s.Until("the advice", func() bool {
			health := s.b.Transport.(transport.Link).Health()
			return len(health) == 1 && strings.Contains(health[0].Text, "10.9.1.1") && strings.Contains(health[0].Next, "netmask")
		})
		b.IP("addr add 10.9.0.2/16 dev eth0; addr del 10.9.0.2/24 dev eth0")
		s.talk()
	})
}

func TestAFirewallThatLeavesAWayIsNoProblem(t *testing.T) {
	t.Parallel()
	all := scenarios{t: t}
	defer all.Wait()
	for _, port := range []int{DefaultPort, DefaultDiscoveryPort} {
		all.openAndKeyed(fmt.Sprint("port ", port), func(t *testing.T, s *site) {
			a, b := onLAN(t, "10.9.0.1/24", "10.9.0.2/24")
			denyInbound(b, fmt.Sprintf("udp dport %d accept", port))
			s.a, s.b = s.start(1, a, Config{}), s.start(2, b, Config{})
			s.talk()
		})
	}
	all.openAndKeyed("calling out", func(t *testing.T, s *site) {
		a, b := onLAN(t, "10.9.0.1/24", "10.9.0.2/24")
		denyInbound(b)
		s.a, s.b = s.start(1, a, Config{}), s.start(2, b, Config{Peers: []string{"10.9.0.1"}, Discover: new(true)})
		s.talk()
		s.For(longEnough)
		s.talk()
	})
}

func TestAPeerThatIsHeardButNotReachedIsAProblem(t *testing.T) {
	t.Parallel()
	all := scenarios{t: t}
	defer all.Wait()
	unreachable := []string{"unreachable_peer"}
	all.openAndKeyed("a firewall", func(t *testing.T, s *site) {
		a, b := onLAN(t, "10.9.0.1/24", "10.9.0.2/24")
		denyInbound(b)
		s.a, s.b = s.start(1, a, Config{}), s.start(2, b, Config{})
		s.awaitProblems(unreachable, []string{"inbound_blocked"})
		if len(s.a.Peers()) > 0 {
			t.Error("it still counts as in range")
		}
		b.NFT("flush ruleset")
		s.talk()
	})
	// Broadcasts still cross both ways, so each robot keeps sending to the other.
	for name, configOfA := range map[string]Config{
		"the data port":                  {},
		"the data port of a listed peer": {Peers: []string{"10.9.0.2"}, Discover: new(true)},
	} {
		all.openAndKeyed(name, func(t *testing.T, s *site) {
			a, b := onLAN(t, "10.9.0.1/24", "10.9.0.2/24")
			dropPort(b, DefaultPort)
			s.a, s.b = s.start(1, a, configOfA), s.start(2, b, Config{})
			s.awaitProblems(unreachable, unreachable)
			b.NFT("flush ruleset")
			s.talk()
		})
	}
	all.openAndKeyed("robots that list each other", func(t *testing.T, s *site) {
		a, b := onLAN(t, "10.9.0.1/24", "10.9.0.2/24")
		dropPort(b, DefaultPort)
		s.a = s.start(1, a, Config{Peers: []string{"10.9.0.2"}})
		s.b = s.start(2, b, Config{Peers: []string{"10.9.0.1"}})
		s.awaitProblems(unreachable, nil)
	})
	all.openAndKeyed("a robot whose frames keep coming", func(t *testing.T, s *site) {
		a, b := onLAN(t, "10.9.0.1/24", "10.9.0.2/24")
		s.a, s.b = s.start(1, a, Config{}), s.start(2, b, Config{})
		s.talk()
		// It hears too few beacons to give up by itself.
		b.Filter("input", "udp dport 7146 drop", "ip saddr 10.9.0.1 numgen inc mod 2 == 0 drop")
		s.Until("the problem", func() bool {
			for _, peer := range s.b.Peers() {
				_ = s.b.Transport.Send(peer, s.b.Frame(3, 0))
			}
			return s.Within(beaconMS, func() bool { return slices.Equal(s.a.Problems(), unreachable) })
		})
	})
	all.openAndKeyed("a listed path that turns one-way", func(t *testing.T, s *site) {
		router := netlab.NewRouter(t)
		base, robot := router.Attach(), router.Attach()
		s.a = s.start(1, base.Machine, Config{})
		s.b = s.start(2, robot.Machine, Config{Peers: []string{base.IPv6.String()}})
		s.talk()
		router.Filter("forward", "oifname "+robot.Port+" drop")
		s.awaitProblems(unreachable, nil)
		s.b.Stop()
		s.Until("the problem to leave with the robot", func() bool { return s.a.Problems() == nil })
	})
}

func TestNoFalseAlarms(t *testing.T) {
	t.Parallel()
	all := scenarios{t: t}
	defer all.Wait()
	all.openAndKeyed("one of two networks reaches the peer", func(t *testing.T, s *site) {
		a, b := onLAN(t, "10.9.0.1/24", "10.9.0.2/24")
		netlab.Cable(a, "eth1", b, "eth1")
		a.IP("addr add 10.9.1.1/24 dev eth1")
		b.IP("addr add 10.9.1.2/24 dev eth1")
		b.Filter("input", "iifname eth1 drop")
		s.a, s.b = s.start(1, a, Config{}), s.start(2, b, Config{})
		s.expectCalm(s.a)
		s.talk()
	})
	all.run("a listed peer is away", fleetKeys, func(t *testing.T, s *site) {
		a, _ := onLAN(t, "10.9.0.1/24", "10.9.0.2/24")
		s.expectCalm(s.start(1, a, Config{Peers: []string{"10.9.0.2"}, Discover: new(true)}))
	})
	all.run("a listed peer is not heard through its firewall", fleetKeys, func(t *testing.T, s *site) {
		a, b := onLAN(t, "10.9.0.1/24", "10.9.0.2/24")
		dropPort(b, DefaultPort)
		s.a, s.b = s.start(1, a, Config{Peers: []string{"10.9.0.2"}}), s.start(2, b, Config{})
		s.expectCalm(s.a)
		s.awaitProblems(nil, nil)
	})
	all.openAndKeyed("a peer is switched off", func(t *testing.T, s *site) {
		a, b := onLAN(t, "10.9.0.1/24", "10.9.0.2/24")
		s.a, s.b = s.start(1, a, Config{}), s.start(2, b, Config{})
		s.talk()
		s.b.Stop()
		s.expectCalm(s.a)
	})
	all.run("another fleet has a firewall", fleetKeys, func(t *testing.T, s *site) {
		a, b := onLAN(t, "10.9.0.1/24", "10.9.0.2/24")
		denyInbound(b)
		startOn(t, s.Driver, b, 2, Config{}, []secure.Key{{2}})
		s.expectCalm(s.start(1, a, Config{}))
	})
}

func TestOnlyNewBeaconsFromTheirOwnAddressCount(t *testing.T) {
	t.Parallel()
	all := scenarios{t: t}
	defer all.Wait()
	// The sender shares one of its keys, and answers nothing.
	member, err := secure.New(transport.Host{}, nil, []secure.Key{{2}, fleetKeys[0]})
	testenv.Check(t, err)
	for name, c := range map[string]struct {
		source      string
		first, step uint32
		alarm       bool
	}{
		"new beacons":               {"10.9.0.2", 1001, 1, true},
		"another machine's beacons": {"10.9.0.3", 1001, 1, false},
		"one beacon, repeated":      {"10.9.0.2", 1001, 0, false},
		"earlier beacons":           {"10.9.0.2", 1, 1, false},
	} {
		all.run(name, fleetKeys, func(t *testing.T, s *site) {
			a, b := onLAN(t, "10.9.0.1/24", "10.9.0.2/24")
			s.a = s.start(1, a, Config{})
			var conn *net.UDPConn
			var err error
			b.Do(func() { conn, err = net.ListenUDP("udp4", nil) })
			testenv.Check(t, err)
			defer conn.Close()
			send := func(beat uint32) {
				packet := beacon{announcement, 7, wire.NodeID{}, beat}.full(member, netip.MustParseAddr(c.source))
				_, err := conn.WriteToUDPAddrPort(packet, netip.MustParseAddrPort("10.9.0.255:7147"))
				testenv.Check(t, err)
			}
			send(1000)
			s.For(2 * missedBeacons * beaconMS) // so that the neighbour is forgotten
			alarmed := false
			for i := uint32(0); i < 2*patience && !alarmed; i++ {
				send(c.first + i*c.step)
				alarmed = s.Within(beaconMS, func() bool { return s.a.Problems() != nil })
			}
			if alarmed != c.alarm {
				t.Fatalf("problems: %v", s.a.Problems())
			}
		})
	}
}
