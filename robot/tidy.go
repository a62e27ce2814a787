package robot

import (
	"time"

	"github.com/tines/tines"
)

// tidyStep is a part of the work that runs on a timer.
type tidyStep uint8

const (
	trimming tidyStep = iota
	hearing
	reviewing
)

// TidyInterval is how often the host starts a round of Tidy.
func (r *Robot) TidyInterval() time.Duration { return min(r.cfg.SyncInterval, 5*time.Second) }

// Tidy does a slice of the work that runs on a timer, and reports whether there is more.
func (r *Robot) Tidy(now tines.Tick) (more bool) {
	switch r.tidying {
	case trimming:
		r.learnDowntime(now)
		_, err := r.node.Retain(now)
		r.noteFault(now, err)
		r.tidying = hearing
	case hearing:
		if !r.hearSlice(now) {
			r.tidying = reviewing
		}
	case reviewing:
		r.notePeers()
		r.reviewProblems(now)
		r.introduce(now)
		r.noteFault(now, r.node.Checkpoint(now))
		r.planSync(now)
		r.tidying = trimming
		return false
	}
	return true
}

func (r *Robot) learnDowntime(now tines.Tick) {
	if !r.health.downtimeUnknown {
		return
	}
	if gap, known := r.log.LateDowntime(); known {
		r.node.SetDowntime(now, gap)
		r.health.downtimeUnknown = false
		r.host.Logger.Info("the clock is now trusted, so ages allow for the downtime", "downtime", gap)
	}
}
