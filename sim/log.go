package sim

import (
	"math"
	"time"

	"github.com/tines/tines/store"
	"github.com/tines/tines/store/logstore"
	"github.com/tines/tines/wire"
)

// runLog is a disk as one run of a robot sees it. It implements robot.Log, and is
// never full, damaged or a copy of another.
type runLog struct {
	*disk
	incarnation uint16
	boots       uint32
	// start is where the run's counter of seqs starts.
	start         uint32
	keyBefore     store.Key
	downtime      time.Duration
	downtimeKnown bool
}

func (l *runLog) FirstSeq() uint64                    { return wire.FirstSeq(l.incarnation, l.boots) + uint64(l.start) }
func (l *runLog) Origin() int64                       { return l.origin }
func (l *runLog) Downtime() (time.Duration, bool)     { return l.downtime, l.downtimeKnown }
func (l *runLog) LateDowntime() (time.Duration, bool) { return 0, false }
func (l *runLog) LastKey() store.Key                  { return l.lastKey }
func (l *runLog) LastKeyBefore() store.Key            { return l.keyBefore }
func (l *runLog) Room() (bytes int64, tight bool)     { return math.MaxInt64, false }
func (l *runLog) DiskSize() int64                     { return 0 }

func (l *runLog) Report() logstore.Report {
	return logstore.Report{Incarnation: l.incarnation, Boots: l.boots}
}

func (l *runLog) Stats() logstore.Stats { return logstore.Stats{Records: l.live, Unsynced: l.unsynced} }

func (l *runLog) Marks(key store.Key) store.Marks {
	var r store.Record
	_ = l.Get(key, &r) // it is asked only of a record that is held
	return r.Marks
}
