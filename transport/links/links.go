// Package links opens the links that a config file lists, as one transport.
package links

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/tines/tines/transport"
	"github.com/tines/tines/transport/ble"
	"github.com/tines/tines/transport/mux"
	"github.com/tines/tines/transport/secure"
	"github.com/tines/tines/transport/serial"
	"github.com/tines/tines/transport/udp"
	"github.com/tines/tines/wire"
)

// Each kind's own settings.
type (
	UDP    = udp.Config
	Serial = serial.Config
	BLE    = ble.Config
)

// Config describes one link.
type Config struct {
	// Kind is "udp", "serial" or "ble".
	Kind string `json:"kind"`
	// Name is what status calls the link. The default is its kind.
	Name string `json:"name,omitempty"`
	// Open turns off encryption, and lets anyone in range join.
	Open bool `json:"open,omitempty"`

	// Topics, if any, are the only prefixes sent over the link.
	Topics []string `json:"topics,omitempty"`
	// MaxPayload, if above 0, is the largest payload sent.
	MaxPayload int `json:"max_payload,omitempty"`
	// LatestOnly sends only each observer's latest fact on a topic, and mail.
	LatestOnly bool `json:"latest_only,omitempty"`

	UDP
	Serial
	BLE
}

type settings interface{ Validate() error }

// Validate names the first key that is wrong.
func (c Config) Validate() error {
	kinds := map[string]settings{"udp": c.UDP, "serial": c.Serial, "ble": c.BLE}
	if kinds[c.Kind] == nil {
		return fmt.Errorf(`kind: %q is not "udp", "serial" or "ble"`, c.Kind)
	}
	for kind, other := range kinds {
		if key := firstKeySet(other); kind != c.Kind && key != "" {
			return fmt.Errorf("%s: belongs to a %s link, and this one is %s", key, kind, c.Kind)
		}
	}
	if c.MaxPayload < 0 || c.MaxPayload > wire.MaxPayload {
		return fmt.Errorf("max_payload: %d is not from 1 to %d", c.MaxPayload, wire.MaxPayload)
	}
	for _, prefix := range c.Topics {
		if len(prefix) > wire.MaxTopic {
			return fmt.Errorf("topics: %q is longer than a topic's %d bytes", prefix, wire.MaxTopic)
		}
	}
	return kinds[c.Kind].Validate()
}

func firstKeySet(s settings) string {
	for field, value := range reflect.ValueOf(s).Fields() {
		if !value.IsZero() {
			key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			return key
		}
	}
	return ""
}

// Open starts the links. Those that are not open need at least one key. A radio
// that is absent is no error: its link says so in its health, and waits for it.
func Open(host transport.Host, keys []secure.Key, configs []Config) (*mux.Mux, error) {
	var members []mux.Member
	for i, c := range configs {
		link, err := c.open(host, keys)
		if err != nil {
			return nil, errors.Join(fmt.Errorf("links[%d]: %w", i, err), mux.New(host, members...).Close())
		}
		name := cmp.Or(c.Name, c.Kind)
		if slices.ContainsFunc(members, func(m mux.Member) bool { return m.Name == name }) {
			name = fmt.Sprintf("%s-%d", name, i+1)
		}
		members = append(members, mux.Member{Link: link, Filter: c.filter(), Name: name, Kind: c.Kind, Open: c.Open})
	}
	return mux.New(host, members...), nil
}

func (c Config) open(host transport.Host, keys []secure.Key) (link transport.Link, err error) {
	if err := c.Validate(); err != nil {
		return nil, err
	}
	switch c.Kind {
	case "udp":
		link, err = udp.Open(host, c.UDP)
	case "serial":
		link, err = serial.Open(host, c.Serial)
	case "ble":
		link, err = ble.Open(host, c.BLE)
	}
	if err != nil || c.Open {
		return link, err
	}
	keyed, err := secure.New(host, link, keys)
	if err != nil {
		return nil, errors.Join(err, link.Close())
	}
	return keyed, nil
}

func (c Config) filter() transport.Filter {
	filter := transport.Filter{MaxPayload: c.MaxPayload, LatestOnly: c.LatestOnly}
	for _, prefix := range c.Topics {
		filter.Prefixes = append(filter.Prefixes, []byte(prefix))
	}
	return filter
}
