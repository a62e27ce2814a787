package robot

import (
	"cmp"
	"log/slog"
	"time"

	"github.com/tines/tines"
	"github.com/tines/tines/client"
	"github.com/tines/tines/store"
	"github.com/tines/tines/store/logstore"
)

// Log is a store that outlives a run. Package logstore documents the methods.
type Log interface {
	store.Store
	store.MarkReader
	FirstSeq() uint64
	Origin() int64
	Downtime() (time.Duration, bool)
	LateDowntime() (time.Duration, bool)
	LastKey() store.Key
	LastKeyBefore() store.Key
	Room() (bytes int64, tight bool)
	DiskSize() int64
	Report() logstore.Report
	Stats() logstore.Stats
}

// Host is what a robot is given by the program that runs it. Only Log is needed.
type Host struct {
	Log Log
	// LogPath is what advice to an operator calls the log.
	LogPath string
	// Transport is nil for a robot that meets nobody.
	Transport tines.Transport
	// Links describes the links, and Via names the one that carries a peer.
	Links func() []client.Link
	Via   func(tines.Addr) string
	// Problems lists the host's own, which the robot reports with the rest.
	Problems func() []client.Problem
	// Date returns the date, if it can be trusted.
	Date   func() (t time.Time, trusted bool)
	Logger *slog.Logger
}

// Pause lets others use the robot in the middle of a long job, and returns the time.
type Pause func() tines.Tick

// Robot is one member of a fleet.
type Robot struct {
	cfg  Config
	host Host
	log  *guardedLog
	node *tines.Node

	trust     *trust
	roster    roster
	self      self
	events    eventQueue
	losses    losses
	health    health
	saving    saving
	waiting   waiting
	runs      runs
	bookmarks []bookmark
	// inspecting says that it only reads its log.
	inspecting bool
	// tidying is how far the present round of Tidy has got.
	tidying tidyStep
	// restUntil puts off polls after a fault of the store.
	restUntil tines.Tick
}

// New starts a robot on what its log holds, and writes the facts with which it
// introduces itself. They may leave once the host has saved.
func New(now tines.Tick, cfg Config, host Host) (*Robot, error) {
	r, err := open(now, cfg.withDefaults(), host)
	if err != nil {
		return nil, err
	}
	r.saveRuns()
	r.writeOwnFacts(now)
	r.saving.wanted = true
	return r, nil
}

// Inspect returns a robot that is only for reading a log, whoever's that is.
func Inspect(now tines.Tick, log Log) (*Robot, error) {
	return open(now, Config{ID: ownerOf(log)}, Host{Log: log})
}

func open(now tines.Tick, cfg Config, host Host) (*Robot, error) {
	host.Logger = cmp.Or(host.Logger, slog.New(slog.DiscardHandler))
	r := &Robot{cfg: cfg, host: host, log: &guardedLog{Log: host.Log}, trust: newTrust(&cfg), inspecting: cfg.Key == nil}
	r.log.storedOwn = r.noteOwnFact
	r.log.hideUntrusted(r.trust)
	r.saving.durable = r.log.LastKey()
	r.loadMetaRecords()
	if !r.inspecting {
		r.cfg.MaxBytes = cmp.Or(cfg.MaxBytes, r.beginRun())
	}
	_, known := r.log.Downtime()
	r.health.downtimeUnknown = !known
	var err error
	r.node, err = tines.NewNode(tines.Config{
		ID: cfg.ID, FirstSeq: r.log.FirstSeq(), Store: r.log, Transport: host.Transport, Trust: r.trust, Auditor: &r.losses,
		Copies: cfg.Copies, Priorities: cfg.priorities(), Retention: cfg.retention(), MaxFacts: cfg.MaxFacts, MaxBytes: r.cfg.MaxBytes,
		DowntimeUnknown: !known, UnknownDowntimeAge: cfg.UnknownDowntimeAge, EventQueue: maxEvents, HostSyncs: true, OpenAtOnce: true,
	})
	if err != nil {
		return nil, err
	}
	r.node.FoldExact(now, []byte(topicKey), foldFunc(func(f *tines.Fact) { r.trust.learnKey(&f.Observation) }))
	r.noteFault(now, r.node.ReviewNotices(now))
	r.loadRoster(now)
	return r, nil
}

// ID returns the robot's id.
func (r *Robot) ID() tines.NodeID { return r.cfg.ID }

// Node returns the node inside, for reading. Writes go through the robot.
func (r *Robot) Node() *tines.Node { return r.node }

// faultPause keeps a failing store from spinning the host's loop, in ticks.
const faultPause = 100

// Poll takes what the links have received and sends at most one frame.
func (r *Robot) Poll(now tines.Tick) {
	_, err := r.node.Poll(now)
	r.noteFault(now, err)
	r.takeEvents(now)
	r.noticeFork(now)
	if r.trust.newKey {
		r.trust.newKey = false
		r.noteFault(now, r.node.ReviewNotices(now))
	}
	if err != nil {
		r.restUntil = now + faultPause
	}
	r.saving.idle = r.NextPoll(now) > now
}

// NextPoll returns when Poll next has work of its own.
func (r *Robot) NextPoll(now tines.Tick) tines.Tick { return max(r.node.NextPoll(now), r.restUntil) }

// date is Unix time in ms, or 0 without a trusted clock.
func (r *Robot) date() uint64 {
	if r.host.Date == nil {
		return 0
	}
	if t, trusted := r.host.Date(); trusted {
		return uint64(max(t.UnixMilli(), 0))
	}
	return 0
}

func (r *Robot) links() []client.Link {
	if r.host.Links == nil {
		return nil
	}
	return r.host.Links()
}

type foldFunc func(*tines.Fact)

func (f foldFunc) Step(fact *tines.Fact) { f(fact) }

func hasPrefix(topic []byte, prefix string) bool {
	return len(topic) >= len(prefix) && string(topic[:len(prefix)]) == prefix
}
