package service_test

import (
	"testing"

	"github.com/tines/tines/client"
)

// These run in one process, for profiling. The figures in the docs come from bench/daemons.

const benchFacts = 100_000

func benchRobot(b *testing.B) *robot {
	a := newWorldFor(b).robot("a").start()
	must(a.Write(b.Context(), drafts(benchFacts, "r7/d/0000007", 64)...))
	return a
}

func BenchmarkWriteThousand(b *testing.B) {
	a, batch := benchRobot(b), drafts(1000, "r7/d/0000007", 64)
	for b.Loop() {
		must(a.Write(b.Context(), batch...))
	}
}

func BenchmarkList(b *testing.B) {
	a := benchRobot(b)
	for b.Loop() {
		check(a.List(b.Context(), client.Query{}, func(client.Batch) error { return nil }))
	}
}

func BenchmarkCatchUp(b *testing.B) {
	a := benchRobot(b)
	for b.Loop() {
		r := a.robot("b").start(a)
		r.eventually("the catch-up", func() bool { return must(r.Len(b.Context())) > benchFacts })
		r.stop()
	}
}
