package tines

import "github.com/tines/tines/internal/ledger"

// Sync returns once everything held would survive a power cut.
func (n *Node) Sync(now Tick) error {
	for more := true; more; {
		more = n.ledger.Checkpoint(now)
	}
	if n.ledger.Watermark.Sync(now) {
		n.exchange.Synced()
	}
	return n.ledger.TakeFault()
}

// Checkpoint stores the node's own notes, such as what it has trimmed, without
// syncing. It is for a host that syncs the store itself, and calls it on a timer.
func (n *Node) Checkpoint(now Tick) error {
	n.ledger.Checkpoint(now)
	return n.ledger.TakeFault()
}

// SyncMark stands for the changes that one sync covers.
type SyncMark uint32

// SyncWanted reports whether mail, or word of it, waits for a sync by the host. With
// Config.HostSyncs, the host then calls BeginSync, syncs the store while the node carries
// on, and calls EndSync if that succeeded. Syncs may not overlap.
func (n *Node) SyncWanted() bool { return n.ledger.Watermark.SyncWanted() }

// BeginSync returns the mark to give EndSync.
func (n *Node) BeginSync(now Tick) SyncMark { return SyncMark(n.ledger.Watermark.BeginSync(now)) }

// EndSync lets what waited go at the next Poll.
func (n *Node) EndSync(mark SyncMark) {
	if n.ledger.Watermark.EndSync(ledger.Change(mark)) {
		n.exchange.Synced()
	}
}
