// Package service runs a robot as a daemon: a log on disk, links to other robots,
// and a Unix socket for applications, which package client speaks to.
//
// One lock guards the robot and its links. Nothing that can wait, a client or a
// sync, holds it.
package service

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"errors"
	"io"
	"log/slog"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/tines/tines"
	"github.com/tines/tines/client"
	"github.com/tines/tines/robot"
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
	// Disk holds the log, and defaults to the system's.
	Disk logstore.Disk
	// Version is told to the fleet.
	Version string
	// Defaults are rules that hold unless the config has one with the same prefix.
	Defaults robot.Rules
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
	flushes signal
	commits committer
	metrics atomic.Pointer[metricsState]
	close   func() error

	mu    sync.Mutex
	robot *robot.Robot
	links *mux.Mux
	// pollAt is when the pump will next poll by itself.
	pollAt tines.Tick
	// mailChanged, if anyone waits, is closed when mail changes state.
	mailChanged chan struct{}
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
	s := &Service{cfg: cfg, opts: opts, wake: newSignal(), flushes: newSignal(), commits: committer{kick: newSignal()}}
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

	if s.log, err = logstore.Open(cfg.LogPath, logstore.Options{Clock: opts.Clock, Disk: opts.Disk, NeverBlock: true}); err != nil {
		return nil, err
	}
	opened = append(opened, s.log)
	id, key, err := cfg.identity()
	if err != nil {
		return nil, err
	}
	s.id = id
	fleetKeys, err := cfg.fleetKeys(opts.Logger)
	if err != nil {
		return nil, err
	}
	if s.links, err = links.Open(transport.Host{ID: id, Now: s.log.Now, Wake: s.wake.raise}, fleetKeys, cfg.Links); err != nil {
		return nil, err
	}
	opened = append(opened, s.links)
	if err := s.startRobot(key); err != nil {
		return nil, err
	}
	s.serveMetrics()
	if err := s.serveSocket(); err != nil {
		return nil, err
	}
	s.close = sync.OnceValue(s.shutDown)
	s.tasks.Go(s.pump)
	s.tasks.Go(s.commitLoop)
	s.tasks.Go(s.flushLoop)
	s.tasks.Go(s.keepHouse)
	opts.Logger.Info("serving", "name", cfg.Name, "id", id, "socket", cfg.SocketPath, "log", cfg.LogPath,
		"facts", s.log.Report().Records, "boot", s.log.Report().Boots, "version", opts.Version)
	return s, nil
}

func (s *Service) startRobot(key ed25519.PrivateKey) (err error) {
	s.robot, err = robot.New(s.log.Now(), s.cfg.forRobot(s.id, key, s.opts), robot.Host{
		Log: s.log, LogPath: s.cfg.LogPath, Transport: s.links, Links: s.linkStatus, Via: s.links.Via,
		Problems: s.metricsProblems,
		Date:     s.opts.Clock.Wall, Logger: s.opts.Logger,
	})
	if err != nil {
		return err
	}
	s.robot.Remember(s.loadMeetings())
	// On a failing disk the service still starts, to serve reads and say what is wrong.
	_ = s.syncLog()
	return nil
}

func (s *Service) linkStatus() (all []client.Link) {
	for _, l := range s.links.Status() {
		all = append(all, client.Link(l))
	}
	return all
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
	now := s.log.Now()
	err := s.robot.Stop(now)
	s.saveMeetings(s.robot.Meetings(now))
	return errors.Join(err, s.links.Close(), s.log.Close())
}

// withRobot runs f under the lock, then sets going whatever that calls for.
func (s *Service) withRobot(f func(now tines.Tick)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f(s.log.Now())
	s.followUp()
}

// pause is the robot.Pause. It lets in whoever waits, which a mutex alone does only
// after a millisecond.
func (s *Service) pause() tines.Tick {
	s.followUp()
	s.mu.Unlock()
	runtime.Gosched()
	s.mu.Lock()
	return s.log.Now()
}

func (s *Service) followUp() {
	now := s.log.Now()
	if s.robot.Announce(now) && s.mailChanged != nil {
		close(s.mailChanged)
		s.mailChanged = nil
	}
	switch s.robot.Unsaved() {
	case robot.Sync:
		s.commits.request()
	case robot.Flush:
		s.flushes.raise()
	}
	if s.robot.NextPoll(now) < s.pollAt {
		s.wake.raise()
	}
}

func (s *Service) nextMailChange() <-chan struct{} {
	if s.mailChanged == nil {
		s.mailChanged = make(chan struct{})
	}
	return s.mailChanged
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
