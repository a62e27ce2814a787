package service

import (
	"runtime"
	"time"

	"github.com/tines/tines"
	"github.com/tines/tines/robot"
)

// pollBurst is how many polls may pass before clients get a turn.
const pollBurst = 16

// pump polls the robot when it, a link or a write asks, and otherwise sleeps.
func (s *Service) pump() {
	timer := time.NewTimer(0)
	defer timer.Stop()
	for s.ctx.Err() == nil {
		sleep := s.poll()
		if sleep == 0 {
			runtime.Gosched() // as in pause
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
	s.withRobot(func(now tines.Tick) {
		for range pollBurst {
			s.robot.Poll(now)
			now = s.log.Now() // the process may have been stopped for any time
			s.pollAt = min(s.robot.NextPoll(now), s.links.NextPoll())
			if s.pollAt > now {
				sleep = robot.Milliseconds(uint64(s.pollAt - now))
				return
			}
		}
	})
	return sleep
}

// keepHouse does all that runs on a timer.
func (s *Service) keepHouse() {
	ticker := time.NewTicker(s.robot.TidyInterval())
	defer ticker.Stop()
	for {
		var met robot.Meetings
		s.withRobot(func(now tines.Tick) {
			for s.robot.Tidy(now) && s.ctx.Err() == nil {
				now = s.pause()
			}
			if s.robot.MeetingsDue(now) {
				met = s.robot.Meetings(now)
			}
		})
		s.saveMeetings(met)
		s.wake.raise() // timers stand still while the machine is suspended, but ticks do not
		select {
		case <-ticker.C:
		case <-s.ctx.Done():
			return
		}
	}
}
