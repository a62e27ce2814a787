package fleettest

import (
	"crypto/ed25519"
	"fmt"
	"math/rand/v2"
	"testing"
	"testing/cryptotest"
	"time"

	"github.com/tines/tines/internal/memdisk"
	"github.com/tines/tines/robot"
)

const never = time.Duration(1<<63 - 1)

// fleet is the machines, the air between them, and the true time.
type fleet struct {
	t       *testing.T
	verbose bool
	script  script
	seed    uint64
	now     time.Duration

	machines []*machine
	air
	model
}

func newFleet(t *testing.T, s script) *fleet {
	setup := s[0]
	f := &fleet{t: t, script: s, seed: uint64(setup.number(5))}
	cryptotest.SetGlobalRandom(t, f.seed)
	f.openAir(setup[2], float64(setup.number(3))/100)
	for i := range setup.number(1) {
		var seed [ed25519.SeedSize]byte
		copy(seed[:], fmt.Sprint(f.seed, i))
		cfg, diskSize := robot.Config{Name: fmt.Sprint("r", i), Key: ed25519.NewKeyFromSeed(seed[:])}, int64(64<<20)
		// Half of a small fleet is short of places for facts, and half of disk.
		if setup[4] == "small" && i%2 == 0 {
			cfg.MaxFacts = 2000
		} else if setup[4] == "small" {
			diskSize = 6 << 20
		}
		f.addMachine(cfg, memdisk.New(diskSize))
	}
	return f
}

// random returns a source of its own for each purpose, so that dropping one step of a
// script changes little of the rest.
func (f *fleet) random(purpose int) *rand.Rand { return rand.New(rand.NewPCG(f.seed, uint64(purpose))) }

func (f *fleet) play() {
	for _, m := range f.machines {
		m.start()
	}
	for _, s := range f.script[1:] {
		f.trace("%v", s)
		f.do(s)
		f.run(0)
		f.checkInSync()
		if f.broken != nil {
			return
		}
	}
	for _, m := range f.machines {
		m.disk.Unfill()
		m.filled = false
	}
	f.settle()
}

func (f *fleet) trace(format string, args ...any) {
	if f.verbose {
		f.t.Logf("%v: %s", f.now, fmt.Sprintf(format, args...))
	}
}

// run lets time pass.
func (f *fleet) run(d time.Duration) {
	for end, spins := f.now+d, 0; f.broken == nil; spins++ {
		f.deliver()
		next := never
		for _, m := range f.machines {
			m.work()
		}
		for _, m := range f.machines {
			next = min(next, m.nextWork())
		}
		next = max(min(next, f.nextDelivery()), f.now)
		f.require(spins < 200_000, "rest", "the robots ask to be polled without end")
		if next > end {
			f.now = end
			return
		}
		if next > f.now {
			f.now, spins = next, 0
		}
	}
}

// running returns the machines that can act now.
func (f *fleet) running() (all []*machine) {
	for _, m := range f.machines {
		if m.running() {
			all = append(all, m)
		}
	}
	return all
}

// settle ends the passing faults, keeps everyone in touch until all is quiet, and
// checks every promise. Then the robots part again.
func (f *fleet) settle() {
	for _, m := range f.machines {
		f.run(max(m.offUntil, m.stalledUntil, f.now) - f.now)
	}
	for _, m := range f.machines {
		m.disk.FailReads(0)
		m.syncTakes, m.delayUntil = quickSync, 0
	}
	f.run(10 * time.Second) // for a robot that could not start
	for turn := range 2 + 3*(len(f.machines)-f.script[0].number(1)) {
		// Twins that are in range of one robot at once are one peer to it, so they take turns.
		away := func(m *machine) bool { return m.hasTwin() && m.isClone == (turn%2 == 0) }
		f.setRanges(func(a, b *machine) bool { return !away(a) && !away(b) })
		f.runUntilQuiet()
		for f.findDamage() {
			f.runUntilQuiet()
		}
	}
	f.checkSettled()
	f.setRanges(func(_, _ *machine) bool { return false })
}

// findDamage has each robot read its whole store, and reports whether any lost a record by it.
func (f *fleet) findDamage() (found bool) {
	for _, m := range f.running() {
		before := m.robot.Node().Stats().Damaged
		m.inventory()
		found = found || m.robot.Node().Stats().Damaged != before
	}
	return found && f.broken == nil
}

func (f *fleet) runUntilQuiet() {
	pause := 3 * time.Minute
	if f.links != "wifi" {
		pause = 12 * time.Minute
	}
	for before := ^uint64(0); before != f.factsMoved(); {
		before = f.factsMoved()
		f.run(pause)
	}
	for _, a := range f.running() {
		for _, b := range f.running() {
			// A pair is not in sync for a moment at a time, while a nodeInfo or a question crosses.
			for tries := 0; f.inRange[[2]int{a.index, b.index}] && !a.inSyncWith(b) && f.broken == nil; tries++ {
				f.require(tries < 20, "1 stuck", "nothing moves, but r%d is not in sync with r%d", a.index, b.index)
				f.run(7 * time.Second)
			}
		}
	}
}

// factsMoved counts the writes that robots have stored, and what they were sent twice.
func (f *fleet) factsMoved() uint64 {
	moved := uint64(f.stored)
	for _, m := range f.running() {
		moved += m.robot.Node().Stats().Duplicates / 16 // a few come with each nodeInfo
	}
	return moved
}
