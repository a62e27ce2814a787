package main

import (
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/tines/tines/internal/must"
	"github.com/tines/tines/robot"
	"github.com/tines/tines/service"
)

// desk is a fleet folder with a base, r1 and r2, of which the base signs task/.
type desk struct{ host }

func newDesk(t *testing.T, common string) desk {
	d := desk{newHost(t, "")}
	d.fleet("wrote", 0, "base", "--robots", "2", "--signer", "task/=base", "--common", d.common(common))
	return d
}

func (d desk) fleet(want string, code int, args ...string) {
	d.t.Helper()
	before := d.files()
	d.says(want, code, "", append([]string{"fleet", d.path("fleet")}, args...)...)
	if code != 0 && !maps.Equal(before, d.files()) {
		d.t.Errorf("%q was refused, and yet changed the folder", args)
	}
}

func (d desk) files() map[string]string {
	files := map[string]string{}
	for _, path := range must.Get(filepath.Glob(d.path("fleet/*"))) {
		files[filepath.Base(path)] = string(must.Get(os.ReadFile(path)))
	}
	return files
}

func (d desk) common(text string) string {
	must.Do(os.WriteFile(d.path("common.json"), []byte(text), 0o600))
	return d.path("common.json")
}

func (d desk) config(name string) service.Config {
	return must.Get(service.LoadConfig(d.path("fleet/" + name + ".json")))
}

func (d desk) edit(file, old, replacement string) {
	must.Do(os.WriteFile(d.path("fleet/"+file), []byte(strings.Replace(d.files()[file], old, replacement, 1)), 0o600))
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func TestFleetGivesASignerToEveryFile(t *testing.T) {
	d := newDesk(t, "{}")
	d.edit("r1.json", "{", "\ufeff{\r\n// a small card\r\n\"max_facts\": 500,")
	want := d.config("r1")
	d.fleet(`r2.json  (changed the signers of "upd/")`, 0, "--signer", "upd/=base")
	want.Signers = append(want.Signers, robot.SignerRule{Prefix: "upd/", Keys: want.Signers[0].Keys})
	same(t, "r1", d.config("r1"), want)
	same(t, "the base's signers", d.config("base").Signers, want.Signers)
	same(t, "has its comment", strings.Contains(d.files()["r1.json"], "// a small card"), true)
	same(t, "mode", must.Get(os.Stat(d.path("fleet/r1.json"))).Mode().Perm(), 0o600)

	d.fleet("r1.json", 0, "scout", "--signer", "task/=base", "--signer", "task/=scout")
	same(t, "signers of task/", len(d.config("r1").Signers[0].Keys), 2)
	same(t, "the scout's signers", d.config("scout").Signers, d.config("r1").Signers)
	d.fleet("--on-conflict", exitUsage, "--signer", "task/=scout")
	d.fleet("changed", 0, "--signer", "task/=scout", "--on-conflict", "replace")
	same(t, "signers of task/", d.config("r1").Signers[0].Keys, d.config("base").Signers[0].Keys[:1])

	d.edit("r2.json", `"name"`, `"title"`)
	d.fleet("r2.json: invalid config", exitUsage, "--signer", "map/=base")
}

func TestFleetGivesCommonSettingsToEveryFileAndKeepsEdits(t *testing.T) {
	d := newDesk(t, `{"max_facts": 1000, "copies": 4}`)
	d.edit("r1.json", `"max_facts": 1000`, `"max_facts": 500`)
	d.edit("base.json", `"max_facts": 1000,`, "")
	bounds := func() []int {
		return []int{d.config("base").MaxFacts, d.config("r1").MaxFacts, d.config("r2").MaxFacts, d.config("r3").MaxFacts}
	}
	d.fleet("r1.json  (still differs in max_facts)", 0, "r3", "--common", d.path("common.json"))
	same(t, "bounds", bounds(), []int{0, 500, 1000, 1000})

	more := d.common(`{"max_facts": 1000, "priorities": [{"prefix": "alarm/", "level": 9}], "robots": {"` + strings.Repeat("ab", 16) + `": "crane"}}`)
	d.fleet("base.json differs in max_facts", exitUsage, "--common", more)
	d.fleet("r2.json  (changed priorities, the name of abab", 0, "--common", more, "--on-conflict", "keep")
	same(t, "bounds", bounds(), []int{0, 500, 1000, 1000})
	same(t, "priorities", d.config("r1").Priorities, []robot.PriorityRule{{Prefix: "alarm/", Level: 9}})

	d.fleet("differs in max_facts", exitUsage, "r4", "--common", d.common(`{"max_facts": 2000}`))
	d.fleet("changed max_facts", 0, "--common", d.path("common.json"), "--on-conflict", "replace")
	same(t, "bounds", bounds(), []int{2000, 2000, 2000, 2000})
	same(t, "copies", d.config("r1").Copies, 4)
}

func TestFleetNeverGivesANewMachineAnotherKey(t *testing.T) {
	d := newDesk(t, "{}")
	key := d.files()["fleet.key"]
	must.Do(os.Remove(d.path("fleet/fleet.key")))
	d.fleet("wrote", 0, "r3")
	same(t, "fleet.key", d.files()["fleet.key"], key)
	same(t, "r3's key", d.config("r3").FleetKeys, d.config("base").FleetKeys)

	d.edit("r1.json", strings.TrimSpace(key), strings.Repeat("07", 32))
	d.fleet("r1.json has none of the keys", exitUsage, "r4")
	must.Do(os.Remove(d.path("fleet/fleet.key")))
	d.fleet("different fleet_keys", exitUsage, "r4")
}
