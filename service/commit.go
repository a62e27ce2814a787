package service

import "sync"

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
			c.err = s.log.Sync(s.log.Now())
			close(c.done)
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
