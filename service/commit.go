package service

import (
	"sync"

	"github.com/tines/tines"
)

// committer shares each sync among all who ask while the one before it runs.
type committer struct {
	kick signal
	mu   sync.Mutex
	next *commit
}

type commit struct {
	done chan struct{}
	err  error
}

// request returns a commit that covers everything written so far.
func (c *committer) request() *commit {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.next == nil {
		c.next = &commit{done: make(chan struct{})}
		c.kick.raise()
	}
	return c.next
}

func (c *committer) take() *commit {
	c.mu.Lock()
	defer c.mu.Unlock()
	next := c.next
	c.next = nil
	return next
}

func (s *Service) commitLoop() {
	for {
		select {
		case <-s.commits.kick:
			c := s.commits.take()
			c.err = s.syncLog()
			close(c.done)
		case <-s.ctx.Done():
			return
		}
	}
}

func (s *Service) syncLog() error {
	s.withRobot(s.robot.BeginSync)
	err := s.log.Sync(s.log.Now())
	s.withRobot(func(now tines.Tick) { s.robot.EndSync(now, err) })
	return err
}

// flushLoop has a goroutine of its own, so that a slow sync delays no flush.
func (s *Service) flushLoop() {
	for {
		select {
		case <-s.flushes:
			_ = s.log.Flush() // a failure shows in the log's Stats
		case <-s.ctx.Done():
			return
		}
	}
}

// sync returns once everything written so far would survive a power cut.
func (s *Service) sync() error {
	c := s.commits.request()
	select {
	case <-c.done:
		return c.err
	case <-s.ctx.Done():
		return s.ctx.Err()
	}
}
