package udp

import (
	"cmp"
	"fmt"
	"net/netip"
	"path"
	"strconv"

	"github.com/tines/tines/transport/internal/hostport"
)

// The ports used unless a Config says otherwise.
const (
	DefaultPort          = 7146
	DefaultDiscoveryPort = 7147
)

// Config describes a UDP link. The zero value finds its peers on the LAN.
type Config struct {
	// Listen is "address:port". The default is DefaultPort on every address.
	Listen string `json:"listen,omitempty"`
	// Peers are hosts to keep calling, as "host" or "host:port".
	Peers []string `json:"peers,omitempty"`
	// Discover says whether to beacon on the LAN. The default is to do so unless
	// Peers lists someone.
	Discover *bool `json:"discover,omitempty"`
	// Interfaces limits discovery to names that match one of these, like "wl*".
	Interfaces []string `json:"interfaces,omitempty"`
	// DiscoveryPort is where beacons go. A fleet must agree on it.
	DiscoveryPort int `json:"discovery_port,omitempty"`
	// BeaconMS is the time between beacons, 1000 by default. A peer is lost
	// after five times that in silence.
	BeaconMS int `json:"beacon_ms,omitempty"`
}

// Validate names the first key that is wrong.
func (c Config) Validate() error {
	if _, err := c.listenAddr(); err != nil {
		return fmt.Errorf(`listen: %q is not an IP address and port, like "0.0.0.0:%d"`, c.Listen, DefaultPort)
	}
	for _, peer := range c.Peers {
		t, ok := parseTarget(peer)
		if !ok {
			return fmt.Errorf(`peers: %q is not a host or a host and port, like "10.0.0.2:%d"`, peer, DefaultPort)
		}
		if hostport.IsWildcard(t.host) {
			return fmt.Errorf(`peers: %q names no machine; give the address of the one to call`, peer)
		}
	}
	for _, pattern := range c.Interfaces {
		if _, err := path.Match(pattern, ""); err != nil {
			return fmt.Errorf("interfaces: %q: %w", pattern, err)
		}
	}
	if c.DiscoveryPort < 0 || c.DiscoveryPort > 65535 {
		return fmt.Errorf("discovery_port: %d is not from 1 to 65535", c.DiscoveryPort)
	}
	if listen, _ := c.listenAddr(); c.DiscoversAt(listen) {
		return fmt.Errorf(`listen: port %d is also the "discovery_port"; give each its own`, listen.Port())
	}
	if c.BeaconMS != 0 && (c.BeaconMS < 10 || c.BeaconMS > 3_600_000) {
		return fmt.Errorf("beacon_ms: %d is not from 10 to 3600000", c.BeaconMS)
	}
	return nil
}

// DiscoversAt says whether discovery takes an address, so that no link can listen there.
// It takes its port on every IPv4 address.
func (c Config) DiscoversAt(at netip.AddrPort) bool {
	hasIPv4 := at.Addr().Unmap().Is4() || at.Addr().IsUnspecified()
	return c.discovers() && hasIPv4 && int(at.Port()) == cmp.Or(c.DiscoveryPort, DefaultDiscoveryPort)
}

func (c Config) listenAddr() (netip.AddrPort, error) {
	return hostport.Local(cmp.Or(c.Listen, ":"+strconv.Itoa(DefaultPort)))
}

func (c Config) discovers() bool {
	if listen, _ := c.listenAddr(); listen.Addr().IsLoopback() {
		return false
	}
	if c.Discover != nil {
		return *c.Discover
	}
	return len(c.Peers) == 0
}

// target is a listed peer.
type target struct {
	host string
	port uint16
}

func parseTarget(peer string) (target, bool) {
	host, port, ok := hostport.Remote(peer, DefaultPort)
	return target{host, port}, ok
}
