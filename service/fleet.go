package service

import (
	"bytes"
	"cmp"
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
	"github.com/tines/tines/internal/jsonfile"
	"github.com/tines/tines/internal/smallfile"
	"github.com/tines/tines/robot"
	"github.com/tines/tines/transport/secure"
)

// Fleet is the plan of a folder with one config file for each machine.
type Fleet struct {
	Dir   string
	Names []string
	// Common is what every config has.
	Common Config
	// Signers maps a topic prefix to the names of those who may write under it.
	Signers map[string][]string
	// OnConflict says what to do with a file that differs from Common or Signers.
	OnConflict Conflict
}

// Conflict is a way to treat a setting that someone may have edited by hand.
type Conflict string

// The ways.
const (
	RefuseConflict Conflict = ""
	KeepEdits      Conflict = "keep"
	ReplaceEdits   Conflict = "replace"
)

// Member is one machine of a Fleet.
type Member struct {
	Name      string       `json:"name"`
	ID        tines.NodeID `json:"id"`
	PublicKey client.Hex   `json:"public_key"`
	Path      string       `json:"path"`
	// Created is false if the file was there.
	Created bool `json:"created"`
	// Updated and Differs name the settings that such a file was given, and those in which it kept its own.
	Updated []string `json:"updated,omitzero"`
	Differs []string `json:"differs,omitzero"`
}

// machine is a member and its file.
type machine struct {
	Member
	config Config
	text   []byte
}

// Write writes the files that are missing, each with the fleet's keys and a name and identity
// of its own, and brings Common and Signers to those that are there. A refusal changes nothing.
// It returns the machines named, and then any others that it has news of.
func (f Fleet) Write() ([]Member, error) {
	if c := f.Common; c.NodeID != nil || c.SigningKey != nil || c.KeyPath != "" || c.FleetKeys != nil {
		return nil, fmt.Errorf("%w: a common config cannot have node_id, signing_key, key_path or fleet_keys", ErrConfig)
	}
	old, err := readMachines(f.Dir)
	if err != nil {
		return nil, err
	}
	all, err := f.enlist(old)
	if err != nil {
		return nil, err
	}
	common, err := f.commonConfig(all)
	if err != nil {
		return nil, err
	}
	adding := len(all) > len(old)
	if err := f.update(old, common, adding); err != nil {
		return nil, err
	}
	common = inherit(common, all)
	if common.FleetKeys, err = f.keys(old, adding); err != nil {
		return nil, err
	}
	var members []Member
	for i, m := range all {
		if err := m.save(common); err != nil {
			return nil, err
		}
		if i < len(f.Names) || len(m.Updated)+len(m.Differs) > 0 || len(f.Names) == 0 {
			members = append(members, m.Member)
		}
	}
	return members, nil
}

// readMachines reads the files that hold an identity. The folder may have other JSON too.
func readMachines(dir string) (machines []*machine, err error) {
	files, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, file := range files {
		stem, isJSON := strings.CutSuffix(file.Name(), ".json")
		if !isJSON {
			continue
		}
		path := filepath.Join(dir, file.Name())
		text, err := smallfile.ReadRegular(path)
		if errors.Is(err, smallfile.ErrUnfit) {
			continue
		} else if err != nil {
			return nil, err
		}
		c, err := ReadConfig(bytes.NewReader(text))
		if err != nil && bytes.Contains(jsonfile.UTF8(text), []byte("signing_key")) {
			return nil, fmt.Errorf("%s: %w", path, err)
		} else if c.SigningKey == nil {
			continue
		}
		m, err := newMachine(cmp.Or(c.Name, stem), path, c)
		if err != nil {
			return nil, err
		}
		m.text = text
		machines = append(machines, m)
	}
	return machines, nil
}

func newMachine(name, path string, c Config) (*machine, error) {
	id, key, err := c.identity()
	if err != nil {
		return nil, err
	}
	return &machine{Member: Member{Name: name, ID: id, PublicKey: robot.PublicKey(key), Path: path}, config: c}, nil
}

func findMachine(machines []*machine, name string) *machine {
	for _, m := range machines {
		if strings.EqualFold(filepath.Base(m.Path), name+".json") {
			return m
		}
	}
	return nil
}

// enlist returns the machines named, with an identity for each new one, and then the rest.
func (f Fleet) enlist(old []*machine) (all []*machine, err error) {
	for _, name := range f.Names {
		if !ValidName(name) || findMachine(all, name) != nil {
			return nil, fmt.Errorf("%w: %q: each name is given once, and %s", ErrConfig, name, NameRule)
		}
		m := findMachine(old, name)
		if m == nil {
			path := filepath.Join(f.Dir, name+".json")
			if _, err := os.Lstat(path); err == nil {
				return nil, fmt.Errorf("%w: %s exists, and is not a config with a signing_key", ErrConfig, path)
			}
			if m, err = newMachine(name, path, Config{SigningKey: newSeed()}); err != nil {
				return nil, err
			}
			m.Created = true
		}
		all = append(all, m)
	}
	for _, m := range old {
		if !slices.Contains(all, m) {
			all = append(all, m)
		}
	}
	if len(all) == 0 {
		return nil, fmt.Errorf("%w: %s has no machines yet, so name some", ErrConfig, f.Dir)
	}
	return all, nil
}

// commonConfig is Common with the rules of Signers.
func (f Fleet) commonConfig(machines []*machine) (Config, error) {
	c := f.Common
	for _, prefix := range slices.Sorted(maps.Keys(f.Signers)) {
		rule := robot.SignerRule{Prefix: prefix}
		for _, name := range f.Signers[prefix] {
			signer := findMachine(machines, name)
			if signer == nil {
				return c, fmt.Errorf("%w: the signer %q is not in the fleet", ErrConfig, name)
			}
			rule.Keys = append(rule.Keys, signer.PublicKey)
		}
		c.Signers = append(slices.Clip(c.Signers), rule)
	}
	return c, c.Validate()
}

// inherit lists every machine in c, and adds the signer rules of earlier files,
// so that a machine added later is no easier to fool than the rest.
func inherit(c Config, machines []*machine) Config {
	robots := map[tines.NodeID]string{}
	maps.Copy(robots, c.Robots)
	for _, m := range machines {
		if ValidName(m.Name) {
			robots[m.ID] = m.Name
		}
		for _, rule := range m.config.Signers {
			if signerIndex(c, rule.Prefix) < 0 {
				c.Signers = append(slices.Clip(c.Signers), rule)
			}
		}
	}
	c.Robots = robots
	return c
}

func signerIndex(c Config, prefix string) int {
	return slices.IndexFunc(c.Signers, func(r robot.SignerRule) bool { return r.Prefix == prefix })
}

// keys returns the folder's fleet keys. A new machine must be able to talk to all the old ones.
func (f Fleet) keys(old []*machine, adding bool) ([]secure.Key, error) {
	path := filepath.Join(f.Dir, "fleet.key")
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) && len(old) > 0 {
		if !adding {
			return nil, nil
		}
		return recoverKeys(path, old)
	}
	keys, _, err := readFleetKeys(path)
	if err != nil || !adding {
		return keys, err
	}
	for _, m := range old {
		shared := slices.ContainsFunc(m.config.FleetKeys, func(k secure.Key) bool { return slices.Contains(keys, k) })
		if m.config.FleetKeys != nil && !shared {
			return nil, fmt.Errorf("%w: %s has none of the keys in %s, so a new machine could not talk to it; "+
				"give both the same key, or move the one that is out of date away", ErrConfig, m.Path, path)
		}
	}
	return keys, nil
}

// recoverKeys writes a lost key file again, from the machines' copies.
func recoverKeys(path string, machines []*machine) ([]secure.Key, error) {
	keyed := slices.DeleteFunc(slices.Clone(machines), func(m *machine) bool { return m.config.FleetKeys == nil })
	if len(keyed) == 0 {
		return nil, fmt.Errorf("%w: %s is missing, and no machine's file has fleet_keys; copy it back from a robot", ErrConfig, path)
	}
	keys := keyed[0].config.FleetKeys
	for _, m := range keyed {
		if !slices.Equal(m.config.FleetKeys, keys) {
			return nil, fmt.Errorf("%w: %s is missing, and %s and %s have different fleet_keys; write the right ones to it, one a line",
				ErrConfig, path, keyed[0].Path, m.Path)
		}
	}
	return keys, writeKeys(path, keys...)
}

func (m *machine) save(common Config) error {
	switch {
	case m.Created:
		common.Name, common.SigningKey = m.Name, m.config.SigningKey
		text, err := json.Marshal(common, jsontext.WithIndent("  "), json.Deterministic(true))
		if err != nil {
			return err
		}
		return createSecret(m.Path, append(text, '\n'))
	case len(m.Updated) > 0:
		return smallfile.Replace(m.Path, m.text)
	}
	return nil
}
