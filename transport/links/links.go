// Package links opens the links that a config file lists, as one transport.
package links

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/tines/tines/transport"
	"github.com/tines/tines/transport/mux"
	"github.com/tines/tines/transport/secure"
)

// Validate names the first fault in a list of links that no machine could start.
func Validate(configs []Config) error {
	if len(configs) > mux.MaxMembers {
		return fmt.Errorf("links: there are %d, and the limit is %d", len(configs), mux.MaxMembers)
	}
	for i, c := range configs {
		if err := c.Validate(); err != nil {
			return fmt.Errorf("links[%d]: %w", i, err)
		}
		if other := slices.IndexFunc(configs[:i], c.clashes); other >= 0 {
			return fmt.Errorf("links[%d]: listen: links[%d] has the same port; give each its own", i, other)
		}
	}
	for i, c := range configs {
		if other := slices.IndexFunc(configs, c.listensAtDiscoveryOf); other >= 0 {
			return fmt.Errorf(`links[%d]: listen: its port is also the "discovery_port" of links[%d]; give each its own`, i, other)
		}
	}
	return nil
}

// Open starts the links. Those that are not open need at least one key. Only a
// wrong config is an error: a link that lacks its address, its port or its radio
// says so in its health, and keeps trying.
func Open(host transport.Host, keys []secure.Key, configs []Config) (*mux.Mux, error) {
	if err := Validate(configs); err != nil {
		return nil, err
	}
	keyed := slices.IndexFunc(configs, func(c Config) bool { return !c.Open })
	if keyed >= 0 && (len(keys) == 0 || len(keys) > secure.MaxKeys) {
		return nil, fmt.Errorf("links[%d]: a keyed link needs 1 to %d fleet keys, and has %d", keyed, secure.MaxKeys, len(keys))
	}
	var members []mux.Member
	for i, c := range configs {
		kind, _ := c.kind()
		name := cmp.Or(c.Name, kind.name)
		if slices.ContainsFunc(members, func(m mux.Member) bool { return m.Name == name }) {
			name = fmt.Sprintf("%s-%d", name, i+1)
		}
		link := startOrRetry(host, func() (transport.Link, error) { return c.start(host, keys) })
		members = append(members, mux.Member{Link: link, Filter: c.filter(), Name: name, Kind: kind.name, Open: c.Open})
	}
	return mux.New(host, members...), nil
}

func (c Config) start(host transport.Host, keys []secure.Key) (transport.Link, error) {
	kind, _ := c.kind()
	link, err := kind.open(host)
	if err != nil || c.Open {
		return link, err
	}
	keyed, err := secure.New(host, link, keys)
	if err != nil {
		return nil, errors.Join(err, link.Close())
	}
	return keyed, nil
}
