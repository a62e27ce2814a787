package ble

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/tines/tines/wire"
)

// Config describes a Bluetooth LE link. The zero value meets anyone, on the
// first adapter.
type Config struct {
	// Adapter is a name like "hci0".
	Adapter string `json:"adapter,omitempty"`
	// Allow, if it or Peer names anyone, lists the only nodes to connect with.
	Allow []wire.NodeID `json:"allow,omitempty"`
	// Peer is the original's way to write a list of one.
	Peer *wire.NodeID `json:"peer,omitempty"`
	// Connections is how many robots it dials and holds at once. The default is 1,
	// which every adapter can do.
	Connections int `json:"connections,omitempty"`
}

const maxConnections = 32

var adapterName = regexp.MustCompile(`^(hci\d+)?$`)

// Validate names the first key that is wrong.
func (c Config) Validate() error {
	if !adapterName.MatchString(c.Adapter) {
		return fmt.Errorf(`adapter: %q is not a name like "hci0"`, c.Adapter)
	}
	if c.Connections < 0 || c.Connections > maxConnections {
		return fmt.Errorf("connections: %d is not from 1 to %d", c.Connections, maxConnections)
	}
	return nil
}

func (c Config) connections() int { return max(c.Connections, 1) }

func (c Config) allows(id wire.NodeID) bool {
	if c.Peer != nil && *c.Peer == id {
		return true
	}
	return c.Peer == nil && len(c.Allow) == 0 || slices.Contains(c.Allow, id)
}
