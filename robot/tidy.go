package robot

import (
	"time"

	"github.com/tines/tines"
)

// tidyStep is a part of the work that runs on a timer.
type tidyStep uint8

const (
	hearing tidyStep = iota
	trimming
	reviewing
)

// TidyInterval is how often the host starts a round of Tidy.
func (r *Robot) TidyInterval() time.Duration { return min(r.cfg.SyncInterval, 5*time.Second) }

// Tidy does a slice of the work that runs on a timer, and reports whether there is more.
func (r *Robot) Tidy(now tines.Tick) (more bool) {
	switch r.tidying {
	case hearing:
		if !r.hearSlice(now) {
			r.notePeers()
			r.notePeersAlive(now)
			r.learnDowntime(now)
			r.tidying = trimming
		}
	case trimming:
		if !r.node.RetainPart(now) {
			r.tidying = reviewing
		}
	case reviewing:
		r.seekDamage()
		r.dropLapsedBookmark(now)
		r.noteRun()
		r.reviewProblems(now)
		r.writeOwnFacts(now)
		r.noteFault(now, r.node.Checkpoint(now))
		r.planSync(now)
		if !r.saving.failed {
			r.retryRefused(now) // a compaction may have made room, with no sync after it
		}
		r.tidying = hearing
		return false
	}
	return true
}

// seekDamage has the whole stream read again after a compaction has found damage, since
// that is how the node learns which facts to fetch again.
func (r *Robot) seekDamage() {
	if stats := r.log.Stats(); stats.Damaged != r.health.damaged {
		r.health.damaged, r.roster.read = stats.Damaged, 0
	}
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
