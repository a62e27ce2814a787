package udp

const (
	// patience is how many beacons in a row, and as many unanswered calls, show a one-way path.
	patience = 15
	// missCost is what a lost beacon takes off a streak. A robot at the edge of range
	// loses its beacons as well as its answers, and so builds none.
	missCost = 2
	// maxInstances bounds the table of beats.
	maxInstances = 4096
)

// reach finds out whether a neighbour that is heard also hears us.
type reach struct {
	// answered says that it has heard us at some time.
	answered bool
	beat     uint32
	// streak scores its beacons, and calls counts ours, since it last showed that it hears us.
	streak, calls int
	// oneWay holds from when patience runs out until it answers.
	oneWay bool
}

// heard counts a beacon of the fleet, and says whether it was a new one.
func (r *reach) heard(beat uint32) bool {
	if beat <= r.beat {
		return false
	}
	missed := int(min(beat-r.beat-1, patience))
	r.beat = beat
	r.streak = min(max(r.streak-missCost*missed, 0)+1, patience)
	return true
}

// restarted forgets the beats of the last instance.
func (r *reach) restarted() { r.beat, r.streak = 0, 0 }

// confirm notes that it hears us.
func (r *reach) confirm() { *r = reach{answered: true, beat: r.beat} }

// inDoubt says whether to call it.
func (r *reach) inDoubt() bool {
	return r.calls > 0 || r.streak >= missedBeacons || r.streak > 0 && !r.answered
}

// called counts a call, and says whether the path has just proved to be one-way.
func (r *reach) called() bool {
	r.calls = min(r.calls+1, patience)
	if r.oneWay || r.calls < patience || r.streak < patience {
		return false
	}
	r.oneWay = true
	return true
}

// beats is the latest beat heard of each instance, even one that has left. It tells a
// recording from a robot.
type beats map[uint64]uint32

// current notes a beacon, and says whether none later has been heard. The same beat may come
// by several networks.
func (latest beats) current(b beacon) bool {
	if b.beat < latest[b.instance] {
		return false
	}
	if len(latest) == maxInstances {
		clear(latest)
	}
	latest[b.instance] = b.beat
	return true
}
