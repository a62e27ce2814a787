package tines

import (
	"time"
)

// DefaultCopies is the copy budget of mail that names none.
const DefaultCopies = 32

// Config describes a node. Only ID and Store are needed: every other field has a good zero value.
//
// The fields from MaxPeers on size the node's tables. On a store with a capacity, such as a
// fixed store, those are allocated at once, and where a field gives two defaults the second applies.
type Config struct {
	ID NodeID
	// FirstSeq must be above every seq of an earlier run: boot<<32, or better,
	// wire.FirstSeq. The log store supplies it. At 0, each run draws a new incarnation,
	// and ages decide between its writes and earlier ones.
	FirstSeq uint64
	Store    Store
	// Transport may be nil, for a node that only reads and writes its store.
	Transport Transport

	// Classic makes the node behave as the Rust original does, with Bloom summaries
	// and a blind chain of custody. It is the benchmarks' baseline: any node talks
	// to classic peers without it, unless it was built with the tag noclassic.
	Classic bool
	// Copies is the default copy budget of mail: 1 is a chain, and Flood is unlimited.
	Copies uint8
	// Priorities ranks topics for sending. The longest prefix wins.
	Priorities []Priority
	// Retention is the rules that Retain applies. The longest prefix wins.
	Retention []Retention
	// MaxFacts and MaxBytes, if set, bound the observations held. At a bound the oldest
	// history of the largest family of topics makes way; live mail and latest facts
	// never do. A large family with no history is refused a little before the bound.
	MaxFacts int
	MaxBytes int64

	// HostSyncs keeps the node from syncing the store in Poll. What must be durable
	// before it is sent then waits for the host: see SyncWanted.
	HostSyncs bool
	// OpenAtOnce counts mail as Opened as soon as it is ready. It is for a host with
	// several readers, which must then remember what each passed over while it was held back.
	OpenAtOnce bool

	// DowntimeUnknown says that the store was closed for a time that nobody measured.
	// Its ages are then uncertain, until a peer tells the node how long that was.
	DowntimeUnknown bool
	// UnknownDowntimeAge is how long such a gap is taken to be. The default is 24 h.
	UnknownDowntimeAge time.Duration

	// Trust, if set, signs and verifies. Auditor, if set, is told of what is trimmed or refused.
	Trust   Trust
	Auditor Auditor

	// MaxPeers is the contacts at one time: 256, or 8.
	MaxPeers int
	// MaxObservers counts each incarnation of a robot: 65,536, or the capacity.
	MaxObservers int
	// MaxTopics and MaxMail are unbounded, or the capacity.
	MaxTopics, MaxMail int
	// QueueLen is the facts queued for one peer: 131,072, or up to 1,024. A shorter
	// queue costs more rounds of finding.
	QueueLen int
	// EventQueue is the events kept for NextEvent: 64.
	EventQueue int
	// MaxFrame is the longest frame sent, whatever the transport's MTU: 1,500, and at
	// least 85.
	MaxFrame int
}

// Priority ranks the topics under a prefix. Higher levels are sent first, and
// the default is 0.
type Priority struct {
	Prefix []byte
	Level  int8
}

// Retention says what to keep of each topic under a prefix. A zero sets no limit.
type Retention struct {
	Prefix []byte
	// Keep counts facts per topic, and KeepPerObserver per topic and observer.
	Keep, KeepPerObserver int
	MaxAge                time.Duration
	// KeepAll spares history from eviction when the store is at its bound.
	KeepAll bool
}

// TrimPolicy says what to keep of everything. A zero sets no limit. The limits
// apply in this order, and never to mail that is still needed.
type TrimPolicy struct {
	// KeepPerObserver counts facts per topic and observer, so that a chatty robot
	// cannot erase a quiet one's value.
	KeepPerObserver int
	KeepPerTopic    int
	MaxAge          time.Duration
	MaxCount        int
}

// Trust decides who may write what. Its methods must not call the node.
type Trust interface {
	// Sign may fill in the signature of one of this node's observations, with bytes
	// that last until its next call. must is set for the receipt or cancellation of
	// signed mail.
	Sign(o *Observation, must bool)
	// Verify is asked about every observation but receipts and cancellations. One
	// that fails is not stored, acked or counted as seen.
	Verify(o *Observation) bool
	// VerifyNotice is asked about the receipt or cancellation of a signed order.
	VerifyNotice(notice, order *Observation) bool
}

// Auditor is told of each observation that is trimmed, or refused for lack of room.
type Auditor interface {
	Trimmed(topic []byte)
	Refused(topic []byte)
}
