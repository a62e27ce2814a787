package logstore

import (
	"math/rand/v2"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/tines/tines/internal/must"
	"github.com/tines/tines/store"
)

func BenchmarkMillion(b *testing.B) {
	const n = 1_000_000
	path, r := filepath.Join(b.TempDir(), "log"), record(strings.Repeat("x", 64+11))
	l := must.Get(Open(path, Options{}))
	first := must.Get(l.Put(r))
	for range n - 1 {
		must.Get(l.Put(r))
	}
	must.Do(l.Close())
	b.Run("Open", func(b *testing.B) {
		for b.Loop() {
			must.Do(must.Get(Open(path, Options{})).Close())
		}
	})
	l = must.Get(Open(path, Options{}))
	defer l.Close()
	b.Run("GetInOrder", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			must.Do(l.Get(first+store.Key(i%n), r))
		}
	})
	b.Run("GetAtRandom", func(b *testing.B) {
		for b.Loop() {
			must.Do(l.Get(first+store.Key(rand.IntN(n)), r))
		}
	})
}

// BenchmarkWrite is durable writes of 64-byte payloads, a batch to each sync.
func BenchmarkWrite(b *testing.B) {
	for _, batch := range []int{1, 1000} {
		b.Run(strconv.Itoa(batch), func(b *testing.B) {
			l, r := must.Get(Open(filepath.Join(b.TempDir(), "log"), Options{})), record(strings.Repeat("x", 64+11))
			defer l.Close()
			for b.Loop() {
				for range batch {
					must.Get(l.Put(r))
				}
				must.Do(l.Sync(0))
			}
		})
	}
}
