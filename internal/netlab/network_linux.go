package netlab

import (
	"fmt"
	"net/netip"
	"os"
	"time"

	"github.com/tines/tines/internal/testenv"
)

// Cable joins two machines by a new interface on each, which is up and has no address.
func Cable(a *Machine, nameOnA string, b *Machine, nameOnB string) {
	a.t.Helper()
	a.IP("link add name %s type veth peer name %s netns /proc/%d/fd/%d; link set dev %[1]s up", nameOnA, nameOnB, os.Getpid(), b.namespace.Fd())
	b.IP("link set dev %s up", nameOnB)
}

// LAN is a switch. Its bridge is the interface "lan".
type LAN struct {
	*Machine
	ports int
}

// NewLAN returns a switch with nothing plugged in.
func NewLAN(t testenv.T) *LAN {
	t.Helper()
	l := &LAN{Machine: NewMachine(t)}
	l.IP("link add lan type bridge mcast_snooping 0; link set lan up")
	return l
}

// Plug gives a machine an interface on the LAN, with addresses like "10.9.0.1/24".
// It returns the name of the switch's port.
func (l *LAN) Plug(m *Machine, name string, addresses ...string) (port string) {
	l.t.Helper()
	l.ports++
	port = fmt.Sprint("port", l.ports)
	Cable(l.Machine, port, m, name)
	l.IP("link set dev %s master lan", port)
	for _, address := range addresses {
		m.IP("addr add %s dev %s", address, name)
	}
	return port
}

// Router forwards IPv4 and IPv6 between its hosts.
type Router struct {
	*Machine
	hosts int
}

// Host is a machine whose interface "eth0" leads to a router. The nth has the addresses
// 10.0.n.2/24 and fd00:n::2/64, and the router has those that end in 1.
type Host struct {
	*Machine
	IPv4, IPv6 netip.Addr
	// Port is the router's interface towards it.
	Port string
}

// NewRouter returns a router with no hosts.
func NewRouter(t testenv.T) *Router {
	t.Helper()
	r := &Router{Machine: NewMachine(t)}
	r.Sysctl("net/ipv4/ip_forward", "1")
	r.Sysctl("net/ipv6/conf/all/forwarding", "1")
	return r
}

// Attach makes a host on a subnet of its own.
func (r *Router) Attach() *Host {
	r.t.Helper()
	return r.AttachFar(0)
}

// AttachFar is Attach by a cable that has a round trip.
func (r *Router) AttachFar(roundTrip time.Duration) *Host {
	r.t.Helper()
	r.hosts++
	h := &Host{
		Machine: NewMachine(r.t), Port: fmt.Sprint("port", r.hosts),
		IPv4: netip.MustParseAddr(fmt.Sprintf("10.0.%d.2", r.hosts)), IPv6: netip.MustParseAddr(fmt.Sprintf("fd00:%d::2", r.hosts)),
	}
	const addresses = "addr add %s/24 dev %s; addr add %s/64 dev %[2]s nodad"
	if roundTrip == 0 {
		Cable(r.Machine, h.Port, h.Machine, "eth0")
	} else {
		near, far := r.tunnel(h.Port), h.tunnel("eth0")
		delay(near, far, roundTrip/2)
		delay(far, near, roundTrip/2)
	}
	r.IP(addresses, h.IPv4.Prev(), h.Port, h.IPv6.Prev())
	h.IP(addresses+"; route add default via %[4]s; route add default via %s", h.IPv4, "eth0", h.IPv6, h.IPv4.Prev(), h.IPv6.Prev())
	return h
}

// Masquerade puts a host behind NAT: others see the router's address, and only
// answers to its own packets reach it.
func (r *Router) Masquerade(h *Host) {
	r.t.Helper()
	r.NFT("table inet nat {\nchain out {\ntype nat hook postrouting priority srcnat\niifname %s masquerade\n}\n}", h.Port)
	r.Filter("forward", "oifname "+h.Port+" ct state new drop")
}
