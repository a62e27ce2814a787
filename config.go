package tines

import (
	"cmp"
	"math"
	"math/rand/v2"
	"time"

	"github.com/tines/tines/internal/exchange"
	"github.com/tines/tines/internal/index"
	"github.com/tines/tines/internal/ledger"
	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/internal/table"
	"github.com/tines/tines/wire"
)

// DefaultCopies is the copy budget of mail that names none.
const DefaultCopies = 32

// Config describes a node. Beyond the first four, every field has a good zero value.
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
	// to classic peers without it.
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

	Trust   Trust
	Auditor Auditor

	// The sizes of the node's tables. On a store with a capacity they are allocated
	// at once, and the second default applies.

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

type (
	// Priority ranks the topics under a prefix.
	Priority = ledger.Priority
	// Retention says what to keep of each topic under a prefix.
	Retention = ledger.Retention
	// TrimPolicy says what to keep of everything.
	TrimPolicy = ledger.TrimPolicy
)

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

// sizing picks table sizes to suit the store.
type sizing struct{ capacity int }

const unbounded = math.MaxInt32 / 2

func (s sizing) of(configured, growing, fixed int) table.Size {
	if s.capacity > 0 {
		growing = fixed
	}
	return table.Size{Max: cmp.Or(max(configured, 0), growing), Fixed: s.capacity > 0}
}

func (c *Config) forLedger() ledger.Config {
	s := sizing{c.Store.Cap()}
	copies, firstSeq := cmp.Or(c.Copies, DefaultCopies), c.FirstSeq
	if c.Classic {
		copies = 1
	} else if firstSeq == 0 {
		firstSeq = wire.FirstSeq(uint16(1+rand.Uint32()%wire.MaxIncarnation), 0)
	}
	// A record weighs by whichever bound it takes more of.
	leastBytes := 0
	if c.MaxBytes > 0 {
		leastBytes = int(min(c.MaxBytes/int64(cmp.Or(max(c.MaxFacts, 0), math.MaxInt32)), wire.MaxObservation)) + 1
	}
	return ledger.Config{
		ID: c.ID, FirstSeq: firstSeq, Store: c.Store, Classic: c.Classic, Copies: copies, MaxFacts: c.MaxFacts, MaxBytes: c.MaxBytes,
		HostSyncs: c.HostSyncs, OpenAtOnce: c.OpenAtOnce, Notes: s.of(0, 4096, 8),
		Priorities: c.Priorities, Retention: c.Retention, Trust: c.Trust, Auditor: c.Auditor,
		DowntimeUnknown: c.DowntimeUnknown, UnknownGap: cmp.Or(max(c.UnknownDowntimeAge, 0), 24*time.Hour).Milliseconds(),
		Letters: s.of(c.MaxMail, unbounded, s.capacity),
		Sizes: index.Sizes{
			Entries: s.of(0, unbounded, s.capacity), Topics: s.of(c.MaxTopics, unbounded, s.capacity),
			Sources: s.of(c.MaxObservers, 1<<16, s.capacity), Ghosts: s.of(0, 1<<14, 16+s.capacity/4).Max,
			LeastBytes: leastBytes,
		},
	}
}

func (c *Config) forExchange() exchange.Config {
	s := sizing{c.Store.Cap()}
	queue := s.of(c.QueueLen, 1<<17, min(s.capacity+s.capacity/2, 1024))
	queue.Max = max(queue.Max, 8)
	window := packet.AckWindow
	for window > 4 && window > queue.Max/2 {
		window /= 2
	}
	return exchange.Config{
		Transport: c.Transport, Peers: s.of(c.MaxPeers, 256, 8), Encounters: s.of(0, 4096, 16+s.capacity/8),
		Queue: queue, Jobs: s.of(0, 4096, 16+queue.Max/2), Outbox: s.of(0, 2048, 4+queue.Max/4), Window: window,
		Events: cmp.Or(max(c.EventQueue, 0), 64), MaxFrame: min(max(cmp.Or(max(c.MaxFrame, 0), wire.MaxFrame), 85), wire.MaxFrame),
	}
}
