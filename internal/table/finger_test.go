package table

import (
	"cmp"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// byKey counts its comparisons.
type byKey struct {
	bySlot
	keys        Column[int]
	comparisons int
}

func (o *byKey) compare(a, b Slot) int {
	return cmp.Or(cmp.Compare(o.keys[a], o.keys[b]), cmp.Compare(a, b))
}

func (o *byKey) Less(a, b Slot) bool {
	o.comparisons++
	return o.compare(a, b) < 0
}

func newByKey() *byKey { return &byKey{bySlot: bySlot{NewPool[Links](Size{Max: 1 << 20})}} }

func (o *byKey) take(key int) Slot {
	s := o.pool.Take()
	*o.keys.At(s) = key
	return s
}

func (o *byKey) inOrder(s Slot) []Slot {
	if s == 0 {
		return nil
	}
	return slices.Concat(o.inOrder(o.Links(s).Left), []Slot{s}, o.inOrder(o.Links(s).Right))
}

func TestTimelinesThatShareAFingerStayInOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		order, finger := newByKey(), new(Finger)
		var timelines [2]Timeline
		var models [2][]Slot
		which, key := 0, 0
		for _, step := range rapid.SliceOfN(rapid.IntRange(-12, 12), 100, 400).Draw(t, "steps") {
			timeline, model := &timelines[which], &models[which]
			switch {
			case step == 5:
				which = 1 - which
			case step == 4 && len(*model) > 0:
				i := key * key % len(*model)
				timeline.Remove(finger, order, (*model)[i])
				order.pool.Release((*model)[i])
				*model = slices.Delete(*model, i, i+1)
			default:
				key += step * step * step
				s := order.take(key)
				timeline.Insert(finger, order, s)
				*model = append(*model, s)
				slices.SortFunc(*model, order.compare)
			}
			if got := order.inOrder(Slot(timeline.Tree)); !slices.Equal(got, *model) {
				t.Fatalf("holds %v, want %v", got, *model)
			}
			if timeline.First != timeline.Tree.First(order) || timeline.Last != timeline.Tree.Last(order) {
				t.Fatalf("the ends of %v are not %d and %d", *model, timeline.First, timeline.Last)
			}
		}
	})
}

func TestAFingerPlacesARunWithFewComparisons(t *testing.T) {
	const n = 50_000
	order, finger := newByKey(), new(Finger)
	var tree Tree
	for key := range n {
		finger.Insert(&tree, order, order.take(key))
		finger.Insert(&tree, order, order.take(2*n+key))
	}
	order.comparisons = 0
	for key := range n {
		finger.Insert(&tree, order, order.take(2*n-1-key))
	}
	if order.comparisons > 8*n {
		t.Errorf("%d comparisons an item", order.comparisons/n)
	}
	if all := order.inOrder(Slot(tree)); len(all) != 3*n || !slices.IsSortedFunc(all, order.compare) {
		t.Error("the tree is out of order")
	}
}
