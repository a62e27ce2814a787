package logstore

import (
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tines/tines/store"
)

func BenchmarkMillion(b *testing.B) {
	const n = 1_000_000
	path, r := filepath.Join(b.TempDir(), "log"), record(strings.Repeat("x", 64+11))
	l := must(Open(path, Options{}))
	first := must(l.Put(r))
	for range n - 1 {
		must(l.Put(r))
	}
	check(l.Close())
	b.Run("Open", func(b *testing.B) {
		for b.Loop() {
			check(must(Open(path, Options{})).Close())
		}
	})
	l = must(Open(path, Options{}))
	defer l.Close()
	b.Run("GetInOrder", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			check(l.Get(first+store.Key(i%n), r))
		}
	})
	b.Run("GetAtRandom", func(b *testing.B) {
		for b.Loop() {
			check(l.Get(first+store.Key(rand.IntN(n)), r))
		}
	})
}
