package service

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/tines/tines"
	"github.com/tines/tines/client"
	"github.com/tines/tines/robot"
)

// Fleet is the plan of a folder with one config file for each machine.
type Fleet struct {
	Dir   string
	Names []string
	// Common is what every config starts from.
	Common Config
	// Signers maps a topic prefix to the names of those who may write under it.
	Signers map[string][]string
}

// Member is one machine of a Fleet.
type Member struct {
	Name      string       `json:"name"`
	ID        tines.NodeID `json:"id"`
	PublicKey client.Hex   `json:"public_key"`
	Path      string       `json:"path"`
	// Created is false if the file was there, and so was left as it was.
	Created bool `json:"created"`
}

// Write writes the files that are missing, so that running it again adds
// machines. Each holds the fleet's keys, and a name and identity of its own.
func (f Fleet) Write() ([]Member, error) {
	if c := f.Common; c.NodeID != nil || c.SigningKey != nil || c.KeyPath != "" || c.FleetKeys != nil {
		return nil, fmt.Errorf("%w: a common config cannot have node_id, signing_key, key_path or fleet_keys", ErrConfig)
	}
	members, seeds, err := f.members()
	if err != nil {
		return nil, err
	}
	common := f.Common
	for _, prefix := range slices.Sorted(maps.Keys(f.Signers)) {
		rule := SignerRule{Prefix: prefix}
		for _, name := range f.Signers[prefix] {
			signer, _, err := f.member(name)
			if i := slices.Index(f.Names, name); i >= 0 {
				signer = members[i]
			} else if err != nil || signer.Created {
				return nil, errors.Join(fmt.Errorf("%w: the signer %q is not in the fleet", ErrConfig, name), err)
			}
			rule.Keys = append(rule.Keys, signer.PublicKey)
		}
		common.Signers = append(slices.Clip(common.Signers), rule)
	}
	if err := f.addKnown(&common, members); err != nil {
		return nil, err
	}
	if err := common.Validate(); err != nil {
		return nil, err
	}
	if common.FleetKeys, _, err = readFleetKeys(filepath.Join(f.Dir, "fleet.key")); err != nil {
		return nil, err
	}
	for i, m := range members {
		if !m.Created {
			continue
		}
		common.Name, common.SigningKey = m.Name, seeds[i]
		text, err := json.Marshal(common, jsontext.WithIndent("  "), json.Deterministic(true))
		if err != nil {
			return nil, err
		}
		if err := createSecret(m.Path, append(text, '\n')); err != nil {
			return nil, err
		}
	}
	return members, nil
}

// addKnown lists every machine in c, and adds the signer rules of earlier files,
// so that a machine added later is no easier to fool than the rest.
func (f Fleet) addKnown(c *Config, members []Member) error {
	files, err := os.ReadDir(f.Dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	robots := map[tines.NodeID]string{}
	maps.Copy(robots, c.Robots)
	for _, file := range files {
		if filepath.Ext(file.Name()) != ".json" {
			continue
		}
		earlier, err := LoadConfig(filepath.Join(f.Dir, file.Name()))
		if err != nil || earlier.SigningKey == nil || earlier.Name == "" {
			continue // not a machine's file
		}
		id, _, err := earlier.identity()
		if err != nil {
			return err
		}
		robots[id] = earlier.Name
		for _, rule := range earlier.Signers {
			if !slices.ContainsFunc(c.Signers, func(r SignerRule) bool { return r.Prefix == rule.Prefix }) {
				c.Signers = append(slices.Clip(c.Signers), rule)
			}
		}
	}
	for _, m := range members {
		robots[m.ID] = m.Name
	}
	c.Robots = robots
	return nil
}

func (f Fleet) members() (members []Member, seeds []client.Hex, err error) {
	taken := map[string]bool{}
	for _, name := range f.Names {
		if !ValidName(name) || taken[strings.ToLower(name)] {
			return nil, nil, fmt.Errorf("%w: %q: each name is given once, and %s", ErrConfig, name, NameRule)
		}
		taken[strings.ToLower(name)] = true
		m, seed, err := f.member(name)
		if err != nil {
			return nil, nil, err
		}
		members, seeds = append(members, m), append(seeds, seed)
	}
	return members, seeds, nil
}

// member reads a machine's identity from its file, or draws a new one.
func (f Fleet) member(name string) (m Member, seed client.Hex, err error) {
	m = Member{Name: name, Path: filepath.Join(f.Dir, name+".json")}
	c, err := LoadConfig(m.Path)
	switch m.Created = errors.Is(err, fs.ErrNotExist); {
	case m.Created:
		c.SigningKey = newSeed()
	case err != nil:
		return m, nil, err
	case c.SigningKey == nil:
		return m, nil, fmt.Errorf("%w: %s has no signing_key", ErrConfig, m.Path)
	}
	var key ed25519.PrivateKey
	m.ID, key, err = c.identity()
	m.PublicKey = robot.PublicKey(key)
	return m, c.SigningKey, err
}
