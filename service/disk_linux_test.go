package service_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tines/tines/client"
	"github.com/tines/tines/internal/must"
	"github.com/tines/tines/internal/testenv"
	rules "github.com/tines/tines/robot"
)

// smallDisk is a real file system of its own.
type smallDisk struct {
	t   testing.TB
	dir string
}

func (r *robot) onSmallDisk(size string) smallDisk {
	dir := must.Get(os.MkdirTemp(r.dir, ""))
	testenv.Need(r.t, syscall.Mount("tmpfs", dir, "tmpfs", 0, "size="+size) == nil, "root, to mount a small disk")
	r.t.Cleanup(func() { must.Do(syscall.Unmount(dir, syscall.MNT_DETACH)) })
	r.cfg.LogPath = filepath.Join(dir, "log")
	return smallDisk{r.t, dir}
}

func (d smallDisk) free() int {
	var stat syscall.Statfs_t
	must.Do(syscall.Statfs(d.dir, &stat))
	return int(stat.Bavail) * int(stat.Bsize)
}

// fill has another program take all the room.
func (d smallDisk) fill() {
	if err := os.WriteFile(filepath.Join(d.dir, "ballast"), make([]byte, d.free()+1<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
		d.t.Fatal(err)
	}
}

func (d smallDisk) unfill() { must.Do(os.Remove(filepath.Join(d.dir, "ballast"))) }

// writeUntilFull repeats a write until it is refused for lack of room.
func (r *robot) writeUntilFull(batch ...client.Draft) {
	r.t.Helper()
	var err error
	for i := 0; err == nil && i < 1000; i++ {
		_, err = r.Write(r.t.Context(), batch...)
	}
	if !errors.Is(err, client.Full) {
		r.t.Fatalf("got %v", err)
	}
}

func TestFullDisk(t *testing.T) {
	a := newWorld(t).robot("a")
	disk := a.onSmallDisk("4m")
	a.start().observe("door", "open")
	disk.fill()
	stored, err := a.Write(t.Context(), drafts(1000, "bulk", 1000)...)
	if !errors.Is(err, client.Full) || !strings.Contains(err.Error(), "no space left") {
		t.Fatalf("got %v", err)
	}
	for range 2 {
		same(t, "status", a.has("disk_full"), true)
		same(t, "a read", a.believes("door"), "open")
		same(t, "what was answered", len(a.payloads(client.Query{Topic: []byte("bulk")})), len(stored))
		a.start()
	}
	disk.unfill()
	a.observe("door", "closed")
	same(t, "status", a.has("disk_full"), false)
	same(t, "recovered", a.start().believes("door"), "closed")
}

func TestAFullDiskRefusesOnlyChatter(t *testing.T) {
	w := newWorld(t)
	base, r := w.robot("base").start(), w.robot("r")
	disk := r.onSmallDisk("32m")
	r.cfg.SyncIntervalMS = 20
	r.start()
	w.pass(2 * time.Minute) // a robot's reports of its faults are a minute apart
	base.meet(r)
	disk.fill()
	r.writeUntilFull(drafts(100, "pose/r", 1000)...)

	base.reaches(base.send(r, time.Hour, "go"), client.Delivered)
	sameList(t, "inbox", r.payloads(inbox(0)), "go")
	for _, alarm := range drafts(200, "alarm/gas", 64) {
		must.Get(r.Write(t.Context(), alarm))
	}
	w.eventually("the alarms", func() bool { return len(base.payloads(client.Query{Topic: []byte("alarm")})) == 200 })
	w.eventually("word of the disk", func() bool { return slices.Contains(base.sees(r).Faults, "disk_full") })
	if _, err := r.Write(t.Context(), drafts(1, "pose/r", 1000)...); !errors.Is(err, client.Full) {
		t.Errorf("a pose: %v", err)
	}
}

func TestARefusedOrderComesOnceThereIsRoom(t *testing.T) {
	w := newWorld(t)
	base, r := w.robot("base").start(), w.robot("r")
	disk := r.onSmallDisk("4m")
	r.cfg.SyncIntervalMS = 20
	r.meet(base)
	disk.fill()
	r.writeUntilFull(client.Letter("r", time.Hour, []byte("task"), make([]byte, 1000)))
	refused := r.status().Store.Refused
	order := base.send(r, time.Hour, strings.Repeat("x", 1024))
	w.eventually("a refusal", func() bool { return r.status().Store.Refused > refused })
	same(t, "while the disk is full", base.state(order), client.Waiting)
	disk.unfill()
	base.reaches(order, client.Delivered)
}

func TestRetentionFreesAFullDisk(t *testing.T) {
	w := newWorld(t)
	r := w.robot("r")
	disk := r.onSmallDisk("32m")
	r.cfg.SyncIntervalMS, r.cfg.Retention = 20, []rules.RetentionRule{{Prefix: "pose", MaxAgeMS: 60_000}}
	poses := drafts(100, "pose/r", 1000)
	r.start()
	for range 30 {
		must.Get(r.Write(t.Context(), poses...))
	}
	disk.fill()
	r.writeUntilFull(poses...)
	w.pass(2 * time.Minute)
	w.eventually("room for poses", func() bool {
		_, err := r.Write(t.Context(), poses...)
		return err == nil
	})
	w.eventually("the problem cleared", func() bool { return !r.has("disk_full") })
}

func TestPosesAloneNeverFillADisk(t *testing.T) {
	r := newWorld(t).robot("r")
	disk := r.onSmallDisk("32m")
	r.start()
	poses := drafts(400, "pose/r", 1000)
	for i := range 200 {
		if _, err := r.Write(t.Context(), poses...); err != nil || disk.free() < 1<<20 {
			t.Fatalf("after %d poses: %v, with %d bytes free", i*len(poses), err, disk.free())
		}
	}
	same(t, "disk_full", r.has("disk_full"), false)
}
