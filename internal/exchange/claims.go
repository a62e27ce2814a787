package exchange

import "github.com/tines/tines/internal/packet"

// How long a request may wait on another peer, for a source's newest facts and
// for its history.
const (
	maxWaitForLatest  = 60_000
	maxWaitForHistory = 600_000
)

// claims is what one peer has been asked to send. While it is still sending, no
// other is asked for the same source, so each fact is taken from one neighbour.
type claims struct {
	// sources is a set of hashed tags: a false member only makes a request wait.
	sources [8]uint32
	all     bool
	// The peer may be sending latest facts, or any, until these times.
	latestUntil, historyUntil Tick
	// invites counts the requests in flight.
	invites int

	lastBacklog  packet.Backlog
	backlogUntil Tick
}

func (c *claims) has(tag uint32) bool { return c.sources[tag/32%8]&(1<<(tag%32)) != 0 }
func (c *claims) add(tag uint32)      { c.sources[tag/32%8] |= 1 << (tag % 32) }

// backlog returns what the peer last said that it has queued, unless that is stale.
func (c *claims) backlog(now Tick) packet.Backlog {
	if now >= c.backlogUntil {
		return packet.BacklogNone
	}
	return c.lastBacklog
}

func (p *peer) patience() Tick { return max(5000, 8*p.flight.timeout()) }

// hearBacklog keeps the claims for as long as the peer has facts to send, and a
// little longer, for those that it must send again.
func (p *peer) hearBacklog(backlog packet.Backlog) {
	c, now := &p.claims, p.x.now
	long, short := now+p.patience(), now+2*p.flight.timeout()
	c.lastBacklog, c.backlogUntil = backlog, 0
	if backlog != packet.BacklogNone {
		c.backlogUntil, c.historyUntil = long, long
	} else if c.invites == 0 {
		c.historyUntil = min(c.historyUntil, short)
	}
	if backlog == packet.BacklogLatest {
		c.latestUntil = long
	} else if c.invites == 0 {
		c.latestUntil = min(c.latestUntil, short)
	}
}

// Claim is part of the reconcile.Peer.
func (p *peer) Claim(tag uint32, history bool, since Tick) bool {
	now, wait := p.x.now, Tick(maxWaitForLatest)
	if history {
		wait = maxWaitForHistory
	}
	wait = max(wait, 2*p.patience())
	for _, other := range p.x.peers {
		c := &other.claims
		taken := now < c.latestUntil && (c.all || c.has(tag)) || history && now < c.historyUntil && c.has(tag)
		if taken && other != p && now < since+wait && !other.muchSlowerThan(p) {
			return false
		}
	}
	p.claim()
	p.claims.add(tag)
	return true
}

// ClaimAll is part of the reconcile.Peer.
func (p *peer) ClaimAll() bool {
	alone := len(p.x.peers) == 1
	if alone {
		p.claim()
		p.claims.all = true
	}
	return alone
}

func (p *peer) claim() {
	c, now, d := &p.claims, p.x.now, &p.x.draft
	if now >= c.historyUntil {
		c.sources = [8]uint32{}
	}
	c.all = c.all && now < c.latestUntil
	c.latestUntil, c.historyUntil = now+p.patience(), now+p.patience()
	if !d.invites {
		d.invites = true
		c.invites++
	}
}

func (p *peer) muchSlowerThan(other *peer) bool {
	if p.profile.Rate > 0 && other.profile.Rate > 0 {
		return p.profile.Rate < other.profile.Rate/4
	}
	return p.flight.roundTrip > 32*max(other.flight.roundTrip, 8*5)
}
