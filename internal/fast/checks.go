package fast

import (
	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/wire"
)

// checkEvery is how often a settled pair compares roots, in ms.
const checkEvery = 30_000

type checkState uint8

const (
	checkedInHello checkState = iota // none has gone but the Hello's
	checkedSince
	checkLost // on a link where none would follow unasked
)

// checks is the roots that an idle pair tell each other, to notice what rounds and pushes missed.
type checks struct {
	theirs   packet.Check
	toldRoot uint64
	sentAt   Tick
	state    checkState
	// count is those sent since the Hello.
	count uint8
}

// dueAt returns when the next is due, given that the pair has been idle since activeAt. The
// first after a change comes soon, to catch what one round cannot.
func (c *checks) dueAt(p *path, activeAt Tick, leads bool) Tick {
	changed := c.toldRoot != p.Ledger.Index.Root().Root
	soon := activeAt + max(1000, 4*p.rtt.timeout())
	switch {
	case c.state == checkLost:
		return 0
	case p.Profile.Quiet && (!changed || leads):
		return wire.Never
	case p.Profile.Quiet:
		return max(soon+p.crowdDelay(), c.sentAt+checkEvery<<c.count)
	case changed && c.state == checkedInHello:
		return soon
	}
	return c.sentAt + checkEvery
}

func (c *checks) append(p *path, out *builder) {
	check := p.Ledger.Index.Root()
	out.grow(check.Append(out.bytes), &out.cost.Find)
	out.sent.check, c.toldRoot, c.sentAt = true, check.Root, p.Now
	if !out.sent.hello {
		c.count = min(c.count+1, 6)
	}
	c.state = checkedInHello
	if c.count > 0 {
		c.state = checkedSince
	}
}

func (c *checks) onLost(p *path) {
	if p.Profile.Quiet {
		c.state = checkLost
	}
}
