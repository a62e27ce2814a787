package udp

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tines/tines/transport"
	"github.com/tines/tines/wire"
)

const (
	// missedEchoes of our own broadcasts in a row show a firewall.
	missedEchoes = 2 * missedBeacons
	// maxNamed is how many neighbours a problem names.
	maxNamed = 8
)

// Health lists what keeps the link from looking for peers, or from reaching those that it hears.
func (l *Link) Health() []transport.Problem {
	neighbours := slices.Collect(maps.Values(l.byAddr))
	return slices.Concat(l.machineProblems(neighbours), l.nameProblems(), l.neighbourProblems(neighbours))
}

// openPorts is the step that a firewall calls for.
func (l *Link) openPorts() string {
	if l.sockets.discovery == nil {
		return fmt.Sprintf("let UDP port %d through the firewall", l.LocalAddr().Port())
	}
	return fmt.Sprintf("let UDP ports %d and %d through the firewall", l.LocalAddr().Port(), l.config.DiscoveryPort)
}

func (l *Link) machineProblems(neighbours []*neighbour) (health []transport.Problem) {
	if l.sockets.discovery != nil && l.due != 0 && len(l.lans) == 0 {
		health = append(health, transport.Problem{
			Code: "no_network", Text: "no interface that may be used is up with an IPv4 subnet, so no beacon is sent",
			Next: `join a network, or check "interfaces"; the link starts by itself when one is up`,
		})
	}
	if err := l.sockets.refusal.Load(); err != nil {
		health = append(health, transport.Problem{Code: "send_forbidden", Text: (*err).Error(), Next: l.openPorts()})
	}
	if l.unechoed > missedEchoes && !slices.ContainsFunc(neighbours, (*neighbour).reached) {
		health = append(health, transport.Problem{
			Code: "inbound_blocked", Text: "this machine does not hear even its own beacons, so its firewall drops those of other robots too",
			Next: l.openPorts() + `, or list the other robots under "peers"`,
		})
	}
	return health
}

func (l *Link) nameProblems() (health []transport.Problem) {
	for _, p := range l.peers {
		if r := p.resolution.Load(); r.err != nil && r.addrs == nil {
			health = append(health, transport.Problem{
				Code: "unknown_host", Text: fmt.Sprintf("peer %q does not resolve: %v", p.name, r.err),
				Next: "check the name, or list an IP address; the link keeps trying",
			})
		}
	}
	return health
}

func (l *Link) neighbourProblems(neighbours []*neighbour) (health []transport.Problem) {
	keyed := func(n *neighbour) bool { return n.instance != 0 && n.id == wire.NodeID{} }
	if l.badge == nil && slices.ContainsFunc(neighbours, keyed) {
		health = append(health, transport.KeyedPeerProblem())
	}
	if deaf := l.unreachable(neighbours); len(deaf) > 0 {
		health = append(health, l.unreachableProblem(deaf))
	}
	return health
}

// unreachable returns the robots that are still heard, and that no network reaches.
func (l *Link) unreachable(neighbours []*neighbour) (deaf []*neighbour) {
	reached, now := map[uint64]bool{}, l.host.Now()
	for _, n := range neighbours {
		reached[n.instance] = reached[n.instance] || n.reached()
	}
	for _, n := range neighbours {
		if n.reach.oneWay && !reached[n.instance] && now < n.beaconed+missedBeacons*l.interval {
			deaf = append(deaf, n)
		}
	}
	slices.SortFunc(deaf, func(a, b *neighbour) int { return a.remote.Compare(b.remote) })
	return deaf
}

func (l *Link) unreachableProblem(deaf []*neighbour) transport.Problem {
	var names []string
	for _, n := range deaf[:min(len(deaf), maxNamed)] {
		names = append(names, n.remote.String())
	}
	if len(deaf) > maxNamed {
		names = append(names, fmt.Sprintf("and %d more", len(deaf)-maxNamed))
	}
	next := l.openPorts() + " of both machines; if they are open, check the routes each way, and that the Wi-Fi does not isolate its clients"
	if slices.ContainsFunc(deaf, func(n *neighbour) bool { return n.nic != 0 }) {
		next = "give both machines the same subnet and netmask, as that address is outside this machine's; " + next
	}
	return transport.Problem{Code: "unreachable_peer", Text: "heard, but does not answer: " + strings.Join(names, ", "), Next: next}
}
