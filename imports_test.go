package tines_test

import (
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tines/tines/internal/must"
)

const module = "github.com/tines/tines"

// imports returns what each package of the module imports, leaving out tests. The module's
// packages are named by their folders, and its root is ".".
func imports(args ...string) map[string][]string {
	args = append([]string{"list", "-f", `{{.ImportPath}} {{join .Imports " "}}`}, args...)
	all := map[string][]string{}
	for line := range strings.Lines(string(must.Get(exec.Command("go", args...).Output()))) {
		if strings.HasPrefix(line, module) {
			names := strings.Fields(strings.NewReplacer(module+"/", "./", module, ".").Replace(line))
			all[names[0]] = names[1:]
		}
	}
	return all
}

// layers is the core, from the bottom up. A package imports only from the layers below its own.
var layers = [][]string{
	{"./wire", "./internal/table"},
	{"./internal/delta"},
	{"./store", "./transport", "./internal/packet", "./internal/bbr"},
	{"./internal/index", "./internal/downtime", "./internal/fragment"},
	{"./internal/ledger", "./internal/reconcile"},
	{"./internal/custody"},
	{"./internal/session"},
	{"./internal/fast", "./internal/classic"},
	{"./internal/exchange"},
	{"."},
}

func layerOf(name string) int {
	return slices.IndexFunc(layers, func(layer []string) bool { return slices.Contains(layer, name) })
}

func TestTheCoreImportsOnlyWhatFirmwareCanLink(t *testing.T) {
	allowed := strings.Fields("bytes cmp encoding/binary encoding/hex errors math math/bits math/rand/v2 slices time golang.org/x/crypto/blake2s")
	for name, imported := range imports("-deps", ".") {
		for _, other := range imported {
			below := layerOf(other) >= 0 && layerOf(other) < layerOf(name)
			if !below && !slices.Contains(allowed, other) {
				t.Errorf("%s imports %s", name, other)
			}
		}
	}
}

func TestOnlyTheCoreImportsItsInternals(t *testing.T) {
	for name, imported := range imports("./...") {
		for _, other := range imported {
			if layerOf(name) < 0 && layerOf(other) >= 0 && strings.HasPrefix(other, "./internal/") {
				t.Errorf("%s imports %s", name, other)
			}
		}
	}
}

func TestTheServiceKnowsNothingOfROS(t *testing.T) {
	packages := imports("-deps", "./service")
	equal(t, packages["./robot"] != nil, true)
	for name := range packages {
		if strings.Contains(name, "/ros") {
			t.Errorf("the service links %s", name)
		}
	}
}

func TestTheTagNoclassicLeavesClassicOut(t *testing.T) {
	equal(t, imports("-deps", ".")["./internal/classic"] != nil, true)
	equal(t, imports("-tags=noclassic", "-deps", ".")["./internal/classic"] == nil, true)
}

// An alias or an embedded field would hide its members from `go doc`, since nobody can look
// them up in an internal package.
func TestNoPublicTypeBorrowsAnInternalOne(t *testing.T) {
	for name, imported := range imports("./...") {
		if strings.Contains(name, "/internal") || len(imported) == 0 {
			continue
		}
		doc := string(must.Get(exec.Command("go", "doc", "-all", name).Output()))
		for _, other := range imported {
			borrowed := regexp.MustCompile(`(?m)^(type \w+ = |\t\*?)` + path.Base(other) + `\.[A-Z]\w*$`)
			if found := borrowed.FindString(doc); strings.Contains(other, "/internal/") && found != "" {
				t.Errorf("%s has %q", name, found)
			}
		}
	}
}
