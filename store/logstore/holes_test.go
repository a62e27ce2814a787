package logstore

import (
	"bytes"
	"errors"
	"maps"
	"math/rand/v2"
	"testing"

	"github.com/tines/tines/internal/memdisk"
	"github.com/tines/tines/internal/must"
	"github.com/tines/tines/store"
)

// unallocatedLog returns a copy of a log, and the keys of nearly all its records. The others
// lie far apart, and so do their marks. The last clock record comes early.
func unallocatedLog(records int) (image []byte, most []store.Key) {
	d := memdisk.New(64 << 20)
	l := openInline(d)
	for i := range records / 50 {
		keys := putMany(l, 25)
		most = append(append(most, keys[1:]...), putMany(l, 12)...)
		must.Do(l.Mark(keys[0], store.Marks{Flags: uint16(1 + i)}))
		most = append(most, putMany(l, 6)...)
		if i == 1 {
			must.Do(l.Sync(5000))
		}
		most = append(most, putMany(l, 7)...)
	}
	must.Do(l.Close())
	return d.Bytes("log"), most
}

func fullDiskWith(image []byte) *memdisk.Disk {
	d := newMemDisk(image)
	d.Fill()
	return d
}

func recoverWithoutAllocations(t *testing.T, open func() *Log, dead []store.Key) {
	l := open()
	if _, err := l.Put(kilobyte); !errors.Is(err, store.ErrFull) {
		t.Errorf("before any deletion: %v", err)
	}
	deleteAll(l, dead)
	_ = l.Sync(0) // it fails, and compacts
	must.Do(l.Sync(0))
	putMany(l, 100)
	want := contents(l)
	must.Do(l.Close())
	l = open()
	defer l.Close()
	if room, _ := l.Room(); room == 0 || !maps.Equal(contents(l), want) || l.Report().DamagedBytes > 0 {
		t.Errorf("%+v, %+v", l.Report(), l.Stats())
	}
}

func TestRecoversWithoutAllocations(t *testing.T) {
	image, dead := unallocatedLog(5000)
	d := fullDiskWith(image)
	recoverWithoutAllocations(t, func() *Log { return openInline(d) }, dead)
}

func TestPowerCutAmongHoles(t *testing.T) {
	image, dead := unallocatedLog(1000)
	holed := 0
	for cutAt, done := 0, false; !done; cutAt++ {
		for seed := range uint64(3) {
			d := fullDiskWith(image)
			l := openInline(d)
			deleteAll(l, dead)
			want := contents(l)
			d.FailCalls(func(call int) error {
				if call > cutAt {
					return errors.New("no power")
				}
				return nil
			})
			done = l.compact() == nil && l.Stats().Unsynced == 0
			d.FailCalls(nil)
			d.PowerCut(rand.New(rand.NewPCG(seed, uint64(cutAt))))
			l = openInline(d)
			if l.Report().DamagedBytes > 0 {
				holed++
			}
			for key := range contents(l) {
				if want[key] == "" {
					must.Do(l.Delete(key))
				}
			}
			_ = l.Sync(0)
			must.Do(l.Sync(0))
			if !maps.Equal(contents(l), want) || l.Origin() != 5000 || l.Stats().FileBytes > 100_000 {
				t.Fatalf("cut at call %d: origin %d, %+v", cutAt, l.Origin(), l.Stats())
			}
		}
	}
	if holed == 0 {
		t.Error("no cut left a hole")
	}
}

func TestHolesAreFewAndOld(t *testing.T) {
	image, dead := unallocatedLog(5000)
	d := fullDiskWith(image)
	l := openInline(d)
	deleteAll(l, dead)
	must.Do(l.makeRoomToCompact())
	const oldest = 400 << 10
	if got := d.Bytes("log")[:len(image)]; !l.file.holed || !bytes.Equal(got[oldest:], image[oldest:]) {
		t.Errorf("holes: %v, and some beyond byte %d", l.file.holed, oldest)
	}
}

func TestHolesKeepTheLastClockRecord(t *testing.T) {
	image, dead := unallocatedLog(1000)
	d := fullDiskWith(image)
	l := must.Get(Open("log", Options{Disk: d, Clock: &fakeClock{boot: 1}})) // an unknown gap adds no clock record
	deleteAll(l, dead)
	must.Do(errors.Join(l.makeRoomToCompact(), l.file.Sync()))
	if l = openInline(loseUnsynced(d)); l.Report().DamagedBytes == 0 || l.Origin() != 5000 {
		t.Errorf("origin %d, %+v", l.Origin(), l.Report())
	}
}

func TestNoHolesThatWouldNotBeEnough(t *testing.T) {
	image, dead := unallocatedLog(1000)
	l := openInline(fullDiskWith(image))
	deleteAll(l, dead[:300])
	if err := l.compact(); !errors.Is(explain(err), store.ErrFull) || l.file.holed {
		t.Errorf("holes: %v, and %v", l.file.holed, err)
	}
}

func TestNoHolesWhileANewerRecordIsNotStored(t *testing.T) {
	image, dead := unallocatedLog(1000)
	l := openInline(noFallocate{fullDiskWith(image)})
	putMany(l, 10)
	deleteAll(l, dead)
	if err := l.compact(); !errors.Is(explain(err), store.ErrFull) || l.file.holed {
		t.Errorf("holes: %v, and %v", l.file.holed, err)
	}
}
