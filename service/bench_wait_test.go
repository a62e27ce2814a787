package service_test

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/tines/tines/client"
	"github.com/tines/tines/internal/must"
)

// These measure what one client, or a slow disk, costs the others.

// repeat calls each function over and over, in a goroutine of its own, until stop.
func repeat(pause time.Duration, all ...func()) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var tasks sync.WaitGroup
	for _, f := range all {
		tasks.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(pause) {
				f()
			}
		})
	}
	return func() {
		cancel()
		tasks.Wait()
	}
}

// waits is how long each of a bystander's beliefs took.
type waits []time.Duration

// during asks for a belief every millisecond while work runs.
func (w *waits) during(r *robot, work func()) {
	stop := repeat(time.Millisecond, func() {
		began := time.Now()
		r.belief("door")
		*w = append(*w, time.Since(began))
	})
	defer stop()
	work()
}

func (w waits) report(b *testing.B) {
	slices.Sort(w)
	for unit, percent := range map[string]int{"median-ms": 50, "p99-ms": 99, "longest-ms": 100} {
		b.ReportMetric(w[(len(w)-1)*percent/100].Seconds()*1000, unit)
	}
}

func BenchmarkBeliefWhileSyncsAreSlow(b *testing.B) {
	w := newWorldFor(b)
	peer, a := w.robot("peer").start(), w.robot("a")
	disk := a.hookDisk()
	a.meet(peer)
	a.observe("door", "open")
	disk.beforeSync.Store(new(func() { time.Sleep(500 * time.Millisecond) }))
	stop := repeat(10*time.Millisecond,
		func() { a.observe("report", "durable") },
		func() { must.Get(a.WriteNoSync(b.Context(), drafts(10, "pose/a", 64)...)) },
		func() { must.Get(peer.WriteNoSync(b.Context(), drafts(10, "pose/peer", 64)...)) },
		func() { a.send(peer, time.Hour, "out") },
		func() { peer.send(a, time.Hour, "in") },
	)
	defer stop()
	var beliefs waits
	for b.Loop() {
		beliefs.during(a, func() { time.Sleep(5 * time.Second) })
	}
	beliefs.report(b)
	b.ReportMetric(float64(peer.status().Mail[client.Delivered])/float64(b.N), "delivered/op")
}

func watchRequest(topic string) []byte {
	return framed(fmt.Sprintf(`{"kind": "Watch", "topic": "%x"}`, topic))
}

func BenchmarkWriteWithWatchersOfAnotherTopic(b *testing.B) {
	for _, watchers := range []int{0, 1000} {
		b.Run(fmt.Sprint(watchers), func(b *testing.B) {
			a, pose := newWorldFor(b).robot("a").start(), drafts(1, "pose", 64)
			for range watchers {
				watcher := a.dial()
				must.Get(watcher.Write(watchRequest("door")))
				watcher.read()
			}
			for b.Loop() {
				must.Get(a.WriteNoSync(b.Context(), pose...))
			}
		})
	}
}

// settledMemory returns the heap and stacks in use, once they have stopped changing.
func settledMemory() (bytes int64) {
	for last := int64(-1 << 20); max(bytes-last, last-bytes) > 64<<10; {
		time.Sleep(300 * time.Millisecond)
		runtime.GC()
		runtime.GC() // pools last for two
		var m runtime.MemStats
		runtime.ReadMemStats(&m)
		last, bytes = bytes, int64(m.HeapAlloc+m.StackInuse)
	}
	return bytes
}

// A stuck watcher is one that reads nothing. The kernel's buffer for its socket comes on top.
func BenchmarkStuckWatcher(b *testing.B) {
	const watchers = 100
	for _, size := range []int{8, 1000} {
		b.Run(fmt.Sprintf("payload=%d", size), func(b *testing.B) {
			a := newWorldFor(b).robot("a").start()
			must.Get(a.Write(b.Context(), drafts(5000, "pose", size)...))
			a.list(client.Query{}) // fills the log's cache
			before := settledMemory()
			for b.Loop() {
				for range watchers {
					must.Get(a.dial().Write(watchRequest("pose")))
				}
				settledMemory()
			}
			b.ReportMetric(float64(settledMemory()-before)/1000/watchers/float64(b.N), "kB/watcher")
		})
	}
}

// writeAMillion gives each fact a topic of its own.
func (r *robot) writeAMillion() {
	batch := drafts(benchFacts, "", 8)
	for round := range 1_000_000 / benchFacts {
		for i := range batch {
			batch[i].Topic = fmt.Appendf(nil, "cell/%07d", round*benchFacts+i)
		}
		must.Get(r.Write(r.t.Context(), batch...))
	}
	r.observe("door", "open")
}

func BenchmarkWaitWhileABeliefScansAMillionTopics(b *testing.B) {
	a := newWorldFor(b).robot("a").start()
	a.writeAMillion()
	var beliefs waits
	for b.Loop() {
		// SelfFirst has no short cut.
		beliefs.during(a, func() { must.Get(a.Belief(b.Context(), client.Question{Topic: []byte("cell"), SelfFirst: true})) })
	}
	beliefs.report(b)
}

func BenchmarkWaitWhileADowntimeIsLearnt(b *testing.B) {
	w := newWorldFor(b)
	a := w.robot("a")
	a.trusted, a.cfg.SyncIntervalMS = true, 100
	a.start().writeAMillion()
	var beliefs waits
	for b.Loop() {
		w.powerOff(time.Hour, a)
		a.set(func() { a.trusted = false })
		same(b, "uncertain", a.start().belief("door").Uncertain, true)
		beliefs.during(a, func() {
			a.set(func() { a.trusted = true })
			w.eventually("the downtime", func() bool { return !a.belief("door").Uncertain })
			time.Sleep(time.Second) // for any work that follows
		})
	}
	beliefs.report(b)
}
