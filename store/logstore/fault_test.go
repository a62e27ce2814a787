package logstore

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/tines/tines/internal/memdisk"
	"github.com/tines/tines/internal/must"
	"github.com/tines/tines/store"
	"github.com/tines/tines/wire"
)

func TestDamageAtEveryByte(t *testing.T) {
	d := newMemDisk(nil)
	extents, seqs := map[store.Key]extent{}, map[uint64]bool{}
	var l *Log
	for boot := range 3 {
		l = must.Get(openMem(d))
		seqs[l.FirstSeq()] = true
		for i := range 3 {
			payload := fmt.Sprint("fact", boot, i)
			if boot == 2 && i == 1 { // a deletion under this log's own salt, and its real records
				deletion := (&change{kind: kindDelete, key: l.dir.slots[0].key - l.header.base()}).append(nil)
				l.header.seal(deletion, dataStart)
				payload = string(deletion) + string(d.Bytes("log")[dataStart:])
			}
			key := must.Get(l.Put(record(payload)))
			extents[key] = l.dir.find(key).extent
		}
		must.Do(l.Sync(1000))
	}
	image, want, lastKey, incarnation := d.Bytes("log"), contents(l), l.lastKey, l.header.incarnation

	for at := range len(image) {
		if at < dataStart && at%headerStride > headerLen+1 && at%509 != 0 {
			continue // padding, which is only sampled
		}
		set := func(b ...byte) []byte { c := bytes.Clone(image); copy(c[at:], b); return c }
		for name, c := range map[string]struct {
			data []byte
			end  int
		}{
			"cut": {image[:at], len(image)}, "zero the rest": {set(make([]byte, len(image))...), len(image)},
			"zero": {set(0), at + 1}, "flip": {set(^image[at]), at + 1}, "flip a bit": {set(image[at] ^ 1<<(at%8)), at + 1},
		} {
			disk := newMemDisk(c.data)
			l, err := openMem(disk)
			if err != nil {
				t.Fatalf("%s at %d: %v", name, at, err)
			}
			got := contents(l)
			for key, p := range extents {
				if hit := at < int(p.offset())+p.size() && c.end > int(p.offset()); !hit && got[key] != want[key] {
					t.Fatalf("%s at %d: lost the record at %d", name, at, p.offset())
				}
			}
			for key := range got {
				if got[key] != want[key] {
					t.Fatalf("%s at %d: invented %q", name, at, got[key])
				}
			}
			key := must.Get(l.Put(record("new")))
			// With the header gone it is a new log, with an incarnation drawn afresh.
			isNew := at < headerLen && l.header.boot == 1
			if !isNew && (seqs[l.FirstSeq()] || key <= lastKey || l.header.incarnation != incarnation) {
				t.Fatalf("%s at %d: reused a seq or a key", name, at)
			}
			must.Do(l.Sync(0))
			got[key] = "new/0"
			if !maps.Equal(contents(must.Get(openMem(loseUnsynced(disk)))), got) {
				t.Fatalf("%s at %d: the next run reads something else", name, at)
			}
		}
	}
}

// promises is what runs of a log have told their user.
type promises struct {
	kept    map[store.Key]string // "" for deleted
	seqs    map[uint64]bool
	lastKey store.Key
}

// run checks the promises, then makes more until the disk gives up.
func (p *promises) run(d *memdisk.Disk, faulty bool) error {
	l, err := openMem(d)
	if err != nil {
		if !faulty {
			return err
		}
		return nil
	}
	got := contents(l)
	for key, want := range p.kept {
		if got[key] != want {
			return fmt.Errorf("record %x is %q, but %q was synced", key, got[key], want)
		}
	}
	if p.seqs[l.FirstSeq()] {
		return errors.New("reused a seq")
	}
	p.seqs[l.FirstSeq()] = true
	pending := map[store.Key]string{}
	for step := range 4 {
		for i := range 3 {
			key, err := l.Put(record(fmt.Sprint(step)))
			if err != nil {
				continue
			}
			if key <= p.lastKey {
				return errors.New("reused a key")
			}
			p.lastKey, pending[key] = key, fmt.Sprint(step, "/0")
			if i == 1 && l.Delete(key) == nil {
				pending[key] = ""
			} else if i == 2 && l.Mark(key, store.Marks{Flags: 1}) == nil {
				pending[key] = fmt.Sprint(step, "/1")
			}
		}
		if step == 1 {
			_ = l.compact()
		}
		if l.Sync(wire.Tick(step)) == nil {
			maps.Copy(p.kept, pending)
		}
	}
	return nil
}

func (p promises) clone() *promises {
	return &promises{maps.Clone(p.kept), maps.Clone(p.seqs), p.lastKey}
}

func TestEveryCallFails(t *testing.T) {
	runs, full := 0, false
	// explore fails each call of a run in turn, cuts the power, and does the same to the next run.
	var explore func(from *memdisk.Disk, before *promises, depth, stride int, trail string)
	explore = func(from *memdisk.Disk, before *promises, depth, stride int, trail string) {
		if depth == 0 {
			if err := before.clone().run(from, false); err != nil {
				t.Fatalf("%s: %v", trail, err)
			}
			return
		}
		for at := 1 + runs%stride; ; at += stride {
			for _, forGood := range []bool{false, true} {
				d, p := from.Clone(), before.clone()
				if full {
					must.Do(must.Get(openMem(d)).Close()) // a clone has no allocations
					d.Fill()
				}
				calls := 0
				d.FailCalls(func(call int) error {
					calls = call
					if call == at || forGood && call > at {
						return syscall.EIO
					}
					return nil
				})
				trail := fmt.Sprintf("%s, call %d fails (for good: %v)", trail, at, forGood)
				if err := p.run(d, true); err != nil {
					t.Fatalf("%s: %v", trail, err)
				}
				runs++
				if calls < at {
					return
				}
				d.FailCalls(nil)
				lucky := d.Clone()
				explore(loseUnsynced(d), p, depth-1, stride, trail)
				explore(lucky, p, depth-1, stride, trail+" (lucky)")
			}
		}
	}
	p, d := &promises{kept: map[store.Key]string{}, seqs: map[uint64]bool{}}, newMemDisk(nil)
	explore(d, p, 1, 1, "new log")
	must.Do(p.run(d, false))
	explore(d, p, 1, 1, "used log")
	full = true
	explore(d, p, 1, 1, "full disk")
	full = false
	explore(d, p, 2, 3, "twice in a row")
	if !testing.Short() {
		explore(d, p, 3, 11, "three times in a row")
	}
	t.Logf("%d faulty runs", runs)
}

func TestFullDisk(t *testing.T) {
	d := newMemDisk(nil)
	l := must.Get(openMem(d))
	first, big := must.Get(l.Put(record("first"))), record(strings.Repeat("x", 1000))
	d.Fill()
	var err error
	for err == nil {
		_, err = l.Put(big)
	}
	if !errors.Is(err, store.ErrFull) || !errors.Is(l.Stats().Fault, syscall.ENOSPC) {
		t.Fatalf("got %v, fault %v", err, l.Stats().Fault)
	}
	must.Do(l.Mark(first, store.Marks{Flags: 1}))
	must.Do(l.Sync(0)) // whatever was accepted has room
	for now := range wire.Tick(10_000) {
		must.Do(l.Sync(now * 5000))
	}
	want := contents(l)
	if l = must.Get(openMem(d)); !maps.Equal(contents(l), want) {
		t.Error("a restart on a full disk lost records")
	}
	d.Unfill()
	must.Get(l.Put(big))
	must.Do(l.Sync(0))
	if l.Stats().Fault != nil {
		t.Errorf("still faulty: %v", l.Stats().Fault)
	}
}

func TestRotIsNeverServedOrCopied(t *testing.T) {
	d := newMemDisk(nil)
	l := must.Get(openMem(d))
	rotten, sound := must.Get(l.Put(record("rotten"))), must.Get(l.Put(record("sound")))
	must.Do(l.Sync(0))
	d.FlipBit("log", int64(bytes.Index(d.Bytes("log"), []byte("rotten"))))
	if err := l.Get(rotten, new(store.Record)); !errors.Is(err, ErrDamaged) {
		t.Errorf("Get: %v", err)
	}
	must.Do(l.compact())
	// Its owner must still come across it.
	if key, _ := l.Next(0); key != rotten || !errors.Is(l.Get(key, new(store.Record)), ErrDamaged) || bytes.Contains(d.Bytes("log"), []byte("otten")) {
		t.Errorf("after a compaction, the first record is %d", key)
	}
	must.Do(l.Delete(rotten))
	if !maps.Equal(contents(l), map[store.Key]string{sound: "sound/0"}) {
		t.Errorf("holds %v", contents(l))
	}
}

func TestRuinedHeadersAreSetAside(t *testing.T) {
	image := must.Get(os.ReadFile("testdata/format1.log"))
	image = image[:dataStart+10] // too little to tell the salt
	image[12]++
	image[headerStride+12]++
	d := newMemDisk(image)
	if l := must.Get(openMem(d)); !bytes.Equal(d.Bytes(l.Report().SetAside), image) {
		t.Error("the damaged file was not kept")
	}
}

// FuzzOpen seals its input as records, so as to reach past the checksums.
func FuzzOpen(f *testing.F) {
	sample := must.Get(os.ReadFile("testdata/format1.log"))
	h := must.Get(parseHeader(sample))
	f.Add(sample[:headerLen], sample[dataStart:])
	f.Fuzz(func(t *testing.T, head, data []byte) {
		image := append(make([]byte, dataStart), data...)
		copy(image[:dataStart], head)
		for at := dataStart; at+frameLen <= len(image) && at+recordLen(image[at:]) <= len(image); at += recordLen(image[at:]) {
			h.seal(image[at:at+recordLen(image[at:])], int64(at))
		}
		d := newMemDisk(image)
		l, err := openMem(d)
		if err != nil {
			if !bytes.Equal(d.Bytes("log"), image) {
				t.Fatal("changed a file that it refused")
			}
			return
		}
		key, records := must.Get(l.Put(record("new"))), l.Stats().Records
		must.Do(l.compact())
		l = must.Get(openMem(loseUnsynced(d)))
		if err := l.Get(key, new(store.Record)); err != nil || l.Stats().Records != records {
			t.Fatalf("%d records became %d; the new one: %v", records, l.Stats().Records, err)
		}
	})
}
