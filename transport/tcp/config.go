package tcp

import (
	"errors"
	"fmt"

	"github.com/tines/tines/transport/internal/hostport"
)

// DefaultPort is that of a peer that is listed without one.
const DefaultPort = 7148

// Config describes a TCP link. It needs Listen, Peers or both.
type Config struct {
	// Listen is the "address:port" at which to take calls. By default none are taken.
	Listen string `json:"listen,omitempty"`
	// Peers are hosts to keep calling, as "host" or "host:port".
	Peers []string `json:"peers,omitempty"`
}

// Validate names the first key that is wrong.
func (c Config) Validate() error {
	if c.Listen == "" && len(c.Peers) == 0 {
		return errors.New(`peers: missing; a tcp link needs "peers" to call, or "listen" to be called`)
	}
	if _, err := hostport.Local(c.Listen); err != nil && c.Listen != "" {
		return fmt.Errorf(`listen: %q is not an IP address and port, like "0.0.0.0:%d"`, c.Listen, DefaultPort)
	}
	for _, peer := range c.Peers {
		host, _, ok := hostport.Remote(peer, DefaultPort)
		if !ok || !hostport.IsHost(host) {
			return fmt.Errorf(`peers: %q is not a host or a host and port, like "office.example.net:%d"`, peer, DefaultPort)
		}
		if hostport.IsWildcard(host) {
			return fmt.Errorf(`peers: %q names no machine; give the address of the one to call`, peer)
		}
	}
	return nil
}
