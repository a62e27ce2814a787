package custody

import (
	"math"

	"github.com/tines/tines/wire"
)

// maxRetryWait is the longest wait before mail is sent again, in ms.
const maxRetryWait = 60_000

// Arm restarts the retry timer. The wait doubles with each retry that has had no answer.
func (q *Queue) Arm(now, wait wire.Tick) {
	q.retryAt = now + min(wait<<min(q.retries, 10), maxRetryWait)
}

// RetryAt returns when Advance next has work.
func (q *Queue) RetryAt() wire.Tick { return q.retryAt }

// Answered notes that the peer deals with mail.
func (q *Queue) Answered() { q.retries = 0 }

// Responsive reports whether the peer has answered one of the last few tries.
func (q *Queue) Responsive() bool { return q.retries < 4 }

// RetrySoon has the next Advance repeat whatever is unanswered.
func (q *Queue) RetrySoon(now wire.Tick) { q.retryAt, q.retries = min(q.retryAt, now), 0 }

// Advance puts back in line whatever has had no answer for too long. No time counts
// while a message is still crossing in fragments.
func (q *Queue) Advance(now, wait wire.Tick, crossing bool) {
	switch {
	case q.lengths[unanswered]+q.lengths[putOff]+q.lengths[syncing] == 0:
		q.retryAt = wire.Never
	case q.retryAt == wire.Never || crossing:
		q.Arm(now, wait)
	case now >= q.retryAt:
		q.retry()
		q.Arm(now, wait)
	}
}

func (q *Queue) retry() {
	q.Resume()
	q.Synced()
	if q.lengths[unanswered] > 0 {
		q.retries = min(q.retries, math.MaxUint8-1) + 1
	}
	for s := q.First(unanswered); s != 0; s = q.First(unanswered) {
		q.move(s, unlisted)
		if h := q.handovers.At(s); h.stage == offered || h.stage == sent {
			h.stage = fresh
		}
		q.Enqueue(s)
	}
}
