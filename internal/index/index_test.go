package index

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/internal/table"
	"github.com/tines/tines/store"
	"github.com/tines/tines/wire"

	"github.com/tines/tines/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Seeded(m) }

func noRules([]byte) Settings { return Settings{} }

func TestIndexAgreesWithAScan(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size := table.Size{Max: 30, Fixed: true}
		trimmedRuns := rapid.SampledFrom([]int{2, 200}).Draw(t, "trimmedRuns")
		x := New(Sizes{Entries: size, Sources: size, Topics: size, TrimmedRuns: trimmedRuns}, Rules{Settings: noRules})
		held, seen := map[Slot]wire.Observation{}, map[[2]uint64]bool{}
		for i, n := range rapid.SliceOfN(rapid.Uint64Range(0, 1<<12), 50, 300).Draw(t, "steps") {
			o := wire.Observation{Observer: wire.NodeID{byte(n % 2)}, Seq: n / 2 % 64, Topic: []byte{byte(n / 128 % 3)}}
			id := o.ID()
			if s := x.Find(&id); s != 0 || !x.HasRoom(&o, false) {
				s = max(s, x.Oldest())
				x.Remove(s)
				delete(held, s)
			} else {
				held[x.Add(&o, &id, store.Key(i+1), Birth{Tick: int64(n % 7), Era: uint8(n % 3)})] = o
				seen[[2]uint64{n % 2, o.Seq}] = true
			}
		}
		for s, o := range held {
			e := x.At(s)
			var sum, below uint32
			latest := true
			for other, p := range held {
				if p.Observer == o.Observer && p.Seq < o.Seq {
					sum, below = sum+uint32(x.At(other).ID.Prefix()), below+1
				}
				latest = latest && (p.Observer != o.Observer || p.Topic[0] != o.Topic[0] || p.Seq <= o.Seq)
			}
			gotSum, gotBelow := x.Below(e.Source, o.Seq)
			if gotSum != sum || gotBelow != below || e.Latest != latest || x.At(x.Nth(e.Source, below)).Pos() != o.Seq {
				t.Fatalf("%+v: sum %d of %d, want %d of %d; latest should be %v", e, gotSum, gotBelow, sum, below, latest)
			}
			for pos := range uint64(64) {
				run, ok := x.NextSeen(e.Source, pos)
				got, want := ok && run.Lo <= pos, seen[[2]uint64{uint64(o.Observer[0]), pos}]
				if got && !want || !got && (pos == o.Seq || want && trimmedRuns > 64) {
					t.Fatalf("position %d: seen is %v", pos, got)
				}
			}
		}
	})
}

func TestTrimmedIsSeenLessHeldLessUnseen(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size := table.Size{Max: 200, Fixed: true}
		x := New(Sizes{Entries: size, Sources: size, Topics: size, TrimmedRuns: 200}, Rules{Settings: noRules})
		var source Slot
		var trimmed [100]bool
		for i, n := range rapid.SliceOfN(rapid.Uint64Range(0, 999), 50, 400).Draw(t, "steps") {
			o := wire.Observation{Seq: n % 100}
			id := o.ID()
			switch s := x.Find(&id); {
			case n >= 950 && source != 0:
				x.Unsee(source, packet.Range{Lo: o.Seq, End: o.Seq + 10})
				clear(trimmed[o.Seq:min(o.Seq+10, 100)])
			case s == 0:
				source, trimmed[o.Seq] = x.At(x.Add(&o, &id, store.Key(i+1), Birth{})).Source, false
			case n >= 500:
				x.Remove(s)
				trimmed[o.Seq] = true
			}
		}
		var got [100]bool
		for run, ok := x.NextTrimmed(source, 0); ok; run, ok = x.NextTrimmed(source, run.End) {
			for pos := run.Lo; pos < run.End; pos++ {
				got[pos] = true
			}
		}
		if got != trimmed {
			t.Fatalf("got %v, want %v", got, trimmed)
		}
	})
}

func TestFamiliesEmptyWithTheirTopics(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size := table.Size{Max: 40, Fixed: true}
		x := New(Sizes{Entries: size, Sources: size, Topics: size, TrimmedRuns: 8, LeastBytes: 1}, Rules{
			Settings: noRules, LikelyBorn: func(s Slot) int64 { return int64(s) },
		})
		for i, topic := range rapid.SliceOfN(rapid.StringMatching(`[ab/]{0,7}`), 1, 200).Draw(t, "topics") {
			o := wire.Observation{Seq: uint64(i%2)<<wire.LaneShift | uint64(i), Topic: []byte(topic), Payload: make([]byte, i)}
			if !x.HasRoom(&o, false) {
				x.Remove(x.Oldest())
			}
			id := o.ID()
			x.Add(&o, &id, store.Key(i+1), Birth{Tick: int64(i * 7 % 13)})
			history := 0
			for s := x.NextTopic(nil, 0); s != 0; s = x.NextTopic(nil, s) {
				history += int(x.Topic(s).Count) - 1 // all are of one observer
			}
			if largest, _ := x.Largest(); (largest != 0) != (history > 0) || int(x.families.At(allTopics).history) != history {
				t.Fatalf("the largest is %d, with %d facts of history", largest, history)
			}
		}
		for x.Len() > 0 {
			x.Remove(x.Oldest())
		}
		if facts, _ := x.Weight(); facts != 0 || x.Bytes() != 0 || x.families.Len() != 1 {
			t.Fatalf("%d families are left, which weigh %d", x.families.Len(), facts)
		}
	})
}
