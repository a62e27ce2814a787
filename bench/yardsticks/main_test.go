package main

import (
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tines/tines/internal/telemetry"
	"github.com/tines/tines/sim"
)

// demanding is a section that measures random payloads against a limit.
func demanding(name string, least float64, checked bool) section {
	return section{name, checked, func(o *options) (*table, error) {
		t := newTable(name, "", "Payload", "Ideal", "tines", "Against the ideal", "Limit", "")
		return t, collection{"noise", sim.LoRa, []telemetry.Kind{telemetry.Random(64)}, least}.addTo(t, o.seeds)
	}}
}

func TestCheckFailsAndNamesEachMiss(t *testing.T) {
	o := &options{seeds: 1, fleetSeeds: 1, check: true}
	all := []section{demanding("first", 2, true), demanding("easy", 0.1, true), demanding("unchecked", 2, false), demanding("last", 3, true)}
	err := run(o, all, nil, io.Discard)
	if err == nil {
		t.Fatal("random bytes shrank by half")
	}
	lines := strings.Split(err.Error(), "\n")
	if len(lines) != 3 || !strings.Contains(lines[1], "first: Payload noise") || !strings.Contains(lines[2], "Limit 3.000") {
		t.Error(err)
	}
	if err := run(o, all, []string{"easy"}, io.Discard); err != nil {
		t.Errorf("with every limit met: %v", err)
	}
	o.check = false
	if err := run(o, all, nil, io.Discard); err != nil {
		t.Errorf("without --check: %v", err)
	}
}

func TestMeetingLastsUntilStrangersKnowEachOther(t *testing.T) {
	w, took, err := meet(sim.Config{Radio: sim.LoRa, Seed: 1}, 0, patience)
	if err != nil {
		t.Fatal(err)
	}
	if id, err := w.Robot(0).Resolve(w.Tick(0), "r001"); id != w.ID(1) || took.handshake == 0 || took.air <= took.handshake {
		t.Errorf("%+v, and r001 is %v (%v)", took, id, err)
	}
}

func TestHistoryGivesNoRobotAFaultToTellOf(t *testing.T) {
	history, err := heldBy(100, 1, 0, 1)
	if err != nil {
		t.Fatal(err)
	}
	w, _, err := meet(sim.Config{Radio: sim.LoRa, Seed: 1, History: history}, 0, patience)
	if err != nil {
		t.Fatal(err)
	}
	before := ownFacts(w, 0)
	if err := w.RunUntil(15 * time.Minute); err != nil || !slices.Equal(ownFacts(w, 0), before) {
		t.Errorf("a robot has more to say of itself (%v)", err)
	}
}
