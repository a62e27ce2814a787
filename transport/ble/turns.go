package ble

import "github.com/tines/tines/wire"

// Robots take turns, since an adapter holds few connections, and most cannot dial while
// they hold one that they accepted (see check_pending_le_conn in Linux).

// Times are in milliseconds.
const (
	// A channel is settled when it has been silent for idleAfter, or has carried only short
	// frames for chatterAfter: a backlog fills its frames.
	idleAfter    = 2_000
	chatterAfter = 5_000
	// longestTurn ends the turn of one that does not settle.
	longestTurn = 30_000
	// lookAroundAfter closes a settled channel though nobody is known to wait, since two
	// connected pairs may not hear each other.
	lookAroundAfter = 120_000

	// revisitAfter is how soon a robot that has had its turn may end another's. It doubles
	// up to maxPasses times for one that has never answered, such as a stranger.
	revisitAfter = 8_000
	maxPasses    = 5
	// courtesy is time for another robot to hear an advertisement, and to dial at a later one.
	courtesy = 4_000
	// showFor is time for an advertisement, which a robot must see before it takes a first call from us.
	showFor = 1_500
	// answerWithin ends a channel whose other end has not seen it.
	answerWithin = 4_000
)

// turn is how a channel has been used.
type turn struct {
	began, lastFrame, lastFullFrame wire.Tick
	// askedAt is when the first frame was sent, or Never: a spare open link sends none.
	askedAt  wire.Tick
	answered bool // a frame has come from the other end
}

func newTurn(now wire.Tick) turn {
	return turn{began: now, lastFrame: now, lastFullFrame: now, askedAt: wire.Never}
}

func (t *turn) carried(full bool, now wire.Tick) {
	t.lastFrame = now
	if full {
		t.lastFullFrame = now
	}
}

func (t *turn) ignored() bool { return t.askedAt != wire.Never && !t.answered }

func (t *turn) settledAt() wire.Tick {
	return min(t.lastFrame+idleAfter, t.lastFullFrame+chatterAfter)
}

// endsAt says when the turn ends, unless there is more traffic.
func (t *turn) endsAt(othersWait bool) wire.Tick {
	if t.ignored() {
		return t.askedAt + answerWithin
	}
	if othersWait {
		return min(t.settledAt(), t.began+longestTurn)
	}
	return max(t.settledAt(), t.began+lookAroundAfter)
}

// schedule dials a robot or closes a channel if it is time to, and says when to look again.
func (l *Link) schedule(now wire.Tick) wire.Tick {
	due := wire.Never
	if !l.busy() {
		due = l.makeRoom(now)
	}
	if !l.busy() {
		due = min(due, l.dialNext(now))
	}
	if !l.busy() {
		l.setHidden(!l.hasRoom()) // so that nobody dials a full adapter, or ends a turn for it
	}
	return due
}

// busy says that the radio is dialling or hanging up. The end of either is a reason to poll.
func (l *Link) busy() bool { return l.cancelDial != nil || l.hangingUp > 0 }

func (l *Link) setHidden(hidden bool) {
	if hidden != l.hidden {
		l.hidden, l.shownAt = hidden, l.host.Now()
		l.stack.Advertise(!hidden)
	}
}

func (l *Link) hasRoom() bool {
	for _, c := range l.channels {
		if !c.dialled {
			return false
		}
	}
	return len(l.channels) < l.config.connections()
}

// dialNext dials the robot that has waited longest. If that one must dial us, it gets a
// moment to do so first. So does one that may not have seen us.
func (l *Link) dialNext(now wire.Tick) wire.Tick {
	if !l.hasRoom() {
		return wire.Never
	}
	courteous := now < l.freedAt+courtesy
	var next *device
	for _, d := range l.devices {
		if l.waits(d, now) && (courteous || l.dials(d)) && (next == nil || d.dialAt < next.dialAt) {
			next = d
		}
	}
	if next == nil {
		return wire.Never
	}
	if !l.dials(next) {
		return l.freedAt + courtesy
	}
	if next.seesUsAt == 0 {
		l.setHidden(false)
		next.seesUsAt = max(l.shownAt, next.firstSeen) + showFor
	}
	at := max(next.dialAt, next.seesUsAt)
	if l.unseen {
		at = max(at, l.freedAt+courtesy)
	}
	if now < at {
		return at
	}
	l.startDial(next)
	return wire.Never
}

// makeRoom closes a channel whose turn is over.
func (l *Link) makeRoom(now wire.Tick) wire.Tick {
	c := l.nextToClose()
	if c == nil {
		return wire.Never
	}
	due := c.turn.endsAt(false)
	blocked := l.longestBlocked(now)
	if blocked != nil {
		due = min(due, max(c.turn.endsAt(true), blocked.turnAt))
	}
	if now < due {
		return due
	}
	if blocked != nil {
		blocked.offerTurn(now)
	}
	l.drop(c)
	return wire.Never
}

// longestBlocked returns the robot whose turn is next, of those that our channels may keep out.
func (l *Link) longestBlocked(now wire.Tick) (next *device) {
	hasRoom := l.hasRoom()
	for _, d := range l.devices {
		reachable := hasRoom && l.dials(d) && d.dialErr == nil
		if l.waits(d, now) && !reachable && (next == nil || d.turnAt < next.turnAt) {
			next = d
		}
	}
	return next
}

// nextToClose prefers an accepted channel, which stands in the way of dialling and of
// being dialled.
func (l *Link) nextToClose() (next *channel) {
	for _, c := range l.channels {
		switch {
		case next == nil, next.dialled && !c.dialled:
			next = c
		case next.dialled == c.dialled && c.turn.endsAt(true) < next.turn.endsAt(true):
			next = c
		}
	}
	return next
}

// hangUp ends the radio's connection to an address, which outlives the channels on it.
// A device that has had its turn is then left to others for a moment.
func (l *Link) hangUp(at address, served *device) {
	for _, c := range l.channels {
		if c.at == at {
			return
		}
	}
	l.hangingUp++
	l.workers.Go(func() {
		l.stack.Disconnect(at)
		l.post(func() {
			l.hangingUp--
			l.freedAt = l.host.Now()
			if served != nil {
				served.dialAt = max(served.dialAt, l.freedAt+courtesy)
			}
		})
	})
}
