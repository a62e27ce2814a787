package ledger

import "github.com/tines/tines/wire"

// Change numbers the changes to mail. A peer may hear of a change only once it is durable.
type Change uint32

// Watermark is how many of those changes are.
type Watermark struct {
	ledger          *Ledger
	changed, synced Change
	// wanted says that something waits for the host's next sync.
	wanted bool
}

// Changed returns the last change.
func (w *Watermark) Changed() Change { return w.changed }

func (w *Watermark) advance(message *Message) {
	w.changed++
	message.Changed = w.changed
}

// Durable reports whether the changes up to one are, or can be made so at once by
// SyncMail. If not, it asks the host for a sync.
func (w *Watermark) Durable(upTo Change) bool {
	if !w.ledger.cfg.HostSyncs || upTo-w.synced-1 >= w.changed-w.synced {
		return true
	}
	w.wanted = true
	return false
}

// SyncMail follows Durable, before a frame leaves.
func (w *Watermark) SyncMail(now wire.Tick) bool {
	return w.ledger.cfg.HostSyncs || w.synced == w.changed || w.Sync(now)
}

// Sync makes everything durable.
func (w *Watermark) Sync(now wire.Tick) bool {
	// A store takes a sync to mean that the gap before this run is on record.
	if !w.ledger.saveEras(now) || !w.ledger.check(w.ledger.cfg.Store.Sync(now)) {
		return false
	}
	w.synced = w.changed
	return true
}

// SyncWanted reports whether something waits for the host's next sync.
func (w *Watermark) SyncWanted() bool { return w.wanted }

// BeginSync comes before a sync by the host, and returns what to give EndSync if that succeeds.
func (w *Watermark) BeginSync(now wire.Tick) Change {
	w.ledger.saveEras(now)
	w.wanted = false
	return w.changed
}

// EndSync reports whether it let anything go on.
func (w *Watermark) EndSync(upTo Change) bool {
	moved := upTo != w.synced
	w.synced = upTo
	w.wanted = w.wanted && w.synced != w.changed
	return moved
}
