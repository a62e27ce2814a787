package service

import (
	"time"

	"github.com/tines/tines"
)

const (
	choresInterval = 5 * time.Second
	// idleSync bounds how much age a power cut takes from the facts of an idle robot.
	idleSync = 10 * 60_000 // ticks
)

// keepHouse does all that runs on a timer.
func (s *Service) keepHouse() {
	interval := tines.Tick(s.cfg.SyncIntervalMS)
	period := min(milliseconds(uint64(interval)), choresInterval)
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	var synced tines.Tick
	_, trusted := s.opts.Clock.Wall()
	for {
		s.readStream(s.ctx, 0)
		select {
		case <-ticker.C:
		case <-s.ctx.Done():
			return
		}
		s.withNode(s.chores)
		s.wake.raise() // timers stand still while the machine is suspended, but ticks do not

		now, stats, wasTrusted := s.log.Now(), s.log.Stats(), trusted
		_, trusted = s.opts.Clock.Wall()
		due := stats.Unsynced > 0 && now-synced+tines.Tick(period.Milliseconds()/2) >= interval
		if due || stats.Fault != nil || trusted != wasTrusted || now-synced >= idleSync {
			_ = s.sync() // a failure shows in the log's Stats
			synced = now
		} else {
			_ = s.log.Flush()
		}
	}
}

func (s *Service) chores(now tines.Tick) {
	if s.health.downtimeUnknown {
		if gap, known := s.log.LateDowntime(); known {
			s.node.SetDowntime(now, gap)
			s.health.downtimeUnknown = false
			s.opts.Logger.Info("the clock is now trusted, so ages allow for the downtime", "downtime", gap)
		}
	}
	_, err := s.node.Retain(now)
	s.noteFault(err)
	s.notePeers()
	s.reviewProblems(now)
	s.introduce(now)
	s.noteFault(s.node.Checkpoint(now))
	if s.roster.meetingsDue(now) {
		s.saveMeetings(now)
	}
}
