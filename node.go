package tines

import (
	"time"

	"github.com/tines/tines/internal/exchange"
	"github.com/tines/tines/internal/ledger"
	"github.com/tines/tines/wire"
)

// Node is one robot's memory and its part in the exchange. It is not safe for
// concurrent use.
type Node struct {
	ledger   *ledger.Ledger
	exchange *exchange.Exchange
	// Working space for what is handed to policies and folders.
	draft     Observation
	candidate Fact
	chooser   chooser
	recent    recent
	prefix    [MaxTopic]byte
}

// NewNode returns a node that holds whatever is in the store.
func NewNode(cfg Config) (*Node, error) {
	if cfg.Store == nil {
		return nil, ErrNoStore
	}
	forLedger := cfg.forLedger()
	forExchange := cfg.forExchange(&forLedger)
	if err := addClassic(&forExchange); err != nil {
		return nil, err
	}
	n := &Node{ledger: ledger.New(forLedger)}
	n.chooser.ledger = n.ledger
	n.exchange = exchange.New(forExchange, n.ledger)
	if err := n.ledger.Open(); err != nil {
		return nil, err
	}
	return n, nil
}

// ID returns the node's id.
func (n *Node) ID() NodeID { return n.ledger.ID }

// NextSeq returns the seq of the node's next broadcast.
func (n *Node) NextSeq() uint64 { return n.ledger.NextSeq() }

// advance starts every call that is given the time.
func (n *Node) advance(now Tick) {
	n.exchange.SetTime(now)
	n.ledger.Advance(now)
}

// Poll takes what the transport has received, then sends at most one frame. It
// returns how many new observations it stored. An error is a fault of the store,
// after which the node is still usable.
func (n *Node) Poll(now Tick) (stored int, err error) {
	n.advance(now)
	before := n.ledger.Counts.Stored
	n.exchange.Poll()
	return int(n.ledger.Counts.Stored - before), n.ledger.TakeFault()
}

// NextPoll returns when Poll next has work: now or earlier for at once, or Never.
// Poll also when a frame has come, when a busy link has cleared, and after a write.
func (n *Node) NextPoll(now Tick) Tick {
	return max(now, min(n.exchange.NextPoll(), n.ledger.NextDue()))
}

// Draft is an observation to be written.
type Draft struct {
	Topic, Payload []byte
	// ObservedAt is Unix time in ms, or 0 without a trusted clock.
	ObservedAt uint64
	// Addressed makes it mail for To, which is carried until it is LifetimeMS old.
	Addressed  bool
	To         NodeID
	LifetimeMS uint64
	// Copies is the mail's copy budget, or 0 for the node's default.
	Copies uint8
}

// Observe records a fact for every robot.
func (n *Node) Observe(now Tick, topic, payload []byte) (ID, error) {
	return n.Write(now, Draft{Topic: topic, Payload: payload})
}

// ObserveTo records mail for one robot. Get tells how it fares.
func (n *Node) ObserveTo(now Tick, to NodeID, lifetime time.Duration, topic, payload []byte) (ID, error) {
	if lifetime < 0 {
		return ID{}, ErrLifetime
	}
	return n.Write(now, Draft{Topic: topic, Payload: payload, Addressed: true, To: to, LifetimeMS: uint64(lifetime.Milliseconds())})
}

// Write records an observation. It is durable after the next Sync.
func (n *Node) Write(now Tick, d Draft) (ID, error) {
	n.draft = wire.Observation{Topic: d.Topic, Payload: d.Payload, HasObservedAt: d.ObservedAt != 0, ObservedAt: d.ObservedAt}
	if err := n.draft.Check(); err != nil {
		return ID{}, err
	}
	if d.Addressed {
		if wire.IsNoticeTopic(d.Topic) {
			return ID{}, ErrReservedTopic
		}
		n.draft.Addressed, n.draft.To, n.draft.LifetimeMS = true, d.To, d.LifetimeMS
	}
	// The caller may have passed the bytes of a Fact, which the store can move.
	o := n.ledger.Copy(&n.draft)
	n.advance(now)
	id, outcome := n.ledger.Write(now, o, d.Copies, false)
	if err := n.errorOf(outcome); err != nil {
		return ID{}, err
	}
	return id, nil
}

func (n *Node) errorOf(outcome ledger.Outcome) error {
	switch outcome {
	case ledger.Untrusted:
		return ErrUntrusted
	case ledger.Refused:
		if err := n.ledger.TakeFault(); err != nil {
			return err
		}
		return ErrFull
	}
	return nil
}

// Cancel withdraws mail that this node sent. Its state then tells whether that
// was in time.
func (n *Node) Cancel(now Tick, id ID) error {
	n.advance(now)
	l := n.ledger
	if s := l.Index.Find(&id); s != 0 && l.Index.At(s).Message != 0 {
		if message := l.Mail.At(l.Index.At(s).Message); message.Mine && message.Kind == wire.KindData {
			return n.errorOf(l.Mail.Cancel(now, l.Index.At(s).Message))
		}
	}
	return ErrNotMine
}

// ReviewNotices asks Config.Trust again about the receipts and cancellations that
// are held. Call it when a key has been learnt.
func (n *Node) ReviewNotices(now Tick) error {
	n.advance(now)
	n.ledger.Mail.ApplyNotices(now)
	return n.ledger.TakeFault()
}

// Trim removes what the policy does not keep, and returns how much that was. The
// node does not invite trimmed facts back, but accepts one that it is sent.
func (n *Node) Trim(now Tick, policy TrimPolicy) (removed int, err error) {
	n.advance(now)
	before := n.ledger.Counts.Trimmed
	n.ledger.Trim(now, ledger.TrimPolicy(policy))
	return int(n.ledger.Counts.Trimmed - before), n.ledger.TakeFault()
}

// Retain is Trim by the rules in Config.Retention. Call it on a timer.
func (n *Node) Retain(now Tick) (removed int, err error) {
	before := n.ledger.Counts.Trimmed
	for more := true; more; {
		more = n.RetainPart(now)
	}
	return int(n.ledger.Counts.Trimmed - before), n.ledger.TakeFault()
}

// RetainPart does a little of Retain's work, and reports whether there is more. See Fault.
func (n *Node) RetainPart(now Tick) (more bool) {
	const work = 1024
	n.advance(now)
	return n.ledger.Retain(now, work)
}

// RetryRefused asks peers again for what the store refused. Call it when that has room again.
func (n *Node) RetryRefused(now Tick) {
	n.advance(now)
	n.ledger.RetryRefused()
}

// SetDowntime gives the length of the gap that Config.DowntimeUnknown announced,
// for a host whose clock has since become trusted.
func (n *Node) SetDowntime(now Tick, gap time.Duration) {
	n.advance(now)
	n.ledger.Ages.SetDowntime(now, uint64(max(gap, 0).Milliseconds()))
}
