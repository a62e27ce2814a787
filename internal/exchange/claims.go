package exchange

import (
	"github.com/tines/tines/wire"
)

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

	lastBacklog  wire.Backlog
	backlogUntil Tick
}

func (c *claims) has(tag uint32) bool { return c.sources[tag/32%8]&(1<<(tag%32)) != 0 }
func (c *claims) add(tag uint32)      { c.sources[tag/32%8] |= 1 << (tag % 32) }

// backlog returns what the peer last said that it has queued, unless that is stale.
func (c *claims) backlog(now Tick) wire.Backlog {
	if now >= c.backlogUntil {
		return wire.BacklogNone
	}
	return c.lastBacklog
}

func (p *peer) patience() Tick { return max(5000, 8*p.flight.timeout()) }

// hearBacklog keeps the claims for as long as the peer has facts to send, and a
// little longer, for those that it must send again.
func (p *peer) hearBacklog(backlog wire.Backlog) {
	c, now := &p.claims, p.x.now
	long, short := now+p.patience(), now+2*p.flight.timeout()
	if c.lastBacklog, c.backlogUntil = backlog, 0; backlog != wire.BacklogNone {
		c.backlogUntil, c.historyUntil = long, long
	} else if c.invites == 0 {
		c.historyUntil = min(c.historyUntil, short)
	}
	if backlog == wire.BacklogLatest {
		c.latestUntil = long
	} else if c.invites == 0 {
		c.latestUntil = min(c.latestUntil, short)
	}
}

// Claim implements reconcile.Peer.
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

// ClaimAll implements reconcile.Peer.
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

// HasRoom implements reconcile.Peer.
func (p *peer) HasRoom() (here, there bool) { return !p.x.ledger.Full(), !p.theirsFull }

// Knows implements reconcile.Peer.
func (p *peer) Knows(source Slot) { p.knows.Add(source) }

// offering queues the facts that it is shown.
type offering struct {
	peer       *peer
	urgentOnly bool
}

// Offer implements reconcile.Peer.
func (p *peer) Offer(source Slot, r wire.Range, urgentOnly bool) {
	l := p.x.ledger
	if p.theirsFull || urgentOnly && l.Source(source).Priority <= 0 {
		return
	}
	if r.End == l.Source(source).End {
		p.queue.setBehind(source, r.Lo)
	}
	p.offering = offering{peer: p, urgentOnly: urgentOnly}
	l.Descend(source, r, p.offering.Visit)
}

// Visit implements index.Visitor.
func (o *offering) Visit(s Slot) bool {
	p := o.peer
	e := p.x.ledger.At(s)
	if p.carries(e) && (!o.urgentOnly || e.Latest && p.x.ledger.Topic(e.Topic).Priority > 0) {
		p.holdUntil = 0
		p.queue.add(s, 0)
	}
	return p.queue.tickets.Room() > 0 || !p.queue.overflowed
}

// spread passes on a fact that has just been stored. One of our own is pushed.
// Of a relayed one the peer is only told, since it may get it at first hand.
func (p *peer) spread(s Slot, relayed bool) {
	l := p.x.ledger
	e := l.At(s)
	if p.theirsFull || !p.carries(e) {
		return
	}
	p.wake = 0
	if relayed {
		if !p.agenda.Telling() {
			p.tellAt = max(p.tellAt, p.x.now+p.crowdDelay())
		}
		if l.Topic(e.Topic).Priority > 0 {
			p.tellAt = min(p.tellAt, p.x.now+p.crowdDelay()/4)
		}
		if src := l.Source(e.Source); !src.Observer.Is(&p.id) || p.mode != modeFast {
			p.agenda.Tell(src.Tag, e.Pos())
		}
		return
	}
	if p.queue.tickets.Room() == 0 {
		// The link cannot keep up. A later round finds what is dropped here.
		p.queue.drain()
		p.queue.overflowed = true
	}
	p.pushed = true
	p.queue.add(s, rankPushed)
}
