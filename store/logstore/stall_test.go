package logstore

import (
	"errors"
	"maps"
	"math"
	"syscall"
	"testing"

	"github.com/tines/tines/internal/memdisk"
	"github.com/tines/tines/internal/must"
	"github.com/tines/tines/store"
)

// slowDisk calls stall before each sync, and stallWrite before each write.
type slowDisk struct {
	*memdisk.Disk
	stall, stallWrite func()
}

type slowFile struct {
	File
	disk *slowDisk
}

func (d *slowDisk) Open(path string, readOnly bool) (File, error) {
	f, err := d.Disk.Open(path, readOnly)
	return slowFile{f, d}, err
}

func (d *slowDisk) SyncDir(path string) error {
	d.stall()
	return d.Disk.SyncDir(path)
}

func (f slowFile) Sync() error {
	f.disk.stall()
	return f.File.Sync()
}

func (f slowFile) WriteAt(b []byte, offset int64) (int, error) {
	f.disk.stallWrite()
	return f.File.WriteAt(b, offset)
}

// A call that waits for the stalled disk hangs this test.
func TestNothingWaitsForTheDisk(t *testing.T) {
	d := &slowDisk{memdisk.New(64 << 20), func() {}, func() {}}
	l := must.Get(Open("log", Options{Disk: d, NeverBlock: true, Go: func(func()) {}}))
	l.lastKey = l.lastKey | math.MaxUint32 - 100_000 // so that Sync counts a boot
	kept := putMany(l, 100)

	const inWrite, inSync = false, true
	stalled, resume := make(chan bool), make(chan bool)
	d.stall = func() { stalled <- inSync; <-resume }
	d.stallWrite = func() { stalled <- inWrite; <-resume }
	go func() {
		defer close(stalled)
		must.Do(errors.Join(l.Sync(0), l.Flush(), l.compact(), l.Sync(0)))
	}()
	syncs := 0
	for syncing := range stalled {
		keys := putMany(l, 200)
		deleteAll(l, keys[1:])
		must.Do(l.Mark(keys[0], store.Marks{Flags: 7}))
		kept = append(kept, keys[0])
		want := contents(l)
		if room, _ := l.Room(); room == 0 || l.Stats().Records != len(kept) || l.Durable(keys[0]) {
			t.Fatalf("room %d, %+v", room, l.Stats())
		}
		if syncing {
			syncs++
			stallWrite := d.stallWrite
			d.stallWrite = func() {}
			must.Do(l.Flush())
			d.stallWrite = stallWrite
			if !maps.Equal(contents(openInline(d.Clone())), want) {
				t.Fatalf("a crash in sync %d loses what was flushed", syncs)
			}
		}
		resume <- true
	}
	d.stall, d.stallWrite = func() {}, func() {}
	must.Do(l.Sync(0))
	if want := contents(l); syncs < 8 || l.header.boot != 2 || !maps.Equal(contents(openInline(loseUnsynced(d.Disk))), want) {
		t.Errorf("wrong contents, after %d syncs in boot %d", syncs, l.header.boot)
	}
}

func TestNeverBlock(t *testing.T) {
	d := &slowDisk{memdisk.New(64 << 20), func() {}, func() {}}
	l := must.Get(Open("log", Options{Disk: d, NeverBlock: true}))
	refused := func(want error) {
		t.Helper()
		d.stall = func() { t.Error("Put synced") }
		var err error
		for err == nil {
			_, err = l.Put(kilobyte)
		}
		if !errors.Is(err, want) {
			t.Fatalf("got %v, want %v", err, want)
		}
		d.stall = func() {}
		must.Do(l.Sync(0))
		must.Get(l.Put(kilobyte))
	}
	refused(ErrBacklog)

	d.FailCalls(func(int) error { return syscall.EIO })
	_ = l.Sync(0)
	d.FailCalls(nil)
	refused(syscall.EIO)

	l.lastKey |= math.MaxUint32
	refused(ErrBacklog)
}

func TestIdleFlushTouchesNothing(t *testing.T) {
	d := newMemDisk(nil)
	l := openInline(d)
	must.Do(l.Flush())
	d.FailCalls(func(int) error { return syscall.EIO })
	if allocs := testing.AllocsPerRun(10, func() { must.Do(l.Flush()) }); allocs > 0 {
		t.Errorf("%v allocations", allocs)
	}
}
