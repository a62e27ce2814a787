package udp

import (
	"net"
	"net/netip"
	"path"
	"slices"
)

// lan is an IPv4 network that discovery uses.
type lan struct {
	// subnet holds this machine's address there.
	subnet netip.Prefix
	nic    int
}

// findLANs lists those that are up right now. Beacons are broadcast, which unlike
// multicast has no groups to rejoin when they change.
func findLANs(patterns []string, listen netip.Addr) (found []lan) {
	const usable = net.FlagUp | net.FlagRunning | net.FlagBroadcast
	interfaces, _ := net.Interfaces() // none is reported as a problem
	for _, nic := range interfaces {
		matches := func(pattern string) bool { ok, _ := path.Match(pattern, nic.Name); return ok }
		if nic.Flags&usable != usable || len(patterns) > 0 && !slices.ContainsFunc(patterns, matches) {
			continue
		}
		addrs, _ := nic.Addrs() // it may have just gone
		for _, addr := range addrs {
			subnet, err := netip.ParsePrefix(addr.String())
			if err != nil || !subnet.Addr().Is4() || subnet.Bits() >= 31 || !listen.IsUnspecified() && listen != subnet.Addr() {
				continue
			}
			same := func(other lan) bool { return other.nic == nic.Index && other.subnet.Masked() == subnet.Masked() }
			if !slices.ContainsFunc(found, same) {
				found = append(found, lan{subnet, nic.Index})
			}
		}
	}
	return found
}

func (on lan) routeTo(remote netip.AddrPort) route {
	return route{remote: remote, local: on.subnet.Addr(), nic: on.nic}
}

// announce sends a beacon to each LAN.
func (l *Link) announce() {
	l.lans = findLANs(l.config.Interfaces, l.LocalAddr().Addr())
	for _, on := range l.lans {
		everyone := netip.AddrPortFrom(broadcastAddr(on.subnet), uint16(l.config.DiscoveryPort))
		l.sockets.beacons.Put(outgoing{on.routeTo(everyone), l.beacon(announcement).full(l.stamper, on.subnet.Addr())})
	}
}

func (l *Link) inSubnet(addr netip.AddrPort) bool {
	return slices.ContainsFunc(l.lans, func(on lan) bool { return on.subnet.Contains(addr.Addr()) })
}

// wayBack returns the route to the sender of a datagram, and false for a broadcast from
// no LAN of ours.
func (l *Link) wayBack(d incoming) (route, bool) {
	if !d.discovery {
		return route{remote: d.from, local: d.local}, true
	}
	if l.inSubnet(d.from) {
		return route{remote: d.from}, true
	}
	// The sender shares a wire with us but not a netmask, so the routing table may not know it.
	i := slices.IndexFunc(l.lans, func(on lan) bool { return on.nic == d.wire })
	if i < 0 {
		return route{}, false
	}
	return l.lans[i].routeTo(d.from), true
}
