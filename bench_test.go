package tines_test

import (
	"fmt"
	"testing"

	"github.com/tines/tines"
	"github.com/tines/tines/internal/must"
)

const benchFacts = 100_000

// filled returns a robot that holds benchFacts facts of 64 bytes on so many topics.
func filled(b *testing.B, topics int, disk tines.Store) *robot {
	r := newRobot(b, 1, tines.Config{Store: disk})
	r.link.mtu = 1400
	var topic []byte
	for i := range benchFacts {
		topic = fmt.Appendf(topic[:0], "r7/%09d", i*7919%topics)
		must.Get(r.Observe(tines.Tick(i/50), topic, noise(64, uint64(i))))
	}
	r.now = benchFacts
	return r
}

func perFact(b *testing.B) {
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/benchFacts, "ns/fact")
}

func BenchmarkNode(b *testing.B) {
	for _, topics := range []int{20, benchFacts} {
		disk := tines.NewMemStore()
		full := filled(b, topics, disk)
		for _, c := range []struct {
			name string
			run  func(*testing.B)
		}{
			{"observe", func(b *testing.B) { filled(b, topics, nil) }},
			{"open", func(b *testing.B) { newRobot(b, 1, tines.Config{Store: disk}) }},
			{"stream", func(*testing.B) {
				for f, ok := full.Next(full.now, 0); ok; f, ok = full.Next(full.now, f.Cursor) {
				}
			}},
			{"catch-up", func(b *testing.B) {
				empty := newRobot(b, 2, tines.Config{})
				meet(full, empty)
				equal(b, empty.Len(), benchFacts)
			}},
		} {
			b.Run(fmt.Sprint(c.name, "/topics=", topics), func(b *testing.B) {
				for b.Loop() {
					c.run(b)
				}
				perFact(b)
			})
		}
	}
}

// BenchmarkBusyPeers times one peer's catch-up while others, whose link is busy, lack the same facts.
func BenchmarkBusyPeers(b *testing.B) {
	disk := tines.NewMemStore()
	filled(b, 20, disk)
	for _, busy := range []byte{0, 30} {
		b.Run(fmt.Sprint(busy), func(b *testing.B) {
			full, _ := newPacedRobot(b, 1, tines.Config{Store: disk})
			full.link.mtu, full.now = 1400, benchFacts
			for id := 3; id < int(3+busy); id++ {
				other := newRobot(b, byte(id), tines.Config{})
				join(full, other)
				for range 2 { // until it has asked for everything
					relay(full, other)
					relay(other, full)
				}
				full.link.refuse[tines.Addr(id)] = tines.ErrBusy
				full.talk()
				equal(b, full.AppendPeers(nil)[id-3].Queued >= benchFacts/2, true)
			}
			for b.Loop() {
				empty := newRobot(b, 2, tines.Config{})
				meet(full, empty)
				equal(b, empty.Len(), benchFacts)
			}
			perFact(b)
		})
	}
}
