package service_test

import (
	"fmt"
	"testing"

	"github.com/tines/tines/client"
	"github.com/tines/tines/internal/must"
)

// These run in one process, for profiling. The figures in the docs come from bench/daemons.

const benchFacts = 100_000

func benchRobot(b *testing.B) *robot {
	a := newWorldFor(b).robot("a").start()
	must.Get(a.Write(b.Context(), drafts(benchFacts, "r7/d/0000007", 64)...))
	return a
}

func BenchmarkWriteThousand(b *testing.B) {
	a, batch := benchRobot(b), drafts(1000, "r7/d/0000007", 64)
	for b.Loop() {
		must.Get(a.Write(b.Context(), batch...))
	}
}

func BenchmarkList(b *testing.B) {
	a := benchRobot(b)
	for b.Loop() {
		must.Do(a.List(b.Context(), client.Query{}, func(client.Batch) error { return nil }))
	}
}

func BenchmarkCatchUp(b *testing.B) {
	a := benchRobot(b)
	for b.Loop() {
		r := a.robot("b").start(a)
		r.eventually("the catch-up", func() bool { return must.Get(r.Len(b.Context())) > benchFacts })
		r.stop()
	}
}

func BenchmarkMailThousand(b *testing.B) {
	w := newWorldFor(b)
	from, to, batch := w.robot("from").start(), w.robot("to"), make([]client.Draft, 1000)
	to.meet(from)
	for i := range batch {
		batch[i] = client.Letter("to", day, []byte("task"), make([]byte, 64))
	}
	for b.Loop() {
		for _, id := range must.Get(from.Write(b.Context(), batch...)) {
			must.Get(from.Await(b.Context(), id))
		}
	}
	sender, recipient := from.status(), to.status()
	b.ReportMetric(float64(sender.Store.Syncs+recipient.Store.Syncs)/float64(b.N), "syncs/op")
	b.ReportMetric(float64(sender.Traffic.FramesSent+recipient.Traffic.FramesSent)/float64(b.N), "frames/op")
}

func BenchmarkStartWithAMillion(b *testing.B) {
	a, batch := benchRobot(b), drafts(benchFacts, "", 64)
	for i := range batch {
		batch[i].Topic = fmt.Appendf(nil, "r7/d/%07d", i%20)
	}
	for range 9 {
		must.Get(a.Write(b.Context(), batch...))
	}
	for b.Loop() {
		a.start()
	}
}
