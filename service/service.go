// Package service runs a node as a daemon: a log on disk, links to other robots,
// and a Unix socket for applications, which package client speaks to.
//
// One lock guards the node and its links. Nothing that can wait, a client or a
// client's sync, holds it.
package service

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"math"
	"runtime"
	"sync"
	"time"

	"github.com/tines/tines"
	"github.com/tines/tines/store/logstore"
	"github.com/tines/tines/transport"
	"github.com/tines/tines/transport/links"
	"github.com/tines/tines/transport/mux"
)

// Options are what a program, rather than an operator, chooses.
type Options struct {
	// Logger defaults to one that discards.
	Logger *slog.Logger
	// Clock defaults to the system's, trusted as the config says.
	Clock logstore.Clock
	// Version is told to the fleet.
	Version string
}

// Service is a running daemon.
type Service struct {
	cfg  Config
	opts Options
	id   tines.NodeID
	log  *logstore.Log

	ctx     context.Context
	stop    context.CancelFunc
	tasks   sync.WaitGroup
	wake    signal
	commits committer
	metrics string // the address of the Prometheus endpoint
	close   func() error

	mu     sync.Mutex
	node   *tines.Node
	links  *mux.Mux
	trust  *trust
	roster roster
	self   self
	events eventQueue
	losses losses
	health health
	// changed, if anyone waits, is closed when facts arrive or mail changes state.
	changed chan struct{}
}

// Start opens the log, the links and the socket, and serves until Close.
func Start(cfg Config, opts Options) (_ *Service, err error) {
	if err := cfg.Validate(); err != nil {
		return nil, err
	}
	if cfg, err = cfg.withDefaults(); err != nil {
		return nil, err
	}
	opts.Logger = cmp.Or(opts.Logger, slog.New(slog.DiscardHandler))
	if opts.Clock == nil {
		opts.Clock = logstore.SystemClock{AlwaysTrust: cfg.TrustedClock == "system", NeverTrust: cfg.TrustedClock == "never"}
	}
	s := &Service{cfg: cfg, opts: opts, wake: newSignal(), commits: committer{kick: newSignal()}}
	s.ctx, s.stop = context.WithCancel(context.Background())
	var opened []io.Closer
	defer func() {
		if err != nil {
			s.stop()
			s.tasks.Wait()
			for _, c := range opened {
				c.Close()
			}
		}
	}()

	if s.log, err = logstore.Open(cfg.LogPath, logstore.Options{Clock: opts.Clock}); err != nil {
		return nil, err
	}
	opened = append(opened, s.log)
	id, key, err := cfg.identity()
	if err != nil {
		return nil, err
	}
	s.id, s.trust = id, newTrust(&cfg, id, key)
	fleetKeys, err := cfg.fleetKeys(opts.Logger)
	if err != nil {
		return nil, err
	}
	if s.links, err = links.Open(transport.Host{ID: id, Now: s.log.Now, Wake: s.wake.raise}, fleetKeys, cfg.Links); err != nil {
		return nil, err
	}
	opened = append(opened, s.links)
	if err := s.startNode(); err != nil {
		return nil, err
	}
	if err := s.serveMetrics(); err != nil {
		return nil, err
	}
	if err := s.serveSocket(); err != nil {
		return nil, err
	}
	s.close = sync.OnceValue(s.shutDown)
	s.tasks.Go(s.pump)
	s.tasks.Go(s.commitLoop)
	s.tasks.Go(s.keepHouse)
	opts.Logger.Info("serving", "name", cfg.Name, "id", id, "socket", cfg.SocketPath, "log", cfg.LogPath,
		"facts", s.log.Report().Records, "boot", s.log.Report().Boots, "version", opts.Version)
	return s, nil
}

func (s *Service) startNode() (err error) {
	_, known := s.log.Downtime()
	store := s.trust.screen(s.log)
	s.health.hidden, s.health.downtimeUnknown = len(store.hidden), !known
	cfg := tines.Config{
		ID: s.id, FirstSeq: s.log.FirstSeq(), Store: store, Transport: s.links, Trust: s.trust, Auditor: &s.losses,
		Copies: s.cfg.Copies, Priorities: s.cfg.priorities(), Retention: s.cfg.retention(), MaxFacts: s.cfg.MaxFacts,
		DowntimeUnknown: !known, EventQueue: 4096,
	}
	if age := s.cfg.UnknownDowntimeAgeMS; age != nil {
		cfg.UnknownDowntimeAge = milliseconds(max(*age, 1)) // the node takes 0 for its default
	}
	if s.node, err = tines.NewNode(cfg); err != nil {
		return err
	}
	now := s.log.Now()
	s.node.FoldExact(now, []byte(topicKey), foldFunc(func(f *tines.Fact) { s.trust.learnKey(&f.Observation) }))
	s.trust.arriving = s.noteArrival
	s.noteFault(s.node.ReviewNotices(now))
	s.loadRoster(now)
	s.introduce(now)
	// On a full disk the service still starts, to serve reads and say what is wrong.
	s.noteFault(s.node.Sync(now))
	return nil
}

// ID returns the node's id.
func (s *Service) ID() tines.NodeID { return s.id }

// SocketPath returns where clients connect.
func (s *Service) SocketPath() string { return s.cfg.SocketPath }

// Close ends every connection and goroutine, and syncs the log.
func (s *Service) Close() error { return s.close() }

func (s *Service) shutDown() error {
	s.stop()
	s.tasks.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	now := s.log.Now()
	s.notePeers()
	s.saveMeetings(now)
	return errors.Join(s.links.Close(), s.node.Sync(now), s.log.Close())
}

// withNode runs f under the lock, then tells whoever cares of what it changed.
func (s *Service) withNode(f func(now tines.Tick)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	before := s.node.LastCursor()
	f(s.log.Now())
	if s.node.LastCursor() != before {
		s.announceChange()
		s.wake.raise()
	}
}

// withSlice is withNode for one part of a long job. It lets in whoever waits,
// which a mutex alone does only after a millisecond.
func (s *Service) withSlice(f func(now tines.Tick)) {
	s.withNode(f)
	runtime.Gosched()
}

func (s *Service) announceChange() {
	if s.changed != nil {
		close(s.changed)
		s.changed = nil
	}
}

func (s *Service) nextChange() <-chan struct{} {
	if s.changed == nil {
		s.changed = make(chan struct{})
	}
	return s.changed
}

// signal is a wake-up that never blocks its sender, and is not lost.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

type foldFunc func(*tines.Fact)

func (f foldFunc) Step(fact *tines.Fact) { f(fact) }

// milliseconds saturates.
func milliseconds(ms uint64) time.Duration {
	return time.Duration(min(ms, math.MaxInt64/uint64(time.Millisecond))) * time.Millisecond
}

func hasPrefix(topic []byte, prefix string) bool {
	return len(topic) >= len(prefix) && string(topic[:len(prefix)]) == prefix
}
