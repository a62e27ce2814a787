package table

import (
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/tines/tines/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Seeded(m) }

type bySlot struct{ pool Pool[Links] }

func (o *bySlot) Links(s Slot) *Links { return o.pool.At(s) }
func (o *bySlot) Less(a, b Slot) bool { return a < b }
func (o *bySlot) Update(Slot)         {}

func TestContainersAgreeWithAMap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size := Size{Max: rapid.IntRange(1, 300).Draw(t, "max"), Fixed: rapid.Bool().Draw(t, "fixed")}
		order, hash, set := &bySlot{NewPool[Links](size)}, NewHash(size), NewSet(size)
		var tree Tree
		model := map[Slot]uint32{}
		for _, n := range rapid.SliceOfN(rapid.Uint32Range(0, 40), 100, 600).Draw(t, "steps") {
			if held := slices.Sorted(maps.Keys(model)); n%3 == 0 && len(held) > 0 {
				s := held[int(n)%len(held)]
				tree.Remove(order, s)
				hash.Remove(model[s], s)
				set.Remove(s)
				order.pool.Release(s)
				delete(model, s)
			} else if s := order.pool.Take(); (s == 0) != (len(model) == size.Max) {
				t.Fatalf("took %d with %d in use", s, len(model))
			} else if s != 0 {
				model[s] = -n
				tree.Insert(order, s)
				hash.Add(-n, s)
				set.Add(s)
			}
		}
		var inTree, inSet []Slot
		for s := tree.First(order); s != 0; s = tree.After(order, s) {
			inTree = append(inTree, s)
		}
		for s := set.After(0); s != 0; s = set.After(s) {
			at := hash.Probe(model[s])
			for at.Next() && at.Slot != s {
			}
			inSet = append(inSet, at.Slot)
		}
		if want := slices.Sorted(maps.Keys(model)); !slices.Equal(inTree, want) || !slices.Equal(inSet, want) {
			t.Fatalf("tree %v, set and hash %v, want %v", inTree, inSet, want)
		}
	})
}

func TestTreeStaysShallowWhenFilledInOrder(t *testing.T) {
	order := &bySlot{NewPool[Links](Size{Max: 100_000})}
	var tree Tree
	for s := order.pool.Take(); s != 0; s = order.pool.Take() {
		tree.Insert(order, s)
	}
	var depth func(Slot) int
	depth = func(s Slot) int {
		if s == 0 {
			return 0
		}
		return 1 + max(depth(order.Links(s).Left), depth(order.Links(s).Right))
	}
	if d := depth(Slot(tree)); d > 50 {
		t.Fatalf("depth %d", d)
	}
}
