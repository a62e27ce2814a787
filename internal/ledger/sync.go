package ledger

import "github.com/tines/tines/wire"

// Mark counts the changes to mail. A peer may hear of a change only once it is durable.
type Mark uint32

// watermark is how many of those changes are.
type watermark struct {
	changed, synced Mark
	// wanted says that something waits for the host's next sync.
	wanted bool
}

// Changed returns the mark of the last change.
func (l *Ledger) Changed() Mark { return l.marks.changed }

func (l *Ledger) change(letter *Letter) {
	l.marks.changed++
	letter.Changed = l.marks.changed
}

// Durable reports whether the changes up to a mark are, or can be made so at once by
// SyncMail. If not, it asks the host for a sync.
func (l *Ledger) Durable(mark Mark) bool {
	m := &l.marks
	if !l.HostSyncs || mark-m.synced-1 >= m.changed-m.synced {
		return true
	}
	m.wanted = true
	return false
}

// SyncMail follows Durable, before a frame leaves.
func (l *Ledger) SyncMail(now wire.Tick) bool {
	return l.HostSyncs || l.marks.synced == l.marks.changed || l.Sync(now)
}

// Sync makes everything durable.
func (l *Ledger) Sync(now wire.Tick) bool {
	// A store takes a sync to mean that the gap before this run is on record.
	if !l.saveEras(now) || !l.check(l.Store.Sync(now)) {
		return false
	}
	l.marks.synced = l.marks.changed
	return true
}

// SyncWanted reports whether something waits for the host's next sync.
func (l *Ledger) SyncWanted() bool { return l.marks.wanted }

// BeginSync comes before a sync by the host, and returns what to give EndSync if that succeeds.
func (l *Ledger) BeginSync(now wire.Tick) Mark {
	l.saveEras(now)
	l.marks.wanted = false
	return l.marks.changed
}

// EndSync reports whether it let anything go on.
func (l *Ledger) EndSync(mark Mark) bool {
	m := &l.marks
	moved := mark != m.synced
	m.synced = mark
	m.wanted = m.wanted && m.synced != m.changed
	return moved
}
