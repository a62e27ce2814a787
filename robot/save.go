package robot

import "github.com/tines/tines"

const (
	// idleSync bounds how much age a power cut takes from the facts of an idle robot.
	idleSync = 10 * 60_000 // ticks
	// syncBacklog starts a sync early, so that a catch-up overlaps with its disk writes.
	syncBacklog = 2 << 20
)

// Save is what the log needs of the host.
type Save uint8

// The kinds of Save.
const (
	Nothing Save = iota
	// Flush hands what has come to the kernel, where it outlives the process.
	Flush
	// Sync makes it outlive a power cut.
	Sync
)

// saving is how far the log has been flushed and synced.
type saving struct {
	// wanted says that a timer or a reader calls for a sync, and running that one is under way.
	wanted, running bool
	// idle says that the last Poll left nothing to do.
	idle             bool
	flushed, durable tines.Cursor
	// began is the end of the stream when the last sync began.
	began tines.Cursor
	mark  tines.SyncMark
	// failed says that it did, so that only a timer or a client asks for the next.
	failed   bool
	syncedAt tines.Tick
	dated    bool // the clock was trusted then
}

// Unsaved says what the host should do to the log now, without holding up the robot.
// It asks for each flush once, and for a sync until BeginSync.
func (r *Robot) Unsaved() Save {
	s := &r.saving
	grown := r.node.LastCursor() != s.flushed
	switch {
	case !s.running && (s.wanted || !s.failed && (r.node.SyncWanted() || grown && r.Backlogged())):
		return Sync
	case grown && s.idle:
		s.flushed = r.node.LastCursor()
		return Flush
	}
	return Nothing
}

// Backlogged reports whether so much is unsynced that writers should wait for a sync. It
// may be called at any time, from any goroutine.
func (r *Robot) Backlogged() bool { return r.log.Stats().Unsynced > syncBacklog }

// BeginSync comes before each Sync of the log, and EndSync after it. Syncs may not overlap.
func (r *Robot) BeginSync(now tines.Tick) {
	s := &r.saving
	s.wanted, s.running, s.syncedAt, s.dated = false, true, now, r.date() != 0
	s.mark = r.node.BeginSync(now)
	s.began, s.flushed = r.log.LastKey(), r.node.LastCursor()
}

// EndSync takes the outcome of the log's Sync.
func (r *Robot) EndSync(now tines.Tick, err error) {
	s := &r.saving
	s.running, s.failed = false, err != nil
	if err == nil {
		s.durable = s.began
		r.node.EndSync(s.mark)
		r.retryRefused(now)
	}
}

// retryRefused has what the log refused fetched after all, once that takes it again.
func (r *Robot) retryRefused(now tines.Tick) {
	g := r.log
	room, tight := g.Room()
	if !tight && (g.failed || g.quota.taken != nil) {
		g.quota = quota{}
	} else if !g.failed || room <= g.quota.room {
		return
	}
	g.failed = false
	r.node.RetryRefused(now)
}

// Stop ends a run. It is the one call that syncs the log itself.
func (r *Robot) Stop(now tines.Tick) error {
	r.notePeers()
	return r.node.Sync(now)
}

// planSync asks for the syncs that go by the clock.
func (r *Robot) planSync(now tines.Tick) {
	s, stats := &r.saving, r.log.Stats()
	since := Milliseconds(uint64(now - s.syncedAt))
	due := stats.Unsynced > 0 && since+r.TidyInterval()/2 >= r.cfg.SyncInterval
	if due || s.failed || stats.Fault != nil || s.dated != (r.date() != 0) || now-s.syncedAt >= idleSync {
		s.wanted = true
	}
}
