package links

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"

	"github.com/tines/tines/transport"
	"github.com/tines/tines/transport/ble"
	"github.com/tines/tines/transport/internal/hostport"
	"github.com/tines/tines/transport/serial"
	"github.com/tines/tines/transport/tcp"
	"github.com/tines/tines/transport/udp"
	"github.com/tines/tines/wire"
)

// Config describes one link. In JSON it is one flat object, whose "kind" says
// which other keys it may have:
//
//	{"kind": "udp", "open": true, "listen": "127.0.0.1:7146"}
//	Config{Open: true, UDP: &udp.Config{Listen: "127.0.0.1:7146"}}
type Config struct {
	// Exactly one of these is set, and gives the link its kind.
	UDP    *udp.Config    `json:"-"`
	TCP    *tcp.Config    `json:"-"`
	Serial *serial.Config `json:"-"`
	BLE    *ble.Config    `json:"-"`

	// Name is what status calls the link. The default is its kind.
	Name string `json:"name"`
	// Open turns off encryption, and lets anyone in range join.
	Open bool `json:"open"`

	// Topics, if any, are the only prefixes sent over the link.
	Topics []string `json:"topics"`
	// MaxPayload, if above 0, is the largest payload sent.
	MaxPayload int `json:"max_payload"`
	// LatestOnly sends only each observer's latest fact on a topic, and mail.
	LatestOnly bool `json:"latest_only"`
}

// kind is the part of a Config that depends on the kind of link.
type kind struct {
	name     string
	settings settings
	open     func(transport.Host) (transport.Link, error)
}

type settings interface{ Validate() error }

func appendKind[S settings, L transport.Link](kinds []kind, name string, s *S, open func(transport.Host, S) (L, error)) []kind {
	if s == nil {
		return kinds
	}
	return append(kinds, kind{name, *s, func(host transport.Host) (transport.Link, error) { return open(host, *s) }})
}

func (c Config) kind() (kind, error) {
	kinds := appendKind(nil, "udp", c.UDP, udp.Open)
	kinds = appendKind(kinds, "tcp", c.TCP, tcp.Open)
	kinds = appendKind(kinds, "serial", c.Serial, serial.Open)
	kinds = appendKind(kinds, "ble", c.BLE, ble.Open)
	if len(kinds) != 1 {
		return kind{}, errors.New("kind: exactly one of UDP, TCP, Serial and BLE must be set")
	}
	return kinds[0], nil
}

// Validate names the first key that is wrong.
func (c Config) Validate() error {
	kind, err := c.kind()
	if err != nil {
		return err
	}
	if c.MaxPayload < 0 || c.MaxPayload > wire.MaxPayload {
		return fmt.Errorf("max_payload: %d is not from 1 to %d", c.MaxPayload, wire.MaxPayload)
	}
	for _, prefix := range c.Topics {
		if len(prefix) > wire.MaxTopic {
			return fmt.Errorf("topics: %q is longer than a topic's %d bytes", prefix, wire.MaxTopic)
		}
	}
	// Only a program that opens a tcp link itself can learn a port that the system chose.
	if network, at := c.listensAt(); network == "tcp" && at.IsValid() && at.Port() == 0 {
		return fmt.Errorf(`listen: %q has no port that others could call; give one, like "0.0.0.0:%d"`, c.TCP.Listen, tcp.DefaultPort)
	}
	return kind.settings.Validate()
}

func (c Config) filter() transport.Filter {
	filter := transport.Filter{MaxPayload: c.MaxPayload, LatestOnly: c.LatestOnly}
	for _, prefix := range c.Topics {
		filter.Prefixes = append(filter.Prefixes, []byte(prefix))
	}
	return filter
}

// listensAt returns the port that the link takes for itself, which is 0 if none.
func (c Config) listensAt() (network string, at netip.AddrPort) {
	switch {
	case c.TCP != nil:
		network = "tcp"
		at, _ = hostport.Local(c.TCP.Listen)
	case c.UDP != nil:
		network = "udp"
		at, _ = hostport.Local(cmp.Or(c.UDP.Listen, fmt.Sprint(":", udp.DefaultPort)))
	}
	return network, at
}

// listensAtDiscoveryOf says whether the link listens at the port where another takes beacons.
func (c Config) listensAtDiscoveryOf(other Config) bool {
	network, at := c.listensAt()
	return network == "udp" && other.UDP != nil && other.UDP.DiscoversAt(at)
}

// clashes says whether two links need the same port, so that one could never start.
func (c Config) clashes(other Config) bool {
	network, a := c.listensAt()
	otherNetwork, b := other.listensAt()
	overlap := a.Addr() == b.Addr() || a.Addr().IsUnspecified() || b.Addr().IsUnspecified()
	return network == otherNetwork && a.Port() != 0 && a.Port() == b.Port() && overlap
}
