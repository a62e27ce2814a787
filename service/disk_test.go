package service_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/tines/tines/client"
	"github.com/tines/tines/internal/memdisk"
	"github.com/tines/tines/internal/must"
	"github.com/tines/tines/service"
	"github.com/tines/tines/store/logstore"
)

// hookedDisk is a disk in memory whose syncs and reads a test can get in the way of.
type hookedDisk struct {
	logstore.Disk
	beforeSync atomic.Pointer[func()]
	// unreadable fails each read whose bytes include it, and so all if it is empty.
	unreadable atomic.Pointer[string]
}

func (r *robot) hookDisk() *hookedDisk {
	d := &hookedDisk{Disk: memdisk.New(1 << 30)}
	r.disk = d
	return d
}

func (d *hookedDisk) Open(path string, readOnly bool) (logstore.File, error) {
	f, err := d.Disk.Open(path, readOnly)
	return hookedFile{f, d}, err
}

// blockSyncs holds up every sync until release. The channel is closed once one is waiting.
func (d *hookedDisk) blockSyncs() (blocked <-chan struct{}, release func()) {
	waiting, released := make(chan struct{}), make(chan struct{})
	announce := sync.OnceFunc(func() { close(waiting) })
	d.beforeSync.Store(new(func() {
		announce()
		<-released
	}))
	return waiting, sync.OnceFunc(func() { close(released) })
}

type hookedFile struct {
	logstore.File
	disk *hookedDisk
}

func (f hookedFile) Sync() error {
	if hook := f.disk.beforeSync.Load(); hook != nil {
		(*hook)()
	}
	return f.File.Sync()
}

func (f hookedFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.File.ReadAt(p, offset)
	if bad := f.disk.unreadable.Load(); bad != nil && bytes.Contains(p[:n], []byte(*bad)) {
		return 0, syscall.EIO
	}
	return n, err
}

// follow passes on the payloads of a watch, until the test ends.
func (r *robot) follow(q client.Query) <-chan string {
	payloads, done := make(chan string, 16), make(chan struct{})
	ctx, cancel := context.WithCancel(r.t.Context())
	r.t.Cleanup(func() {
		cancel()
		<-done
	})
	go func() {
		defer close(done)
		_ = r.Watch(ctx, q, func(b client.Batch) error { // it ends only with an error
			for _, f := range b.Facts {
				payloads <- string(f.Payload)
			}
			return nil
		})
	}()
	return payloads
}

func TestOnlyMailWaitsForASync(t *testing.T) {
	w := newWorld(t)
	a, b := w.robot("a").start(), w.robot("b")
	disk := b.hookDisk()
	b.meet(a)
	orders := b.follow(inbox(0))
	blocked, release := disk.blockSyncs()
	defer release()
	in := a.send(b, time.Hour, "in")
	<-blocked
	b.reaches(in, client.Ready)
	out := must.Get(b.WriteNoSync(t.Context(), client.Letter("a", time.Hour, []byte("task"), []byte("out"))))[0]

	for _, word := range []string{"1", "2", "3"} {
		a.observe("ping", word)
		w.eventually("a broadcast to b", func() bool { return b.believes("ping") == word })
		must.Get(b.WriteNoSync(t.Context(), client.Draft{Topic: []byte("pong"), Payload: []byte(word)}))
		w.eventually("a broadcast from b", func() bool { return a.believes("pong") == word })
	}
	same(t, "b's status shows a", b.sees(a).Peer != nil, true)
	same(t, "the order to b", a.state(in), client.Waiting)
	same(t, "the order from b", a.state(out), "")
	same(t, "orders given to b's reader", len(orders), 0)

	release()
	a.reaches(in, client.Delivered)
	b.reaches(out, client.Delivered)
	w.eventually("the order at b's reader", func() bool { return len(orders) == 1 })
	same(t, "the order", <-orders, "in")
}

func TestAReceivedFactReachesTheFileWithoutASync(t *testing.T) {
	w := newWorld(t)
	a, b := w.robot("a").start(), w.robot("b")
	b.cfg.SyncIntervalMS = 3_600_000
	b.meet(a)
	syncs := b.status().Store.Syncs
	a.observe("door", "open")
	w.eventually("the fact in b's file", func() (found bool) {
		must.Do(service.ListLog(t.Context(), b.cfg.LogPath, client.Query{Topic: []byte("door")}, func(batch client.Batch) error {
			found = found || len(batch.Facts) > 0
			return nil
		}))
		return found
	})
	same(t, "syncs", b.status().Store.Syncs, syncs)
}

// reader is an application that resumes from its cursor.
type reader struct {
	*robot
	query client.Query
	got   []string
}

// catchUp watches until there is no more for now.
func (r *reader) catchUp() error {
	caughtUp := errors.New("caught up")
	err := r.Watch(r.t.Context(), r.query, func(b client.Batch) error {
		for _, f := range b.Facts {
			r.got = append(r.got, strings.TrimSpace(string(f.Payload)))
		}
		r.query.After = b.Cursor
		if b.CaughtUp {
			return caughtUp
		}
		return nil
	})
	if errors.Is(err, caughtUp) {
		return nil
	}
	return err
}

// flushCache pushes what is stored out of the log's cache of 16 MB, so that reading it takes the disk.
func (r *robot) flushCache() {
	must.Get(r.Write(r.t.Context(), drafts(17_000, "filler", 1000)...))
	r.list(client.Query{Topic: []byte("nothing")})
}

func TestAFailedReadStopsAWatcherAndSkipsNothing(t *testing.T) {
	for _, selection := range []client.Selection{client.Facts, client.Inbox} {
		t.Run(string(selection), func(t *testing.T) {
			a := newWorld(t).robot("a")
			disk := a.hookDisk()
			a.start()
			for _, text := range []string{"first", "second", "third"} {
				a.send(a, time.Hour, text)
			}
			a.flushCache()
			app := reader{robot: a, query: client.Query{Topic: []byte("task"), Filter: client.Filter{Select: selection}}}
			disk.unreadable.Store(new(""))
			if err := app.catchUp(); !errors.Is(err, client.Storage) || !strings.Contains(err.Error(), syscall.EIO.Error()) {
				t.Errorf("got %v, after %q", err, app.got)
			}
			same(t, "status", a.has("disk_fault"), true)
			disk.unreadable.Store(nil)
			must.Do(app.catchUp())
			sameList(t, "orders", app.got, "first", "second", "third")
		})
	}
}

func TestABadSectorStopsAWatcherAndIsRefilled(t *testing.T) {
	w := newWorld(t)
	a, b := w.robot("a").start(), w.robot("b")
	disk := b.hookDisk()
	for _, text := range []string{"first", "second", "third"} {
		a.observe("report", fmt.Sprintf("%520s%504s", text, "")) // so that no sector has two
	}
	b.meet(a)
	a.stop()
	b.flushCache()
	app := reader{robot: b, query: client.Query{Topic: []byte("report")}}
	disk.unreadable.Store(new("second"))
	if err := app.catchUp(); !errors.Is(err, client.Storage) || !strings.Contains(err.Error(), "damaged") {
		t.Errorf("got %v, after %q", err, app.got)
	}
	same(t, "status", b.has("log_damaged"), true)
	disk.unreadable.Store(nil)
	a.start(b)
	w.eventually("all three", func() bool { return app.catchUp() == nil && len(app.got) >= 3 })
	slices.Sort(app.got)
	sameList(t, "reports", app.got, "first", "second", "third")
}
