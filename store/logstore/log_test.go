package logstore

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"hash/crc32"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/tines/tines/internal/memdisk"
	"github.com/tines/tines/internal/must"
	"github.com/tines/tines/store"
	"github.com/tines/tines/store/storetest"
	"github.com/tines/tines/wire"
)

func openMem(d *memdisk.Disk) (*Log, error) {
	return Open("log", Options{Disk: d, Clock: &fakeClock{}})
}

func record(payload string) *store.Record {
	return &store.Record{Obs: wire.Observation{Observer: wire.NodeID{1}, Topic: []byte("t"), Payload: []byte(payload)}}
}

// contents gives each record as its payload and flags.
func contents(l *Log) map[store.Key]string {
	all := map[store.Key]string{}
	var r store.Record
	for key, ok := l.Next(0); ok; key, ok = l.Next(key) {
		must.Do(l.Get(key, &r))
		all[key] = fmt.Sprintf("%s/%d", r.Obs.Payload, r.Marks.Flags)
	}
	return all
}

func TestContract(t *testing.T) {
	opts := Options{Clock: &fakeClock{}}
	storetest.Run(t, storetest.Subject{
		New: func(t *testing.T) store.Store {
			l := must.Get(Open(filepath.Join(t.TempDir(), "log"), opts))
			t.Cleanup(func() { l.Close() })
			return l
		},
		Reopen: func(t *testing.T, s store.Store) store.Store {
			path := s.(*Log).path
			must.Do(s.(*Log).Close())
			if r := must.Get(Check(path)); r.DamagedBytes+r.TornBytes > 0 {
				t.Errorf("Check: %+v", r)
			}
			l := must.Get(Open(path, opts))
			t.Cleanup(func() { l.Close() })
			return l
		},
	})
}

func TestPrivateAndLocked(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "log")
	l := must.Get(Open(path, Options{}))
	defer l.Close()
	for range 2 { // the second time, on the file that compaction made
		if mode := must.Get(os.Stat(path)).Mode(); mode != 0o600 {
			t.Errorf("mode %v", mode)
		}
		if _, err := Open(path, Options{}); !errors.Is(err, ErrLocked) {
			t.Errorf("second Open: %v", err)
		}
		must.Do(l.compact())
	}
	key := must.Get(l.Put(record("a")))
	must.Do(l.Flush())
	reader := must.Get(Open(path, Options{ReadOnly: true}))
	defer reader.Close()
	if _, err := reader.Put(record("b")); !errors.Is(err, ErrReadOnly) || contents(reader)[key] != "a/0" {
		t.Errorf("read-only: Put gave %v; holds %v", err, contents(reader))
	}
}

func TestForeignFileIsUntouched(t *testing.T) {
	later := header{}.bytes()[:headerLen-4]
	later[8] = Format + 1
	later = le.AppendUint32(later, crc32.Checksum(later, castagnoli))
	for data, want := range map[string]error{
		"x": ErrNotALog, "my thesis\n": ErrNotALog, "TINESLOG\x02\x00\x00\x00": ErrNotALog,
		string(make([]byte, 20_000)) + "a disk image": ErrNotALog, string(later): ErrFormat,
	} {
		path := filepath.Join(t.TempDir(), "log")
		must.Do(os.WriteFile(path, []byte(data), 0o644))
		if _, err := Open(path, Options{}); !errors.Is(err, want) || string(must.Get(os.ReadFile(path))) != data {
			t.Errorf("%.12q: got %v, want %v and no change", data, err, want)
		}
	}
}

func TestDowntime(t *testing.T) {
	noon := time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	for name, c := range map[string]struct {
		before, after fakeClock
		known         bool
	}{
		"service restarted":   {fakeClock{uptime: time.Hour}, fakeClock{uptime: 2 * time.Hour}, true},
		"and the date jumped": {fakeClock{wall: noon}, fakeClock{uptime: time.Hour, wall: noon.AddDate(0, 0, 19)}, true},
		"trusted both ends":   {fakeClock{wall: noon}, fakeClock{boot: 1, wall: noon.Add(time.Hour)}, true},
		"no clock":            {fakeClock{}, fakeClock{boot: 1, uptime: time.Hour}, false},
		"trusted only before": {fakeClock{wall: noon}, fakeClock{boot: 1}, false},
		"trusted only after":  {fakeClock{}, fakeClock{boot: 1, wall: noon}, false},
		"date went back":      {fakeClock{wall: noon}, fakeClock{boot: 1, wall: noon.Add(-time.Hour)}, false},
	} {
		d := newMemDisk(nil)
		l := must.Get(Open("log", Options{Disk: d, Clock: &c.before}))
		key := must.Get(l.Put(record("a")))
		must.Do(l.Sync(5000))
		// The first run after the gap dies before its node has synced.
		must.Do(must.Get(Open("log", Options{Disk: d, Clock: &c.after})).Close())
		l = must.Get(Open("log", Options{Disk: d, Clock: &c.after}))
		var r store.Record
		must.Do(l.Get(key, &r))
		want := int64(-5000)
		if c.known {
			want -= time.Hour.Milliseconds()
		}
		if _, known := l.Downtime(); known != c.known || r.Marks.At != want || l.Marks(key) != r.Marks {
			t.Errorf("%s: known %v, At %d; want %v, %d", name, known, r.Marks.At, c.known, want)
		}
	}
}

func TestLateDowntime(t *testing.T) {
	noon := time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	d, clock := newMemDisk(nil), &fakeClock{wall: noon}
	l := must.Get(Open("log", Options{Disk: d, Clock: clock}))
	must.Get(l.Put(record("a")))
	must.Do(l.Sync(0))
	*clock = fakeClock{boot: 1}
	l = must.Get(Open("log", Options{Disk: d, Clock: clock}))
	if _, known := l.LateDowntime(); known {
		t.Error("known with no clock")
	}
	clock.uptime, clock.wall = time.Minute, noon.Add(time.Hour+time.Minute)
	if gap, known := l.LateDowntime(); !known || gap != time.Hour {
		t.Errorf("got %v, %v, want an hour", gap, known)
	}
}

func TestRunThatUsesUpItsKeys(t *testing.T) {
	d := newMemDisk(nil)
	l := must.Get(openMem(d))
	l.lastKey |= math.MaxUint32
	last := must.Get(l.Put(record("never synced")))
	l = must.Get(openMem(loseUnsynced(d)))
	if key := must.Get(l.Put(record("a"))); key <= last || l.Report().Boots != 3 {
		t.Errorf("key %x after %x, boot %d", key, last, l.Report().Boots)
	}
}

func TestCopiesShareNoSeqOrKey(t *testing.T) {
	d, l, keys := syncedLog(3)
	if l.LastKeyBefore() != 0 || l.LastKey() != keys[2] {
		t.Errorf("a new log: last key %x, and %x before", l.LastKey(), l.LastKeyBefore())
	}
	var starts []uint64
	for seed := range uint64(20) {
		l := must.Get(Open("log", Options{Disk: d.Clone(), Rand: rand.New(rand.NewPCG(seed, 0))}))
		start := l.LastKey()
		if l.LastKeyBefore() != keys[2] || uint64(start) != l.FirstSeq() || uint32(start) >= 1<<31 || must.Get(l.Put(record("a"))) != start+1 {
			t.Errorf("starts at key %x and seq %x, after %x", start, l.FirstSeq(), l.LastKeyBefore())
		}
		starts = append(starts, l.FirstSeq())
	}
	slices.Sort(starts)
	for i := range starts[1:] {
		if starts[i+1]-starts[i] < 10_000 {
			t.Errorf("two copies start at %x and %x", starts[i], starts[i+1])
		}
	}
}

func TestUnknownGapStaysUnknownOnAFullDisk(t *testing.T) {
	d, _, _ := syncedLog(3)
	d = d.Clone()
	d.Fill()
	for range 2 {
		l := must.Get(Open("log", Options{Disk: d, Clock: &fakeClock{boot: 1}}))
		if _, known := l.Downtime(); known {
			t.Error("the gap was forgotten before a node could note it")
		}
		must.Do(errors.Join(l.Sync(5000), l.Close()))
	}
}

func TestCompactsWhileInUse(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	l := must.Get(Open(path, Options{}))
	want := map[store.Key]string{}
	var keys []store.Key
	var syncs sync.WaitGroup
	for i := range 40_000 {
		payload := fmt.Sprintf("%0100d", i)
		keys = append(keys, must.Get(l.Put(record(payload))))
		want[keys[i]] = payload + "/0"
		if old := i - 3000; old >= 0 && old%50 != 0 {
			must.Do(l.Delete(keys[old]))
			delete(want, keys[old])
		} else if old >= 0 {
			must.Do(l.Mark(keys[old], store.Marks{Flags: 300}))
			want[keys[old]] = fmt.Sprintf("%0100d/300", old)
		}
		if i%500 == 0 {
			syncs.Wait()
			syncs.Go(func() { must.Do(l.Sync(l.Now())) })
		}
	}
	syncs.Wait()
	l.compaction.Wait()
	must.Do(l.Sync(l.Now()))
	l.compaction.Wait()
	if s := l.Stats(); s.Compactions == 0 || s.Fault != nil || s.FileBytes > 2*s.LiveBytes || !maps.Equal(contents(l), want) {
		t.Errorf("wrong contents, or not compact: %+v", s)
	}
	must.Do(l.Close())
	l = must.Get(Open(path, Options{}))
	defer l.Close()
	if !maps.Equal(contents(l), want) || l.Report().DamagedBytes > 0 {
		t.Errorf("wrong contents after reopening: %+v", l.Report())
	}
}

func TestQueuedCompaction(t *testing.T) {
	for _, closeFirst := range []bool{false, true} {
		var tasks []func()
		d := newMemDisk(nil)
		l := must.Get(Open("log", Options{Disk: d, Go: func(task func()) { tasks = append(tasks, task) }}))
		for range 10_000 {
			must.Do(l.Delete(must.Get(l.Put(record("garbage")))))
		}
		must.Do(errors.Join(l.Sync(0), l.Sync(0)))
		if closeFirst {
			must.Do(l.Close())
		}
		before := d.Bytes("log")
		tasks[0]()
		if len(tasks) != 1 || bytes.Equal(d.Bytes("log"), before) != closeFirst {
			t.Errorf("closed first: %v; %d tasks; %+v", closeFirst, len(tasks), l.Stats())
		}
	}
}

var writeSample = flag.Bool("write-sample", false, "write the sample log of the current format, if there is none")

func sampleRecords() []store.Record {
	return []store.Record{
		{Obs: wire.Observation{Observer: wire.NodeID{0xa}, Seq: 1, AgeMS: 7, Topic: []byte("door/3"), Payload: []byte("open")},
			Marks: store.Marks{At: -9000, Era: 2, Flags: 0x8001, Copies: 3}},
		{Obs: wire.Observation{Observer: wire.NodeID{0xb}, Seq: 1 << 63, HasObservedAt: true, ObservedAt: 1_800_000_000_000,
			Addressed: true, To: wire.NodeID{0xa}, LifetimeMS: 60_000, Topic: []byte("task"), Payload: bytes.Repeat([]byte{0xb1}, 1024),
			Signature: wire.Signature{Version: 128, Algo: 1, Bytes: bytes.Repeat([]byte{5}, 64)}},
			Marks: store.Marks{At: -4000, Copies: 32}},
	}
}

// Every later version must open this file whole. Never rewrite it.
func TestFormat1Sample(t *testing.T) {
	const sample = "testdata/format1.log"
	opts, want := Options{Clock: &fakeClock{}}, sampleRecords()
	if _, err := os.Stat(sample); *writeSample && err != nil {
		l := must.Get(Open(sample, opts))
		first := must.Get(l.Put(&store.Record{Obs: want[0].Obs}))
		must.Do(l.Delete(must.Get(l.Put(record("deleted")))))
		must.Do(l.Mark(first, store.Marks{At: 1000, Era: 2, Flags: 0x8001, Copies: 3}))
		must.Do(errors.Join(l.Sync(6000), l.Close()))
		l = must.Get(Open(sample, opts))
		must.Get(l.Put(&store.Record{Obs: want[1].Obs, Marks: store.Marks{Copies: 32}}))
		must.Do(errors.Join(l.Sync(4000), l.Close()))
	}
	l := must.Get(openMem(newMemDisk(must.Get(os.ReadFile(sample)))))
	keys := slices.Sorted(maps.Keys(contents(l)))
	if r := l.Report(); len(keys) != len(want) || r.Boots != 3 || r.DamagedBytes+r.TornBytes > 0 {
		t.Fatalf("%+v", r)
	}
	for i, key := range keys {
		var r store.Record
		must.Do(l.Get(key, &r))
		if r.Marks != want[i].Marks || !bytes.Equal(r.Obs.Append(nil), want[i].Obs.Append(nil)) {
			t.Errorf("record %d is %+v", i, r)
		}
	}
}
