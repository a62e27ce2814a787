package tines

// Peer describes a contact.
type Peer struct {
	// ID counts only once Known, which is from the peer's first frame.
	ID    NodeID
	Known bool
	Addr  Addr
	// Classic says that the peer speaks only wire v1.
	Classic bool
	// InSync says that neither side has anything left to send.
	InSync bool
	// Queued is the facts owed to the peer, and Facts those it last said it holds.
	Queued    int
	Facts     uint64
	LastHeard Tick
	// UnansweredSince is when the peer stopped acknowledging frames, once many in a row have
	// had no answer. Otherwise it is Never.
	UnansweredSince Tick
}

// AppendPeers appends the contacts.
func (n *Node) AppendPeers(dst []Peer) []Peer {
	for i := range n.exchange.Contacts() {
		peer, status, lastHeard := n.exchange.Contact(i)
		dst = append(dst, Peer{
			ID: peer.ID, Known: peer.Known, Addr: peer.Addr, LastHeard: lastHeard,
			Classic: status.Classic, InSync: status.InSync, Queued: status.Queued, Facts: status.Facts, UnansweredSince: status.UnansweredSince,
		})
	}
	return dst
}

// Stats is what a node has done since NewNode.
type Stats struct {
	// Stored and Duplicates count observations from peers; Refused and Trimmed, all.
	Stored, Duplicates, Refused, Trimmed uint64
	// Damaged counts the records given up, and Forks the times that the node found its
	// store to be a copy, and moved to a new incarnation.
	Damaged, Forks uint64

	FramesSent, FramesReceived, Dropped uint64
	// The bytes sent are split by purpose, and a frame's header goes to its main one.
	// OtherBytes is acks and probes.
	FindBytes, FactBytes, MailBytes, OtherBytes uint64
	// SystemBytes is the part that went on facts whose topics start with $, as those do in which
	// a robot tells of itself. It leaves out any that were cut into fragments.
	SystemBytes uint64
	// The transfers count the times that an order was sent, and a receipt or cancellation.
	MailTransfers, NoticeTransfers uint64
}

// Stats returns the node's counters.
func (n *Node) Stats() Stats {
	c, t := &n.ledger.Counts, n.exchange.Traffic()
	return Stats{
		Stored: c.Stored, Duplicates: c.Duplicates, Refused: c.Refused, Trimmed: c.Trimmed, Damaged: c.Damaged, Forks: c.Forks,
		FramesSent: t.FramesSent, FramesReceived: t.FramesReceived, Dropped: t.Dropped,
		FindBytes: t.FindBytes, FactBytes: t.FactBytes, MailBytes: t.MailBytes, OtherBytes: t.OtherBytes, SystemBytes: t.SystemBytes,
		MailTransfers: t.MailTransfers, NoticeTransfers: t.NoticeTransfers,
	}
}
