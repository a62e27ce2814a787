package exchange

import (
	"bytes"

	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/wire"
)

const (
	// minPacketMTU is the least MTU at which every item can make headway.
	minPacketMTU = 85
	// maxHellos is how many go unanswered before the peer is taken for classic.
	maxHellos = 3
	// checkEvery is how often a settled pair compares roots.
	checkEvery = 30_000
)

// session is the fast exchange's state, from a Hello on.
type session struct {
	inbound inbound
	claims  claims
	transit transit
	doubts  doubts

	helloDue, helloAcked bool
	greeted              bool // its Hello has come
	afresh               bool // and was not its first
	theirNonce           uint16
	// theirs is the peer's last Check, and toldRoot the root of ours.
	theirs   packet.Check
	toldRoot uint64
	// compared is the two roots when a round last began.
	compared [2]uint64
	// begun says that the roots were equal, or that a round has been heard of.
	begun bool
	// checks counts those sent since the Hello.
	checks                     uint8
	checkedAt, activeAt        Tick
	checkLost                  bool
	roundAt, lastRound, tellAt Tick
	// holdUntil keeps pushed facts from going ahead of better ones still to be found.
	holdUntil Tick

	theirsFull, toldFull     bool
	wantsFullNames, nameless bool
	// delivered says that the peer has stored a fact since the last round.
	delivered bool
	// finished counts the facts that it has stored or refused since our last Check.
	finished int
	// inStream is the number of the stream being joined, and joined that it is whole.
	inStream                        uint8
	streaming, joined, joinedStored bool
	lastFind, lastTransit           bool
	// dataPackets counts those since history was last compared, and pushedPackets
	// those since a fact that had waited long was promoted.
	dataPackets, pushedPackets int
	pushed                     bool

	mailAt    Tick
	mailTries uint8

	offering offering
}

// leads reports whether this node starts the rounds that both see the need for.
func (p *peer) leads() bool { return bytes.Compare(p.x.ledger.ID[:], p.id[:]) < 0 }

// establish notes that the peer speaks the fast exchange.
func (p *peer) establish() {
	x := p.x
	p.mode, p.holdUntil, p.activeAt = modeFast, x.now+2*p.flight.timeout(), x.now
	// After a stale or lost Hello, the peer may see no need for a round.
	p.roundAt = x.now + p.restAfterRound()
	p.desk.Open(p.id, false)
	p.doubts.asks, p.doubts.askUntil = p.askAboutGaps(), x.now+max(askFor, 8*p.flight.timeout())
}

func (p *peer) hearHello(hello packet.Hello) (opening bool) {
	opening = !p.greeted || hello.Nonce != p.theirNonce
	if p.greeted && opening {
		p.restart(modeOpening)
		p.hellos = 0
		p.establish()
		p.afresh = true
	} else if p.greeted && hello.Afresh {
		// The Hello that it took for new was a stale one of ours.
		p.retryRound()
	}
	p.greeted, p.theirNonce = true, hello.Nonce
	if hello.Unanswered {
		p.helloDue = p.helloDue || p.helloAcked
	} else if p.hellos > 0 {
		p.helloDue = false // it had ours, and only its ack was late
	}
	return opening || hello.Unanswered && p.helloAcked
}

func (p *peer) hearFull(full bool) {
	if full {
		p.queue.drain(0)
	} else if p.theirsFull {
		// The peer starts a round on finding room, unless that was a stale packet.
		p.begun, p.roundAt = false, min(p.roundAt, p.x.now+2*p.restAfterRound())
		p.mailAt, p.mailTries = min(p.mailAt, p.x.now), 0
	}
	p.theirsFull = full
}

func (p *peer) roots() [2]uint64 { return [...]uint64{p.x.ledger.Root().Root, p.theirs.Root} }

func (p *peer) hearCheck(check packet.Check, opening bool) {
	p.theirs = check
	switch roots := p.roots(); {
	case roots[0] == roots[1]:
		p.compared, p.begun, p.holdUntil, p.roundAt = roots, true, 0, wire.Never
	case opening:
		p.boastUrgent()
		if p.leads() {
			p.startRound()
		}
	case p.leads() && roots != p.compared && p.idle():
		p.startRound()
	}
}

// boastUrgent gets the sources with facts of raised priority compared first.
func (p *peer) boastUrgent() {
	l := p.x.ledger
	for _, s := range l.Sources(packet.AllSources()) {
		if src := l.Source(s); src.Priority > 0 && int64(p.x.now)-src.Newest < urgentFor {
			p.agenda.Boast(p.x.now, src.Tag)
		}
	}
}

// urgentFor is how long a source's last fact keeps it ahead in a round, in ms.
const urgentFor = 3_600_000

func (p *peer) startRound() {
	p.compared = p.roots()
	p.roundAt, p.lastRound, p.queue.overflowed, p.delivered = wire.Never, p.x.now, false, false
	p.agenda.Start(p.x.now)
}

// retryRound has a round find again what could not be read, or has gone missing.
func (p *peer) retryRound() {
	p.roundAt, p.wake = min(p.roundAt, max(p.x.now, p.lastRound+p.restAfterRound())), 0
}

// restAfterRound keeps a store that keeps filling and freeing from starting
// round after round.
func (p *peer) restAfterRound() Tick { return max(1000, 16*p.flight.timeout()) }

// idle reports whether neither side has facts to send or differences to find.
func (p *peer) idle() bool {
	return p.queue.pending.Len() == 0 && !p.agenda.Finding() && p.claims.backlog(p.x.now) == packet.BacklogNone
}

// inSync reports whether, as far as this side knows, neither has anything for the other.
func (p *peer) inSync() bool {
	// The answer to a round may come well after its ack.
	answered := p.compared[0] == p.compared[1] || p.x.now > p.lastRound+4*p.flight.timeout()
	return p.mode == modeFast && p.begun && answered && p.idle() && p.agenda.Empty() && !p.desk.Owes() &&
		!p.queue.overflowed && !p.theirsFull && !p.x.wasFull && p.roundAt == wire.Never
}

// planRound starts a round that only this side sees the need for.
func (p *peer) planRound() {
	if p.queue.size > p.queue.limit/4 || p.agenda.Finding() {
		return
	}
	// Only a peer that stores what it is sent earns another queueful, and not for
	// ever: it may be forgetting facts as fast as they come.
	if p.queue.overflowed && p.delivered && p.finished <= p.x.ledger.Len() {
		p.roundAt = 0
	} else if p.agenda.Overflowed && p.compared != p.roots() {
		p.roundAt = min(p.roundAt, p.lastRound+p.restAfterRound())
	}
	if p.x.now >= p.roundAt {
		p.startRound()
	}
}

// checkAt returns when the next Check is due, given that the pair is idle. The
// first after a change comes soon, to catch what one round cannot.
func (p *peer) checkAt() Tick {
	changed := p.toldRoot != p.x.ledger.Root().Root
	soon := p.activeAt + max(1000, 4*p.flight.timeout())
	switch {
	case p.checkLost:
		return 0
	case p.profile.Quiet && (!changed || p.leads()):
		return wire.Never
	case p.profile.Quiet:
		return max(soon+p.crowdDelay(), p.checkedAt+checkEvery<<min(p.checks, 6))
	case changed && p.checks == 0:
		return soon
	}
	return p.checkedAt + checkEvery
}

// crowdDelay spaces out what every pair in range would otherwise say at once.
func (p *peer) crowdDelay() Tick { return 4 * p.pace() * Tick(max(len(p.x.peers)-2, 0)) }

// tellGap is the least time between two reports of relayed facts.
func (p *peer) tellGap() Tick {
	return max(4*p.pace(), min(100*Tick(len(p.x.peers)), 1000)) + 4*p.crowdDelay()
}

// pace is about the time that a frame takes.
func (p *peer) pace() Tick {
	if p.flight.frameTime > 0 {
		return p.flight.frameTime
	}
	return Tick(p.flight.roundTrip / 8)
}

func (p *peer) nextPacketTimer() Tick {
	now, next := p.x.now, p.flight.deadline()
	if p.mode != modeFast {
		return next
	}
	next = min(next, p.ahead(p.holdUntil), p.ahead(p.roundAt), p.ahead(p.claims.backlogUntil))
	if p.doubts.asks != 0 {
		next = min(next, p.ahead(p.doubts.askUntil))
	}
	if p.agenda.Telling() {
		next = min(next, p.ahead(p.tellAt))
	}
	if p.flight.span() == 0 && p.agenda.Finding() {
		next = min(next, now+max(100, p.flight.timeout())) // a job waits on another peer
	}
	if p.idle() {
		next = min(next, p.ahead(p.checkAt()), p.ahead(p.compareAt()))
	}
	return next
}

// ahead returns t, or Never if it has passed.
func (p *peer) ahead(t Tick) Tick {
	if t <= p.x.now {
		return wire.Never
	}
	return t
}
