package tines

import (
	"github.com/tines/tines/internal/index"
	"github.com/tines/tines/internal/ledger"
)

// chooser keeps the best fact so far.
type chooser struct {
	ledger *ledger.Ledger
	best   Fact
	policy Policy
	found  bool
}

func (c *chooser) Step(f *Fact) {
	if !c.found || c.policy.Prefer(c.ledger.ID, f, &c.best) {
		c.best, c.found = *f, true
		c.best.Observation = *c.ledger.Copy(&f.Observation)
	}
}

// Under a prefix with more than fewTopics, the belief is likely to be among the
// node's recentFacts.
const (
	fewTopics   = 32
	recentFacts = 4096
)

// youngestUnder tries to settle LatestWins without reading every topic.
func (n *Node) youngestUnder(now Tick, prefix []byte) bool {
	n.advance(now)
	l := n.ledger
	for i, topic := 0, ledger.Slot(0); i <= fewTopics; i++ {
		if topic = l.Index.NextTopic(prefix, topic); topic == 0 {
			return false
		}
	}
	n.recent = recent{node: n, now: now, prefix: prefix}
	l.Index.YoungestFirst(n.recent.Visit)
	return n.recent.settled
}

// recent shows the chooser the facts under a prefix, until the rest are too old.
type recent struct {
	node    *Node
	now     Tick
	prefix  []byte
	visited int
	settled bool
}

// Visit is the index.Visitor.
func (c *recent) Visit(s ledger.Slot) bool {
	n, l := c.node, c.node.ledger
	e := l.Index.At(s)
	c.settled = n.chooser.found && l.Ages.Of(c.now, e) > n.chooser.best.likelyAge
	if c.settled {
		return false
	}
	if e.Topic != 0 && index.HasPrefix(l.Index.Topic(e.Topic).Name, c.prefix) {
		if (e.Latest || e.Message != 0 && l.Index.LatestMail(s)) && n.load(c.now, s) {
			n.chooser.Step(&n.candidate)
		}
	}
	c.visited++
	return c.visited < recentFacts
}

func (n *Node) chosen() (Fact, bool) {
	if !n.chooser.found {
		return Fact{}, false
	}
	return n.chooser.best, true
}
