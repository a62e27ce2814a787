package table

import "math/bits"

// fingerDepth is how much of a path a Finger keeps.
const fingerDepth = 32

// Finger is the path to the last insertion into some tree. Facts mostly come in runs, so the
// next belongs nearby, and is placed with a few comparisons however large the tree is.
//
// After any other change to that tree, the finger must be Reset.
type Finger struct {
	tree  *Tree
	depth int
	path  [fingerDepth]Slot
	// lefts has a bit for each item of the path at which it turns left.
	lefts uint32
}

// Reset forgets the path.
func (f *Finger) Reset() { f.depth = 0 }

// Insert adds s to t. It returns the items above s that it has not called Update for.
func (f *Finger) Insert(t *Tree, o Order, s Slot) (above []Slot) {
	if f.tree != t {
		f.tree, f.depth = t, 0
	}
	f.climb(o, s)
	if f.depth > 0 {
		last := f.depth - 1
		t = o.Links(f.path[last]).side(f.lefts>>last&1 != 0)
	}
	for ; f.depth < fingerDepth && t.outweighs(s); f.depth++ {
		root := Slot(*t)
		left := o.Less(s, root)
		f.path[f.depth] = root
		f.lefts &^= 1 << f.depth
		if left {
			f.lefts |= 1 << f.depth
		}
		t = o.Links(root).side(left)
	}
	t.Insert(o, s)
	return f.path[:f.depth]
}

// climb shortens the path until s belongs at its end, or below. The last turn to
// each side is the tightest bound on that side.
func (f *Finger) climb(o Order, s Slot) {
	for f.depth > 0 && !Tree(f.path[f.depth-1]).outweighs(s) {
		f.depth--
	}
	for turn := f.lastTurn(f.lefts); turn >= 0 && !o.Less(s, f.path[turn]); turn = f.lastTurn(f.lefts) {
		f.depth = turn
	}
	for turn := f.lastTurn(^f.lefts); turn >= 0 && o.Less(s, f.path[turn]); turn = f.lastTurn(^f.lefts) {
		f.depth = turn
	}
}

// lastTurn returns the deepest of these turns that is on the path, or -1.
func (f *Finger) lastTurn(turns uint32) int { return bits.Len32(turns&(1<<f.depth-1)) - 1 }
