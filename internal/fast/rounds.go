package fast

import (
	"bytes"

	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/internal/reconcile"
	"github.com/tines/tines/internal/table"
	"github.com/tines/tines/wire"
)

const (
	// historyEvery is the packets of facts between turns for comparing history, which would
	// otherwise wait for as long as there are facts to send.
	historyEvery = 128
	// urgentFor is how long a fact of raised priority keeps its source ahead in a round, in ms.
	urgentFor = 3_600_000
	// fullRoundWithin is how long a backlog may put off the full round after a brief one, in ms.
	fullRoundWithin = 120_000
)

type roundState uint8

const (
	uncompared roundState = iota // nothing is known of what the peer lacks
	compared                     // the roots were equal, or both sides know of a round
)

// rounds decides when to look for what the two nodes differ by. A round is one such search,
// which the reconciler carries out.
type rounds struct {
	*path
	facts        *factSender
	reconciler   reconcile.Reconciler
	reservations reservations
	checks       checks
	announcer    announcer

	state roundState
	// roots is this node's and the peer's, when a round last began.
	roots                           [2]uint64
	dueAt, startedAt, establishedAt Tick
	// activeAt is when facts or finding last crossed, either way.
	activeAt Tick
	// factPackets counts those since history was last compared.
	factPackets int
}

func (r *rounds) init(p *path, facts *factSender) {
	r.path, r.facts, r.reservations.path = p, facts, p
	r.announcer = announcer{path: p, elsewhere: table.NewSet(p.group.sizes.Sources)}
	r.reconciler = reconcile.New(p.Ledger.Index, reconcile.Peer{
		Queue: r.queue, Seen: facts.holdings.seen, Told: r.announcer.told, HasRoom: facts.hasRoom,
		Reserve: r.reservations.reserve, ReserveAll: r.reservations.reserveAll,
	}, p.group.sizes.Jobs)
}

func (r *rounds) reset() {
	r.reconciler.Reset()
	r.announcer.reset()
	r.reservations, r.checks = reservations{path: r.path}, checks{}
	r.state, r.roots, r.dueAt = uncompared, [2]uint64{}, wire.Never
	r.startedAt, r.activeAt, r.factPackets = 0, 0, 0
}

// establish sets a round due, since after a stale or lost Hello the peer may see no need for one.
func (r *rounds) establish() { r.dueAt, r.activeAt, r.establishedAt = r.Now+r.rest(), r.Now, r.Now }

// rest keeps a store that keeps filling and freeing from starting round after round.
func (r *rounds) rest() Tick { return max(1000, 16*r.rtt.timeout()) }

// leads reports whether this node starts the rounds that both see the need for.
func (r *rounds) leads() bool { return bytes.Compare(r.Ledger.ID[:], r.ID[:]) < 0 }

func (r *rounds) currentRoots() [2]uint64 {
	return [...]uint64{r.Ledger.Index.Root().Root, r.checks.theirs.Root}
}

func (r *rounds) start(mayBeBrief bool) {
	r.roots, r.dueAt, r.startedAt = r.currentRoots(), wire.Never, r.Now
	r.facts.queue.overflowed, r.facts.peerStored = false, false
	r.reconciler.Start(r.Now, mayBeBrief)
}

// retry has a round find again what could not be read, or has gone missing.
func (r *rounds) retry() {
	r.dueAt = min(r.dueAt, max(r.Now, r.startedAt+r.rest()))
	r.Wake = 0
}

// peerHasRoom follows a time when it had none. The peer then starts a round, unless that
// was a stale packet.
func (r *rounds) peerHasRoom() { r.state, r.dueAt = uncompared, min(r.dueAt, r.Now+2*r.rest()) }

// advance runs the timers, and starts a round that only this side sees the need for.
func (r *rounds) advance() {
	r.announcer.sweep(&r.reconciler)
	queue := &r.facts.queue
	if queue.size > queue.limit/4 || r.reconciler.Finding() {
		return
	}
	// Only a peer that stores what it is sent is sent another full queue, and not for
	// ever: it may be forgetting facts as fast as they come.
	if queue.overflowed && r.facts.peerStored && r.facts.finished <= r.Ledger.Index.Len() {
		r.dueAt = 0
	} else if r.reconciler.Overflowed && r.roots != r.currentRoots() {
		r.dueAt = min(r.dueAt, r.startedAt+r.rest())
	}
	if r.Now >= min(r.dueAt, r.fullRoundAt()) {
		r.start(false)
	}
}

// fullRoundAt returns when a full round follows a brief one: once the backlog has crossed, or
// has been long about it. The other side allows the leader time to start it.
func (r *rounds) fullRoundAt() Tick {
	if !r.reconciler.Partial {
		return wire.Never
	}
	at := r.establishedAt + fullRoundWithin
	if r.idle() {
		at = min(at, r.activeAt+r.rtt.timeout())
	}
	if !r.leads() {
		at += r.rest()
	}
	return at
}

func (r *rounds) nextTimer() Tick {
	next := min(r.ahead(r.dueAt), r.ahead(r.announcer.sweepAt), r.ahead(r.fullRoundAt()), r.ahead(r.reservations.backlogUntil))
	if r.reconciler.Announcing() {
		next = min(next, r.ahead(r.announcer.dueAt(false)))
	}
	if r.idle() {
		next = min(next, r.ahead(r.checkAt()))
	}
	return next
}

// idle reports whether neither side has facts to send or differences to find.
func (r *rounds) idle() bool {
	return r.facts.queue.pending.Len() == 0 && !r.reconciler.Finding() && r.reservations.backlog() == packet.BacklogNone
}

// inSync reports whether, as far as this side knows, neither lacks a fact of the other's.
func (r *rounds) inSync() bool {
	// The answer to a round may come well after its ack.
	answered := r.roots[0] == r.roots[1] || r.Now > r.startedAt+4*r.rtt.timeout()
	anotherDue := r.facts.queue.overflowed || r.reconciler.Partial || r.dueAt != wire.Never
	return r.state == compared && answered && r.idle() && r.reconciler.Empty() && !anotherDue
}

func (r *rounds) checkAt() Tick  { return r.checks.dueAt(r.path, r.activeAt, r.leads()) }
func (r *rounds) checkDue() bool { return r.idle() && r.Now >= r.checkAt() }

// appendCheck adds this node's root behind a Hello, or when it is due.
func (r *rounds) appendCheck(out *builder, established bool) {
	if out.sent.hello || established && r.checkDue() {
		r.checks.append(r.path, out)
		r.facts.finished = 0
	}
}

func (r *rounds) hearCheck(check packet.Check, opens bool) {
	r.checks.theirs = check
	switch roots := r.currentRoots(); {
	case roots[0] == roots[1]:
		r.state, r.roots, r.dueAt = compared, roots, wire.Never
		r.facts.holdUntil, r.reconciler.Partial = 0, false
	case opens:
		r.announceUrgent()
		if r.leads() {
			r.start(true)
		}
	case r.leads() && roots != r.roots && r.idle():
		r.start(false)
	}
}

// announceUrgent gets the sources with facts of raised priority compared first.
func (r *rounds) announceUrgent() {
	x := r.Ledger.Index
	for _, s := range x.Sources(packet.AllSources()) {
		if src := x.Source(s); src.NewestUrgent > int64(r.Now)-urgentFor {
			r.reconciler.AnnounceHead(r.Now, src.Tag)
		}
	}
}

// announce lets the peer know of a relayed fact. Even its observer may lack it, after a restore.
func (r *rounds) announce(entry Slot) {
	x := r.Ledger.Index
	if positions, ok := r.announcer.plan(entry, r.reconciler.Announcing()); ok {
		r.reconciler.Announce(x.Source(x.At(entry).Source).Tag, positions)
		r.Wake = 0
	}
}

// queue is reconcile.Peer.Queue.
func (r *rounds) queue(source Slot, positions packet.Range, urgentOnly bool) {
	if !urgentOnly {
		r.announcer.told(source, false) // the peer has no other supply after all
	}
	r.facts.queueRange(source, positions, urgentOnly)
}

// turn says which of the reconciler's jobs may go now.
func (r *rounds) turn() reconcile.Turn {
	quiet := r.facts.queue.asked == 0 && r.reservations.backlog() == packet.BacklogNone
	return reconcile.Turn{Announce: r.Now >= r.announcer.dueAt(r.facts.hasData()), History: quiet || r.factPackets >= historyEvery}
}

func (r *rounds) hasData() bool {
	turn := r.turn()
	return r.reconciler.HasData(&turn)
}

func (r *rounds) append(out *builder) {
	turn, before := r.turn(), len(out.bytes)
	turn.PacketID, turn.Limit, turn.Scratch = out.packetID, out.limit, r.group.scratch[:]
	out.grow(r.reconciler.Append(out.bytes, &turn), &out.cost.Find)
	out.sent.finding, out.history = len(out.bytes) > before, turn.History
	out.crowded = out.crowded || turn.Crowded
	if turn.Announced {
		r.announcer.onSent()
	}
}

func (r *rounds) onSent(out *builder) {
	if out.history {
		r.factPackets = 0
	}
	if out.sent.finding {
		r.activeAt = r.Now
	}
	if out.cost.Fact > 0 {
		r.factsCrossed()
	}
}

func (r *rounds) factsCrossed() {
	r.activeAt = r.Now
	r.factPackets++
}

func (r *rounds) onAcked(p *sentPacket, packetID uint16) {
	if p.finding {
		r.reconciler.OnAcked(packetID)
		r.state = compared
	}
	r.reservations.onSettled(p)
}

func (r *rounds) onLost(p *sentPacket, packetID uint16) {
	if p.check && !p.hello {
		r.checks.onLost(r.path)
	}
	if p.finding {
		r.reconciler.OnLost(packetID)
	}
	r.reservations.onSettled(p)
}

// hear takes one of the reconciler's items.
func (r *rounds) hear(it *packet.Item) {
	if r.state == uncompared && (it.Kind == packet.KindGroups || it.Kind == packet.KindTops) {
		r.state, r.dueAt = compared, wire.Never
	}
	r.activeAt = r.Now
	r.reconciler.Hear(r.Now, it)
}
