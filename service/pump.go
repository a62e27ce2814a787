package service

import (
	"runtime"
	"time"
)

const (
	// pollBurst is how many polls may pass before clients get a turn.
	pollBurst = 16
	// faultPause keeps a failing store from spinning the loop.
	faultPause = 100 // ticks
	// syncBacklog starts a sync early, so that a catch-up overlaps with its disk writes.
	syncBacklog = 2 << 20
)

// pump polls the node when it, a link or a write asks, and otherwise sleeps.
func (s *Service) pump() {
	timer := time.NewTimer(0)
	defer timer.Stop()
	for s.ctx.Err() == nil {
		sleep := s.poll()
		if sleep == 0 {
			runtime.Gosched() // as in withSlice
			continue
		}
		timer.Reset(sleep)
		select {
		case <-s.wake:
		case <-timer.C:
		case <-s.ctx.Done():
		}
	}
}

func (s *Service) poll() (sleep time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now, before := s.log.Now(), s.node.LastCursor()
	next := now
	for i := 0; i < pollBurst && next <= now; i++ {
		_, err := s.node.Poll(now)
		s.takeEvents(now)
		next = min(s.node.NextPoll(now), s.links.NextPoll())
		if s.noteFault(err); err != nil {
			next = max(next, now+faultPause)
		}
	}
	if s.trust.newKey {
		s.trust.newKey, next = false, now
		s.noteFault(s.node.ReviewNotices(now))
	}
	if s.node.LastCursor() != before {
		s.announceChange()
		if s.log.Stats().Unsynced > syncBacklog {
			s.commits.request()
		}
	}
	return milliseconds(uint64(max(next, now) - now))
}
