package fast

import "github.com/tines/tines/internal/packet"

// How long a request may wait on another peer, for a source's newest facts and
// for its history, in ms.
const (
	maxWaitForLatest  = 60_000
	maxWaitForHistory = 600_000
)

// reservations is what this peer has been asked to send. While it is still sending, no
// other is asked for the same source, so each fact is taken from one neighbour.
type reservations struct {
	*path
	// sources is a set of hashed tags: a false member only makes a request wait.
	sources [8]uint32
	all     bool
	// The peer may be sending latest facts, or any, until these times.
	latestUntil, historyUntil Tick
	// requests counts the packets in flight that hold one.
	requests int

	lastBacklog  packet.Backlog
	backlogUntil Tick
}

func (r *reservations) has(tag uint32) bool { return r.sources[tag/32%8]&(1<<(tag%32)) != 0 }
func (r *reservations) add(tag uint32)      { r.sources[tag/32%8] |= 1 << (tag % 32) }

// backlog returns what the peer last said that it has queued, unless that is stale.
func (r *reservations) backlog() packet.Backlog {
	if r.Now >= r.backlogUntil {
		return packet.BacklogNone
	}
	return r.lastBacklog
}

func (r *reservations) patience() Tick { return max(5000, 8*r.rtt.timeout()) }

// hearBacklog keeps the reservations for as long as the peer has facts to send, and a
// little longer, for those that it must send again.
func (r *reservations) hearBacklog(backlog packet.Backlog) {
	long, short := r.Now+r.patience(), r.Now+2*r.rtt.timeout()
	r.lastBacklog, r.backlogUntil = backlog, 0
	if backlog != packet.BacklogNone {
		r.backlogUntil, r.historyUntil = long, long
	} else if r.requests == 0 {
		r.historyUntil = min(r.historyUntil, short)
	}
	if backlog == packet.BacklogLatest {
		r.latestUntil = long
	} else if r.requests == 0 {
		r.latestUntil = min(r.latestUntil, short)
	}
}

// reserve is reconcile.Peer.Reserve.
func (r *reservations) reserve(tag uint32, history bool, since Tick) bool {
	wait := Tick(maxWaitForLatest)
	if history {
		wait = maxWaitForHistory
	}
	patient := r.Now < since+max(wait, 2*r.patience())
	for _, s := range r.group.sessions {
		if other := &s.rounds.reservations; patient && other != r && other.covers(tag, history) && !other.muchSlowerThan(r.path) {
			return false
		}
	}
	r.renew()
	r.add(tag)
	return true
}

func (r *reservations) covers(tag uint32, history bool) bool {
	return r.Now < r.latestUntil && (r.all || r.has(tag)) || history && r.Now < r.historyUntil && r.has(tag)
}

// reserveAll is reconcile.Peer.ReserveAll.
func (r *reservations) reserveAll() bool {
	alone := len(r.Peers) == 1
	if alone {
		r.renew()
		r.all = true
	}
	return alone
}

// renew notes a request in the packet being filled.
func (r *reservations) renew() {
	if r.Now >= r.historyUntil {
		r.sources = [8]uint32{}
	}
	r.all = r.all && r.Now < r.latestUntil
	r.latestUntil, r.historyUntil = r.Now+r.patience(), r.Now+r.patience()
	if sent := &r.group.out.sent; !sent.reserves {
		sent.reserves = true
		r.requests++
	}
}

func (r *reservations) onSettled(p *sentPacket) {
	if p.reserves {
		r.requests--
	}
}

func (p *path) muchSlowerThan(other *path) bool {
	if p.Profile.Rate > 0 && other.Profile.Rate > 0 {
		return p.Profile.Rate < other.Profile.Rate/4
	}
	return p.rtt.roundTrip() > 32*max(other.rtt.roundTrip(), 5)
}
