//go:build mcu

// Package rig runs the firmware in QEMU. scripts/test-mcu gives it its toolchain.
package rig

import (
	"go/token"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tines/tines/internal/testenv"
)

const (
	flashBudget = 128 << 10
	ramBudget   = 40 << 10
)

// The gate and the example are one test, as the budget needs figures from both.
func TestFirmware(t *testing.T) {
	t.Parallel()
	gate := build(t, checkout, "./firmware/gate").boot(t)
	example := build(t, checkout, "./firmware/example", "noclassic", "nocoding")
	if err := gate.qemu.Wait(); err != nil {
		t.Fatal("the gate failed:", err)
	}
	costs, passed := line(gate.output()), gate.await("gate: passed", 1)
	t.Logf("the gate's console:\n%s", costs)

	ready, last := exchange(t, example.boot(t))
	if made := last.figure(t, "allocations") - ready.figure(t, "allocations"); made != 0 {
		t.Errorf("the example made %d allocations after start-up", made)
	}

	source, err := os.ReadFile("../example/main.go")
	testenv.Check(t, err)
	constant := func(name string) int { return line(source).figure(t, name+`\s+=`) }
	if constant("peers") != 4 {
		t.Error("the budget is for 4 peers")
	}
	flash, globals := example.size(t)
	heap, stack := last.figure(t, "heap"), max(last.figure(t, "stack"), passed.figure(t, "stack"))
	perFact, perTopic, perMessage := costs.figure(t, "cost: fact"), costs.figure(t, "cost: topic"), costs.figure(t, "cost: message")
	forFacts := constant("facts")*perFact + constant("topics")*perTopic + constant("messages")*perMessage + constant("storeBytes")
	ram := globals + heap + stack - forFacts
	withCoding, _ := build(t, checkout, "./firmware/example", "noclassic").size(t)
	withAll, _ := build(t, checkout, "./firmware/example").size(t)
	t.Logf("flash: %d of %d bytes, or %d without the tag nocoding, and %d with no tag", flash, flashBudget, withCoding, withAll)
	t.Logf("RAM:   %d of %d bytes (globals %d, heap %d, peak stack %d)", ram, ramBudget, globals, heap-forFacts, stack)
	t.Logf("each stored fact: %d bytes and its encoding, %d more on a topic of its own, %d more if it is mail", perFact, perTopic, perMessage)
	t.Logf("with its store, the example takes %d bytes of RAM", ram+forFacts)
	if flash > flashBudget || ram > ramBudget {
		t.Error("the example is over its budget")
	}
}

func TestPlantedAllocationFailsTheGate(t *testing.T) {
	t.Parallel()
	module := t.TempDir()
	run(t, checkout, "sh", "-c", `cp -r go.mod go.sum *.go internal wire store transport firmware "$0"`, module)
	file := filepath.Join(module, "node.go")
	source, err := os.ReadFile(file)
	testenv.Check(t, err)
	const opening = "func (n *Node) SetDowntime(now Tick, gap time.Duration) {"
	planted := strings.Replace(string(source), opening, "var planted []byte\n"+opening+"planted = make([]byte, now); println(&planted[0])", 1)
	testenv.Check(t, os.WriteFile(file, []byte(planted), 0o600))

	b := build(t, module, "./firmware/gate").boot(t)
	if err := b.qemu.Wait(); err == nil || !strings.Contains(b.output(), "gate: expected no allocation") {
		t.Fatal("the gate missed an allocation in Node.SetDowntime")
	}
	t.Logf("with one allocation in Node.SetDowntime, the gate fails:\n%s", b.await("gate: downtime made 1 ", 1))
}

func TestGateReachesTheWholeAPI(t *testing.T) {
	t.Parallel()
	const module = "github.com/tines/tines"
	counts := t.TempDir()
	run(t, checkout, "env", "GOCOVERDIR="+counts, "go", "run", "-cover",
		"-coverpkg=.,./firmware/gate,./internal/...,./wire,./store", "./firmware/gate")
	for row := range strings.Lines(run(t, checkout, "go", "tool", "covdata", "func", "-i="+counts)) {
		fields := strings.Fields(row)
		file, function, covered := fields[0], fields[1], fields[2]
		name := function[strings.LastIndexByte(function, '.')+1:]
		switch {
		case file == "total":
			t.Log("the gate runs", covered, "of the statements in it and the core")
		// A growing store is not for firmware, and Error only returns constants.
		case filepath.Dir(file) == module && token.IsExported(name) && covered == "0.0%" && name != "NewMemStore" && name != "Error":
			t.Errorf("the gate never calls %s: add it to a stage in firmware/gate", function)
		}
	}
}
