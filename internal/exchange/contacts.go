package exchange

import (
	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/transport"
	"github.com/tines/tines/wire"
)

func (x *Exchange) find(addr transport.Addr) *peer {
	for _, p := range x.peers {
		if p.addr == addr {
			return p
		}
	}
	return nil
}

// add starts a contact, unless every place is held by a peer that is alive.
func (x *Exchange) add(addr transport.Addr) *peer {
	if len(x.peers) == x.cfg.Peers.Max {
		quietest := x.peers[0]
		for _, p := range x.peers {
			if p.lastHeard < quietest.lastHeard {
				quietest = p
			}
		}
		if x.now <= quietest.lastHeard+yieldAfter {
			return nil
		}
		x.remove(quietest)
	}
	if len(x.idle) == 0 {
		x.idle = append(x.idle, newPeer(x))
	}
	p := x.idle[len(x.idle)-1]
	x.idle, x.peers = x.idle[:len(x.idle)-1], append(x.peers, p)
	x.ledger.RetryFull()
	p.open(addr)
	return p
}

func (x *Exchange) remove(p *peer) {
	last := len(x.peers) - 1
	for i := range x.peers {
		if x.peers[i] == p {
			x.peers[i] = x.peers[last]
		}
	}
	x.peers, x.idle = x.peers[:last], append(x.idle, p)
	p.forget()
	if p.known && x.withID(&p.id) == nil {
		x.encounters.Left(x.now, &p.id)
		x.Events.push(Left, p, nil)
	}
	x.reviewMail()
}

func (x *Exchange) identify(p *peer, id *wire.NodeID) {
	p.id = *id
	if x.withID(id) == nil {
		x.encounters.Arrived(id)
		x.Events.push(Joined, p, nil)
		for _, other := range x.peers {
			if other.desk.Passed {
				other.outbox.add(packet.Met{Recipient: packet.RecipientOf(id)}.Append(x.scratch[:0]), 0)
			}
		}
	}
	p.known = true
	x.reviewMail()
}

func (x *Exchange) withID(id *wire.NodeID) *peer {
	for _, p := range x.peers {
		if p.known && p.id.Is(id) {
			return p
		}
	}
	return nil
}

// PeerInfo describes a contact.
type PeerInfo struct {
	// ID counts only once Known, which is from the peer's first frame.
	ID    wire.NodeID
	Known bool
	Addr  transport.Addr
	// Classic says that the peer speaks only wire v1.
	Classic bool
	// InSync says that neither side has anything left to send.
	InSync bool
	// Queued is the facts owed to the peer, and Facts those it last said it holds.
	Queued    int
	Facts     uint64
	LastHeard Tick
}

// AppendPeers appends the contacts.
func (x *Exchange) AppendPeers(dst []PeerInfo) []PeerInfo {
	for _, p := range x.peers {
		info := PeerInfo{
			ID: p.id, Known: p.known, Addr: p.addr, Classic: p.mode == modeClassic, LastHeard: p.lastHeard,
			Queued: p.queue.pending.Len(), Facts: uint64(p.theirs.Count),
			InSync: p.inSync(),
		}
		if info.Classic {
			info.Queued = len(p.classic.queue) - p.classic.sent
			info.InSync = p.classic.summarised && info.Queued == 0
		}
		dst = append(dst, info)
	}
	return dst
}
