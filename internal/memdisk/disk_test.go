package memdisk

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"syscall"
	"testing"

	"github.com/tines/tines/internal/must"
)

func TestPowerCut(t *testing.T) {
	outcomes := map[string]bool{}
	for seed := range uint64(200) {
		d := New(1 << 20)
		f := must.Get(d.Open("old", false))
		must.Get(f.WriteAt(bytes.Repeat([]byte("s"), pageSize), 0))
		must.Do(errors.Join(f.Sync(), d.SyncDir("old")))
		must.Get(f.WriteAt(bytes.Repeat([]byte("u"), 2*pageSize), pageSize))
		must.Do(d.Rename("old", "new"))
		d.PowerCut(rand.New(rand.NewPCG(seed, 0)))
		if _, err := f.WriteAt([]byte("x"), 0); err == nil {
			t.Fatal("a dead file took a write")
		}
		b := append(d.Bytes("old"), d.Bytes("new")...)
		if bytes.Count(b, []byte("s")) != pageSize {
			t.Fatal("lost what was synced")
		}
		outcomes[fmt.Sprint(d.Bytes("old") == nil, len(b), bytes.IndexByte(b, 'u'), bytes.LastIndexByte(b, 'u'))] = true
	}
	// Either name; and the old size, or the new with any of its two pages.
	if len(outcomes) != 2*(1+4) {
		t.Errorf("outcomes: %v", outcomes)
	}
}

func TestSpace(t *testing.T) {
	d := New(10 * pageSize)
	f, g := must.Get(d.Open("f", false)), must.Get(d.Open("g", false))
	must.Do(f.Reserve(0, 2*pageSize))
	d.Fill()
	if n, err := f.WriteAt(make([]byte, 3*pageSize), 0); n != 2*pageSize || !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("wrote %d: %v", n, err)
	}
	d.Remove("f")
	if err := g.Reserve(0, 1); !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("with the removed file still open: %v", err)
	}
	d.Kill()
	g = must.Get(d.Open("g", false))
	must.Do(g.Reserve(0, 2*pageSize))
	d.Unfill()
	must.Do(g.Reserve(0, 10*pageSize))
	if d.Used() != 10*pageSize || d.Clone().Used() != 0 {
		t.Errorf("uses %d, and its clone %d", d.Used(), d.Clone().Used())
	}
}

func TestReadFaults(t *testing.T) {
	d := New(1 << 20)
	f := must.Get(d.Open("f", false))
	must.Get(f.WriteAt(make([]byte, pageSize), 0))
	reads := func(offset int64) bool {
		_, err := f.ReadAt(make([]byte, 2), offset)
		return err == nil
	}
	d.FailReads(1)
	d.BadSector("f", 600)
	if got := fmt.Sprint(reads(0), reads(510), reads(511), reads(1023), reads(1024)); got != "false true false false true" {
		t.Error(got)
	}
	must.Get(f.WriteAt(make([]byte, sectorSize), sectorSize))
	d.FlipBit("f", 600)
	if !reads(600) || d.Bytes("f")[600] != 1 {
		t.Error("the sector was not healed, or the bit not flipped")
	}
}
