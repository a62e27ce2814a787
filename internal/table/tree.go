package table

// Links is an item's place in one tree.
type Links struct{ Left, Right Slot }

// Order tells a tree where its items keep their links, and how they sort.
type Order interface {
	Links(Slot) *Links
	// Less is a strict order with no ties.
	Less(a, b Slot) bool
	// Update is called, bottom up, for each item whose subtree changed.
	Update(Slot)
}

// Tree is the root of an ordered set of slots. It is a treap, balanced by a hash
// of the slot, so an item spends only its two links on it.
type Tree Slot

func weight(s Slot) uint32 {
	x := uint32(s) * 0x9e3779b1
	x = (x ^ x>>15) * 0x85ebca6b
	return (x ^ x>>13) * 0xc2b2ae35
}

// outweighs reports whether s belongs somewhere below the root.
func (t Tree) outweighs(s Slot) bool { return t != 0 && weight(Slot(t)) > weight(s) }

func (l *Links) side(left bool) *Tree {
	if left {
		return (*Tree)(&l.Left)
	}
	return (*Tree)(&l.Right)
}

// Insert adds s.
func (t *Tree) Insert(o Order, s Slot) {
	root := Slot(*t)
	if t.outweighs(s) {
		o.Links(root).side(o.Less(s, root)).Insert(o, s)
	} else {
		links := o.Links(s)
		links.Left, links.Right = split(o, root, s)
		*t = Tree(s)
	}
	o.Update(Slot(*t))
}

func split(o Order, root, s Slot) (below, above Slot) {
	if root == 0 {
		return 0, 0
	}
	links := o.Links(root)
	if o.Less(root, s) {
		below = root
		links.Right, above = split(o, links.Right, s)
	} else {
		above = root
		below, links.Left = split(o, links.Left, s)
	}
	o.Update(root)
	return below, above
}

// Remove takes out s, which must be in the tree and sort as it did on Insert.
func (t *Tree) Remove(o Order, s Slot) { *t = Tree(remove(o, Slot(*t), s)) }

func remove(o Order, root, s Slot) Slot {
	links := o.Links(root)
	switch {
	case root == s:
		return join(o, links.Left, links.Right)
	case o.Less(s, root):
		links.Left = remove(o, links.Left, s)
	default:
		links.Right = remove(o, links.Right, s)
	}
	o.Update(root)
	return root
}

func join(o Order, below, above Slot) Slot {
	if below == 0 || above == 0 {
		return below | above
	}
	root := below
	if weight(below) > weight(above) {
		links := o.Links(below)
		links.Right = join(o, links.Right, above)
	} else {
		root = above
		links := o.Links(above)
		links.Left = join(o, below, links.Left)
	}
	o.Update(root)
	return root
}

// First returns the least item, or 0.
func (t Tree) First(o Order) (first Slot) {
	for s := Slot(t); s != 0; s = o.Links(s).Left {
		first = s
	}
	return first
}

// Last returns the greatest item, or 0.
func (t Tree) Last(o Order) (last Slot) {
	for s := Slot(t); s != 0; s = o.Links(s).Right {
		last = s
	}
	return last
}

// Around returns the neighbours of s, which need not be in the tree.
func (t Tree) Around(o Order, s Slot) (before, after Slot) {
	for at := Slot(t); at != 0; {
		links := o.Links(at)
		switch {
		case at == s:
			if links.Left != 0 {
				before = Tree(links.Left).Last(o)
			}
			if links.Right != 0 {
				after = Tree(links.Right).First(o)
			}
			return before, after
		case o.Less(s, at):
			after, at = at, links.Left
		default:
			before, at = at, links.Right
		}
	}
	return before, after
}

// Before returns the greatest item below s, or 0.
func (t Tree) Before(o Order, s Slot) Slot {
	before, _ := t.Around(o, s)
	return before
}

// After returns the least item above s, or 0.
func (t Tree) After(o Order, s Slot) Slot {
	_, after := t.Around(o, s)
	return after
}

// Timeline is a Tree that knows its ends. Its Order must need no Update.
type Timeline struct {
	Tree        Tree
	First, Last Slot
}

// Insert adds s.
func (t *Timeline) Insert(f *Finger, o Order, s Slot) {
	f.Insert(&t.Tree, o, s)
	switch {
	case t.First == 0:
		t.First, t.Last = s, s
	case f.lastTurn(^f.lefts) < 0 && o.Less(s, t.First):
		t.First = s
	case f.lastTurn(f.lefts) < 0 && o.Less(t.Last, s):
		t.Last = s
	}
}

// Remove takes out s.
func (t *Timeline) Remove(f *Finger, o Order, s Slot) {
	f.Reset()
	t.Tree.Remove(o, s)
	if s == t.First {
		t.First = t.Tree.First(o)
	}
	if s == t.Last {
		t.Last = t.Tree.Last(o)
	}
}

// Around returns the neighbours that s would have.
func (t *Timeline) Around(o Order, s Slot) (before, after Slot) {
	switch {
	case t.Tree == 0 || o.Less(t.Last, s):
		return t.Last, 0
	case o.Less(s, t.First):
		return 0, t.First
	}
	return t.Tree.Around(o, s)
}
