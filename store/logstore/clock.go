package logstore

import (
	"time"

	"github.com/tines/tines/wire"
)

// Clock is what a log knows of time. Several goroutines may call it at once.
type Clock interface {
	// BootID changes whenever Uptime restarts. Zero means that nobody can tell.
	BootID() [16]byte
	// Uptime never steps, and counts time spent suspended.
	Uptime() time.Duration
	// Wall returns the date, if it can be trusted.
	Wall() (t time.Time, trusted bool)
}

// SystemClock is the kernel's clocks. It trusts the date while the kernel says
// that it is synchronised.
type SystemClock struct {
	// AlwaysTrust is for a machine with a good hardware clock and no time server.
	AlwaysTrust bool
	// NeverTrust is for one whose time server may be wrong.
	NeverTrust bool
}

// Wall implements Clock. A date that cannot be right is never trusted.
func (c SystemClock) Wall() (time.Time, bool) {
	t := time.Now()
	plausible := t.Year() >= 2026 && t.Year() < 2126
	return t, plausible && !c.NeverTrust && (c.AlwaysTrust || synchronised())
}

// timeline places this run in log time.
type timeline struct {
	origin   int64 // the log time of tick 0
	uptime   time.Duration
	downtime time.Duration
	known    bool
	// wallIfNoGap is the date that tick 0 would have had after no downtime, or 0.
	wallIfNoGap int64
}

// Now returns the tick to give the node: the time since the log was opened.
func (l *Log) Now() wire.Tick {
	return wire.Tick((l.clock.Uptime() - l.timeline.uptime).Milliseconds())
}

// Origin returns the log time of tick 0, in milliseconds. Log time runs on from
// one run to the next, and leaves out only downtime of unknown length.
func (l *Log) Origin() int64 { return l.timeline.origin }

// Downtime returns how long the log was closed, if that is known. Marks.At then
// already allows for it; otherwise set the node's Config.DowntimeUnknown.
func (l *Log) Downtime() (d time.Duration, known bool) { return l.timeline.downtime, l.timeline.known }

// LateDowntime measures a downtime that was unknown at Open, once the date has
// become trusted. Give the result to the node's SetDowntime.
func (l *Log) LateDowntime() (d time.Duration, known bool) {
	wall, trusted := l.clock.Wall()
	if !trusted || l.timeline.wallIfNoGap == 0 {
		return 0, false
	}
	gap := wall.UnixMilli() - int64(l.Now()) - l.timeline.wallIfNoGap
	return time.Duration(gap) * time.Millisecond, gap >= 0
}

func (l *Log) readClocks(now wire.Tick) clockRecord {
	m := clockRecord{time: l.timeline.origin + int64(now), kernel: l.clock.BootID(), uptime: l.clock.Uptime().Milliseconds()}
	if wall, trusted := l.clock.Wall(); trusted {
		m.wall = wall.UnixMilli()
	}
	return m
}

func (l *Log) measureDowntime(latestAt int64) timeline {
	then, now := l.clockRecord, l.readClocks(0)
	o := timeline{origin: max(then.time, latestAt), uptime: time.Duration(now.uptime) * time.Millisecond}
	var gap int64
	switch {
	case l.dir.live == 0:
		o.known = true // nothing has an age to get wrong
	case then.boot < l.bootOf(l.lastKey):
		// The last run left records but no clock record.
	case then.kernel == now.kernel && now.kernel != [16]byte{} && now.uptime >= then.uptime:
		gap, o.known = now.uptime-then.uptime, true
	case then.wall != 0 && now.wall >= then.wall:
		gap, o.known = now.wall-then.wall, true
	case then.wall != 0:
		o.wallIfNoGap = then.wall + o.origin - then.time
	}
	o.origin, o.downtime = max(o.origin, then.time+gap), time.Duration(gap)*time.Millisecond
	return o
}
