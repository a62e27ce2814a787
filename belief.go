package tines

import (
	"bytes"

	"github.com/tines/tines/internal/ledger"
	"github.com/tines/tines/internal/table"
)

// Policy picks a belief from each observer's latest write on each matching topic.
type Policy interface {
	// Prefer reports whether candidate beats best, on the node self. It must not call
	// the node.
	Prefer(self NodeID, candidate, best *Fact) bool
}

// StockPolicy is one of the policies that come with the package.
type StockPolicy uint8

const (
	// LatestWins believes the youngest. An uncertain age counts as older by
	// Config.UnknownDowntimeAge.
	LatestWins StockPolicy = iota
	// SelfFirst believes the node's own observations before any other, and then the
	// youngest.
	SelfFirst
)

// Prefer implements Policy.
func (p StockPolicy) Prefer(self NodeID, candidate, best *Fact) bool {
	switch {
	case p == SelfFirst && candidate.Observer.Is(&self) != best.Observer.Is(&self):
		return candidate.Observer.Is(&self)
	case candidate.likelyAge != best.likelyAge:
		return candidate.likelyAge < best.likelyAge
	case !candidate.Observer.Is(&best.Observer):
		return bytes.Compare(candidate.Observer[:], best.Observer[:]) < 0
	case candidate.Observer.Is(&self) && candidate.Addressed != best.Addressed:
		return candidate.Cursor > best.Cursor // mail has seqs of its own
	}
	return candidate.Seq > best.Seq
}

// Folder is shown facts one at a time, in no particular order, to make a belief of
// its own, such as a vote or an average. It must not call the node or keep f.
type Folder interface {
	Step(f *Fact)
}

// Belief returns what the node believes about the topics under a prefix. It sees
// broadcasts, and live mail for this node.
func (n *Node) Belief(now Tick, prefix []byte, policy Policy) (Fact, bool) {
	if len(prefix) > MaxTopic {
		return Fact{}, false
	}
	n.chooser.policy, n.chooser.found, prefix = policy, false, n.keep(prefix)
	if stock, ok := policy.(StockPolicy); ok && stock == LatestWins && n.youngestUnder(now, prefix) {
		return n.chosen()
	}
	n.FoldLatest(now, prefix, &n.chooser)
	return n.chosen()
}

// beliefPart is how many topics BeliefPart reads.
const beliefPart = 1024

// BeliefPart is Belief for a host that must not be held up by a million topics. It looks
// at some, starting from the topic from, or from the first if that is nil. It returns the
// best of those and where to go on, which is nil at the end.
func (n *Node) BeliefPart(now Tick, prefix, from []byte, policy Policy) (best Fact, found bool, next []byte) {
	if len(prefix) > MaxTopic {
		return best, false, nil
	}
	l := n.ledger
	n.chooser.policy, n.chooser.found, prefix = policy, false, n.keep(prefix)
	n.advance(now)
	if stock, ok := policy.(StockPolicy); from == nil && ok && stock == LatestWins && n.youngestUnder(now, prefix) {
		return n.chooser.best, true, nil
	}
	topic := l.Index.TopicFrom(prefix, from)
	for i := 0; i < beliefPart && topic != 0; i++ {
		n.foldTopic(now, topic, &n.chooser, latestOnly)
		topic = l.Index.NextTopic(prefix, topic)
	}
	if topic != 0 {
		next = l.Index.Topic(topic).Name
	}
	best, found = n.chosen()
	return best, found, next
}

// BeliefExact is Belief for one topic.
func (n *Node) BeliefExact(now Tick, topic []byte, policy Policy) (Fact, bool) {
	n.chooser.policy, n.chooser.found = policy, false
	n.fold(now, topic, &n.chooser, exactTopic|latestOnly)
	return n.chosen()
}

// Fold shows f everything that beliefs see under a prefix, history included.
func (n *Node) Fold(now Tick, prefix []byte, f Folder) { n.fold(now, prefix, f, 0) }

// FoldExact is Fold for one topic.
func (n *Node) FoldExact(now Tick, topic []byte, f Folder) { n.fold(now, topic, f, exactTopic) }

// FoldLatest is Fold for each observer's latest write on each topic.
func (n *Node) FoldLatest(now Tick, prefix []byte, f Folder) { n.fold(now, prefix, f, latestOnly) }

// keep copies a prefix, which may be the topic of a Fact and so about to change.
func (n *Node) keep(prefix []byte) []byte { return n.prefix[:copy(n.prefix[:], prefix)] }

type scope uint8

const (
	exactTopic scope = 1 << iota
	latestOnly
)

func (n *Node) fold(now Tick, prefix []byte, f Folder, in scope) {
	if len(prefix) > MaxTopic {
		return
	}
	prefix = n.keep(prefix)
	n.advance(now)
	l := n.ledger
	if in&exactTopic != 0 {
		n.foldTopic(now, l.Index.FindTopic(prefix), f, in)
		return
	}
	for topic := l.Index.NextTopic(prefix, 0); topic != 0; topic = l.Index.NextTopic(prefix, topic) {
		n.foldTopic(now, topic, f, in)
	}
}

func (n *Node) foldTopic(now Tick, topic ledger.Slot, f Folder, in scope) {
	if topic == 0 {
		return
	}
	l := n.ledger
	t := l.Index.Topic(topic)
	if only := l.Index.OnlySeries(t); only != 0 && t.Mail == 0 && in&latestOnly != 0 {
		if n.load(now, only) {
			f.Step(&n.candidate)
		}
		return
	}
	for _, tree := range [...]table.Tree{t.Facts.Tree, t.Mail} {
		for latest := l.Index.NextSeries(tree, 0); latest != 0; latest = l.Index.NextSeries(tree, latest) {
			for s := latest; s != 0; s = l.Index.Earlier(tree, s) {
				outdone := in&latestOnly != 0 && l.Index.At(s).Message == 0 && !l.Index.At(s).Latest
				if !outdone && n.load(now, s) {
					f.Step(&n.candidate)
				}
				if in&latestOnly != 0 {
					break
				}
			}
		}
	}
}
