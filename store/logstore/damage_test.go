package logstore

import (
	"bytes"
	"errors"
	"maps"
	"slices"
	"testing"

	"github.com/tines/tines/internal/memdisk"
	"github.com/tines/tines/internal/must"
	"github.com/tines/tines/store"
)

func syncedLog(records int) (*memdisk.Disk, *Log, []store.Key) {
	d := newMemDisk(nil)
	l := openInline(d)
	keys := putMany(l, records)
	must.Do(l.Sync(0))
	return d, l, keys
}

func TestBadSector(t *testing.T) {
	for _, finder := range []string{"Get", "compaction", "Open"} {
		d, l, keys := syncedLog(20)
		bad := keys[3]
		d.BadSector("log", l.dir.find(bad).extent.offset()+sectorSize)
		switch finder {
		case "compaction":
			must.Do(l.compact())
		case "Open":
			l = openInline(d)
			if l.Report().DamagedSpans != 1 || len(contents(l)) != 19 {
				t.Errorf("Open: %+v", l.Report())
			}
			continue
		}
		for range 2 {
			if kind, _ := errors.AsType[store.Error](l.Get(bad, new(store.Record))); kind != store.ErrDamaged || l.Stats().Damaged != 1 {
				t.Errorf("%s: got %d, %+v", finder, kind, l.Stats())
			}
		}
		must.Do(l.Delete(bad))
		if err := l.Get(bad, new(store.Record)); !errors.Is(err, store.ErrNotFound) || len(contents(l)) != 19 {
			t.Errorf("%s: once deleted: %v; %d are left", finder, err, len(contents(l)))
		}
	}
}

func TestPassingReadErrorsCostNothing(t *testing.T) {
	for failures := range 60 {
		d, l, keys := syncedLog(20)
		d.FailReads(failures)
		if err := l.Get(keys[0], new(store.Record)); errors.Is(err, ErrDamaged) || failures <= readTries && err != nil {
			t.Fatalf("Get, with %d failures: %v", failures, err)
		}
		d.FailReads(failures)
		_ = l.compact()
		d.Kill()
		d.FailReads(failures)
		_, _ = openMem(d)
		d.FailReads(0)
		if r := openInline(d).Report(); r.Records != 20 || r.DamagedBytes > 0 || r.Incarnation != l.header.incarnation {
			t.Fatalf("with %d failures: %+v", failures, r)
		}
	}
}

func TestLostHeadersAreRescued(t *testing.T) {
	d, source, keys := syncedLog(40)
	image := d.Bytes("log")
	erase := func(c byte, n int) *memdisk.Disk { return newMemDisk(append(bytes.Repeat([]byte{c}, n), image[n:]...)) }
	unreadable, flipped := newMemDisk(image), newMemDisk(image)
	for offset := int64(0); offset < dataStart; offset += sectorSize {
		unreadable.BadSector("log", offset)
	}
	flipped.FlipBit("log", 12)
	flipped.FlipBit("log", headerStride+12)
	for name, c := range map[string]struct {
		disk    *memdisk.Disk
		records int
	}{
		"zeros": {erase(0, dataStart), 40}, "ff": {erase(0xff, dataStart), 40}, "unreadable": {unreadable, 40}, "flipped": {flipped, 40},
		"and ten records": {erase(0xff, int(source.dir.find(keys[9]).extent.offset())+20), 30},
	} {
		l := openInline(c.disk)
		if r := l.Report(); !r.Rescued || r.Boots != 2 || len(contents(l)) != c.records || l.LastKey() <= l.LastKeyBefore() {
			t.Errorf("%s: %+v", name, r)
		}
		want := contents(l)
		if l = openInline(loseUnsynced(c.disk)); l.Report().Rescued || !maps.Equal(contents(l), want) {
			t.Errorf("%s: the next run: %+v", name, l.Report())
		}
	}
}

func TestPayloadCannotSupplyTheSalt(t *testing.T) {
	var forged []byte
	for key := range store.Key(20) {
		r := (&change{kind: kindDelete, key: key}).append(nil)
		header{salt: 1}.seal(r, dataStart+int64(len(forged))+100)
		forged = append(forged, r...)
	}
	image := slices.Concat(make([]byte, dataStart+100), forged, []byte("the rest of the real record"))
	if r := openInline(newMemDisk(image)).Report(); r.Rescued || r.SetAside == "" {
		t.Errorf("%+v", r)
	}
}
