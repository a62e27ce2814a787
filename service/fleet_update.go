package service

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/tines/tines"
	"github.com/tines/tines/client"
	"github.com/tines/tines/internal/jsonfile"
	"github.com/tines/tines/internal/must"
	"github.com/tines/tines/robot"
)

// setting is a part of the common config that a file has or lacks as a whole.
type setting struct {
	name string
	// compare says how a config stands, and what edit would give it the setting.
	compare func(Config) (standing, jsonfile.Edit)
	// additive says that giving it to a file that lacks it undoes nobody's choice.
	additive bool
}

type standing int

const (
	hasIt standing = iota
	lacksIt
	hasAnother
)

// update gives the common settings to the machines' texts, and writes nothing.
func (f Fleet) update(machines []*machine, common Config, adding bool) error {
	for _, s := range settingsOf(common) {
		// Once one file has a setting, another that lacks it may have had it taken out.
		inUse := slices.ContainsFunc(machines, func(m *machine) bool {
			stands, _ := s.compare(m.config)
			return stands == hasIt
		})
		for _, m := range machines {
			switch stands, edit := s.compare(m.config); {
			case stands == hasIt:
			case f.OnConflict == ReplaceEdits, stands == lacksIt && (s.additive || !inUse):
				if err := m.apply(s.name, edit); err != nil {
					return fmt.Errorf("%s: %w", m.Path, err)
				}
			case f.OnConflict == KeepEdits, adding && inUse: // the same common config, given again for a new machine
				m.Differs = append(m.Differs, s.name)
			default:
				return fmt.Errorf("%w: %s differs in %s, perhaps by a hand edit, so no file was changed; "+
					"add --on-conflict keep or --on-conflict replace", ErrConfig, m.Path, s.name)
			}
		}
	}
	return nil
}

func (m *machine) apply(name string, edit jsonfile.Edit) (err error) {
	if m.text, err = edit.Apply(m.text); err != nil {
		return err
	}
	m.Updated = append(m.Updated, name)
	m.config, err = ReadConfig(bytes.NewReader(m.text))
	return err
}

// settingsOf splits a config into its signer rules, its robots' names and its other keys.
func settingsOf(common Config) (all []setting) {
	for _, rule := range common.Signers {
		all = append(all, signerSetting(rule))
	}
	for id, name := range common.Robots {
		all = append(all, nameSetting(id, name))
	}
	common.Name, common.Signers, common.Robots = "", nil, nil
	for key, value := range keysOf(common) {
		all = append(all, keySetting(key, value))
	}
	slices.SortFunc(all, func(a, b setting) int { return cmp.Compare(a.name, b.name) })
	return all
}

func keySetting(key string, value jsontext.Value) setting {
	edit := jsonfile.Edit{Pointer: "/" + key, Value: value}
	return setting{name: key, compare: func(c Config) (standing, jsonfile.Edit) {
		return standingOf(string(keysOf(c)[key]), string(value)), edit
	}}
}

func nameSetting(id tines.NodeID, name string) setting {
	return setting{name: "the name of " + id.String(), additive: true, compare: func(c Config) (standing, jsonfile.Edit) {
		if c.Robots == nil {
			return lacksIt, jsonfile.Set("/robots", map[tines.NodeID]string{id: name})
		}
		return standingOf(c.Robots[id], name), jsonfile.Set("/robots/"+id.String(), name)
	}}
}

func standingOf(has, want string) standing {
	switch has {
	case want:
		return hasIt
	case "":
		return lacksIt
	}
	return hasAnother
}

func signerSetting(rule robot.SignerRule) setting {
	return setting{name: fmt.Sprintf("the signers of %q", rule.Prefix), additive: true, compare: func(c Config) (standing, jsonfile.Edit) {
		i := signerIndex(c, rule.Prefix)
		switch {
		case c.Signers == nil:
			return lacksIt, jsonfile.Set("/signers", []robot.SignerRule{rule})
		case i < 0:
			return lacksIt, jsonfile.Set("/signers/-", rule)
		}
		edit := jsonfile.Set(fmt.Sprintf("/signers/%d/keys", i), rule.Keys)
		switch {
		case !containsAll(rule.Keys, c.Signers[i].Keys):
			return hasAnother, edit
		case !containsAll(c.Signers[i].Keys, rule.Keys):
			return lacksIt, edit
		}
		return hasIt, edit
	}}
}

func containsAll(keys, wanted []client.Hex) bool {
	for _, want := range wanted {
		if !slices.ContainsFunc(keys, func(k client.Hex) bool { return bytes.Equal(k, want) }) {
			return false
		}
	}
	return true
}

// keysOf returns the keys that a config sets, in a form that can be compared.
func keysOf(c Config) (keys map[string]jsontext.Value) {
	must.Do(json.Unmarshal(must.Get(json.Marshal(c, json.Deterministic(true))), &keys))
	return keys
}
