package logstore

import (
	"errors"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/tines/tines/internal/memdisk"
	"github.com/tines/tines/internal/must"
	"github.com/tines/tines/store"
)

var kilobyte = record(strings.Repeat("x", 1000))

func inline(task func()) { task() }

func openInline(d Disk) *Log {
	return must.Get(Open("log", Options{Disk: d, Clock: &fakeClock{}, Go: inline}))
}

func putMany(l *Log, n int) (keys []store.Key) {
	for range n {
		keys = append(keys, must.Get(l.Put(kilobyte)))
	}
	return keys
}

// useUp puts records until one is refused, which must be just when Room said.
func useUp(t *testing.T, l *Log) (keys []store.Key) {
	t.Helper()
	for {
		before, _ := l.Room()
		key, err := l.Put(kilobyte)
		if err == nil {
			keys = append(keys, key)
			continue
		}
		if _, tight := l.Room(); before != 0 || !tight || !errors.Is(err, store.ErrFull) || !errors.Is(l.Stats().Fault, store.ErrFull) {
			t.Fatalf("with room %d, tight %v and fault %v: %v", before, tight, l.Stats().Fault, err)
		}
		must.Do(l.Sync(0))
		return keys
	}
}

func deleteAll(l *Log, keys []store.Key) {
	for _, key := range keys {
		must.Do(l.Delete(key))
	}
}

// liveOnFullDisk needs a disk of about 32 MB, which fill fills and unfill empties again.
func liveOnFullDisk(t *testing.T, restart func() *Log, fill, unfill func()) {
	l := restart()
	lasting := putMany(l, 5000)
	must.Do(l.Sync(0))
	for round := range 6 {
		fill()
		if round%2 == 0 {
			l = restart()
		}
		keys := useUp(t, l)
		if got, want := int64(len(keys))*1100, l.space.reserve-headroom; got < want {
			t.Fatalf("round %d: took about %d bytes, want %d", round, got, want)
		}
		deleteAll(l, keys)
		must.Do(l.Sync(0))
	}
	fill()
	deleteAll(l, lasting[10:])
	must.Do(l.Sync(0))
	if used := must.Get(l.file.Allocated()) + must.Get(l.space.spare.Allocated()); used > 3*l.space.reserve {
		t.Errorf("ten records take %d bytes", used)
	}
	fill()
	useUp(t, l)
	unfill()
	must.Do(l.Sync(0))
	if room, tight := l.Room(); tight || room == 0 || l.Stats().Fault != nil {
		t.Errorf("with space again: room %d, fault %v", room, l.Stats().Fault)
	}
	if want := contents(l); !maps.Equal(contents(restart()), want) {
		t.Error("lost records")
	}
}

func TestLivesOnFullDisk(t *testing.T) {
	d := memdisk.New(32 << 20)
	liveOnFullDisk(t, func() *Log {
		if loseUnsynced(d).Used() > 0 {
			d.Fill() // takes any allocation that the cut undid
		}
		return openInline(d)
	}, d.Fill, d.Unfill)
}

// greedy is a disk on which another program takes space the moment that it is free.
type greedy struct{ *memdisk.Disk }

func (d greedy) Space(path string) (size, free int64, err error) {
	d.Fill()
	return d.Disk.Space(path)
}

func TestKeepsItsAllocationsFromAGreedyWriter(t *testing.T) {
	d := memdisk.New(32 << 20)
	l := openInline(d)
	keys := putMany(l, 8000)
	must.Do(l.Close())
	for round := range 6 {
		l = openInline(greedy{loseUnsynced(d)})
		if got := len(contents(l)); got != len(keys) {
			t.Fatalf("round %d: holds %d records, want %d", round, got, len(keys))
		}
		more := useUp(t, l)
		deleteAll(l, append(more, keys[:len(keys)/2]...))
		keys = keys[len(keys)/2:]
		_ = l.Sync(0) // so many deletions can overrun the headroom
		must.Do(l.Sync(0))
		live := l.Stats().LiveBytes
		if room, _ := l.Room(); room < l.space.reserve-headroom || d.Used() > 3*live+3*l.space.reserve {
			t.Fatalf("round %d: room %d, and %d bytes for %d live", round, room, d.Used(), live)
		}
	}
}

func TestChurnOnFullDiskCompactsRarely(t *testing.T) {
	d := memdisk.New(32 << 20)
	l := openInline(d)
	putMany(l, 3000)
	const n = 20_000
	for range n {
		d.Fill()
		deleteAll(l, putMany(l, 1))
		must.Do(l.Sync(0))
	}
	if got, most := l.Stats().Compactions, uint64(n*1100/l.space.step()); got == 0 || got > most {
		t.Errorf("%d compactions, want up to %d", got, most)
	}
}

func TestMarksBeyondTheHeadroom(t *testing.T) {
	d := memdisk.New(16 << 20)
	l := openInline(d)
	d.Fill()
	keys := useUp(t, l)
	for i := range 100_000 {
		must.Do(l.Mark(keys[i%len(keys)], store.Marks{Flags: uint16(i / len(keys))}))
	}
	_ = l.Sync(0) // it fails, and compacts
	must.Do(l.Sync(0))
	if want := contents(l); !maps.Equal(contents(openInline(loseUnsynced(d))), want) {
		t.Error("lost marks")
	}
}

func TestLeavesTheLastOfTheDisk(t *testing.T) {
	for size, floor := range map[int64]int64{1 << 20: 64 << 10, 4 << 20: 256 << 10, 32 << 20: 1 << 20} {
		d := memdisk.New(size)
		l := openInline(d)
		useUp(t, l)
		if free, live := size-d.Used(), l.Stats().LiveBytes; free < floor || live < size/3 {
			t.Errorf("of %d bytes, %d are free and %d live", size, free, live)
		}
	}
}

func TestFootprint(t *testing.T) {
	d := memdisk.New(64 << 20)
	l := openInline(d)
	keys := putMany(l, 20_000)
	for len(keys) > 0 {
		deleteAll(l, keys[:200])
		keys = keys[200:]
		must.Do(l.Sync(0))
		if live := l.Stats().LiveBytes; d.Used() > 3*live+3*l.space.reserve+minGarbage {
			t.Fatalf("%d bytes for %d live", d.Used(), live)
		}
	}
}

func TestLogWithoutSpareOnFullDisk(t *testing.T) {
	d := memdisk.New(32 << 20)
	l := openInline(d)
	keys := putMany(l, 3000)
	must.Do(l.Close())
	d.Remove("log" + spareSuffix)
	d.Fill()
	l = openInline(d)
	if more := useUp(t, l); len(more) == 0 || len(contents(l)) != len(keys)+len(more) {
		t.Errorf("took %d records, and holds %d", len(more), len(contents(l)))
	}
	deleteAll(l, keys)
	must.Do(l.Sync(0))
	d.Unfill()
	must.Do(l.Sync(compactRetry))
	if s := l.Stats(); s.Compactions != 1 || s.Fault != nil {
		t.Errorf("with space again: %+v", s)
	}
}

// noFallocate is a disk without fallocate.
type noFallocate struct{ *memdisk.Disk }

type noFallocateFile struct{ File }

func (d noFallocate) Open(path string, readOnly bool) (File, error) {
	f, err := d.Disk.Open(path, readOnly)
	return noFallocateFile{f}, err
}

func (noFallocateFile) Reserve(_, _ int64) error { return errors.ErrUnsupported }

func TestDiskWithoutFallocate(t *testing.T) {
	d := noFallocate{memdisk.New(4 << 20)}
	l := openInline(d)
	deleteAll(l, putMany(l, 3000))
	must.Do(l.Sync(0))
	d.Fill()
	putMany(l, 10)
	if err := l.Sync(0); !errors.Is(err, store.ErrFull) {
		t.Errorf("on a full disk: %v", err)
	}
	d.Unfill()
	must.Do(l.Sync(0))
	if _, tight := l.Room(); tight || l.Stats().Compactions != 1 || len(contents(openInline(d))) != 10 {
		t.Errorf("tight %v, %+v", tight, l.Stats())
	}
}

// Whatever is synced survives, while the disk fills, calls fail and the power is cut.
func TestRandomLifeOnASmallDisk(t *testing.T) {
	for seed := range uint64(20) {
		rng, d := rand.New(rand.NewPCG(seed, 0)), memdisk.New(4<<20)
		l := openInline(d)
		var keys []store.Key
		synced := map[store.Key]bool{} // whether each is held
		var deleted []store.Key
		for range 150 {
			switch rng.IntN(8) {
			case 0:
				d.Fill()
			case 1:
				gone := keys[:rng.IntN(len(keys)+1)]
				deleteAll(l, gone)
				keys = keys[len(gone):]
				deleted = append(deleted, gone...)
				for _, key := range gone {
					delete(synced, key)
				}
			case 2:
				cutAt := rng.IntN(20)
				failLate := func(call int) error {
					if call > cutAt {
						return errors.New("no power")
					}
					return nil
				}
				d.FailCalls(failLate)
				_ = l.compact()
				if rng.IntN(2) == 0 { // a crash first, and a start that may get nowhere
					d.Kill()
					cutAt = rng.IntN(8)
					d.FailCalls(failLate)
					_, _ = openMem(d)
				}
				d.FailCalls(nil)
				d.PowerCut(rng)
				l = openInline(d)
				held := contents(l)
				for key, want := range synced {
					if (held[key] != "") != want {
						t.Fatalf("seed %d: %x is held: %v", seed, key, !want)
					}
				}
				keys, deleted = nil, nil
				for key, ok := l.Next(0); ok; key, ok = l.Next(key) {
					keys = append(keys, key)
				}
			case 3:
				if err := l.Sync(0); err != nil {
					t.Fatalf("seed %d: %v", seed, err)
				}
				for _, key := range keys {
					synced[key] = true
				}
				for _, key := range deleted {
					synced[key] = false
				}
			default:
				for range rng.IntN(100) {
					if key, err := l.Put(kilobyte); err == nil {
						keys = append(keys, key)
					}
				}
			}
		}
	}
}
