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

// Open starts the links. Those that are not open need at least one key. A radio
// that is absent is no error: its link says so in its health, and waits for it.
func Open(host transport.Host, keys []secure.Key, configs []Config) (*mux.Mux, error) {
	var members []mux.Member
	for i, c := range configs {
		member, err := c.open(host, keys)
		if err != nil {
			return nil, errors.Join(fmt.Errorf("links[%d]: %w", i, err), mux.New(host, members...).Close())
		}
		if slices.ContainsFunc(members, func(m mux.Member) bool { return m.Name == member.Name }) {
			member.Name = fmt.Sprintf("%s-%d", member.Name, i+1)
		}
		members = append(members, member)
	}
	return mux.New(host, members...), nil
}

func (c Config) open(host transport.Host, keys []secure.Key) (mux.Member, error) {
	if err := c.Validate(); err != nil {
		return mux.Member{}, err
	}
	kind, _ := c.kind()
	link, err := kind.open(host)
	if err != nil {
		return mux.Member{}, err
	}
	member := mux.Member{Link: link, Filter: c.filter(), Name: cmp.Or(c.Name, kind.name), Kind: kind.name, Open: c.Open}
	if c.Open {
		return member, nil
	}
	if member.Link, err = secure.New(host, link, keys); err != nil {
		return mux.Member{}, errors.Join(err, link.Close())
	}
	return member, nil
}
