package robot

import (
	"github.com/tines/tines"
	"github.com/tines/tines/client"
)

const meetingsSpacing = 60_000 // ticks

// Meetings says when each robot was last in range, in log time. A host may keep it
// from one run to the next.
type Meetings map[tines.NodeID]client.Ago

// Remember takes the meetings of an earlier run.
func (r *Robot) Remember(met Meetings) {
	for id, at := range met {
		r.roster.get(id).met = timestamp{tick: int64(at.MS) - r.log.Origin(), known: true, uncertain: at.Uncertain || r.health.downtimeUnknown}
	}
}

// MeetingsDue reports whether the meetings have changed enough to be kept again.
func (r *Robot) MeetingsDue(now tines.Tick) bool {
	since := now - r.roster.savedAt
	return r.roster.unsaved && since >= meetingsSpacing || len(r.roster.peers) > 0 && since >= idleSync
}

// Meetings returns the meetings, for the host to keep.
func (r *Robot) Meetings(now tines.Tick) Meetings {
	met := Meetings{}
	for id, m := range r.roster.members {
		if m.met.known {
			met[id] = client.Ago{MS: uint64(max(m.met.tick+r.log.Origin(), 0)), Uncertain: m.met.uncertain}
		}
	}
	r.roster.unsaved, r.roster.savedAt = false, now
	return met
}

// notePeers refreshes roster.peers, and counts each as met when last heard.
func (r *Robot) notePeers() {
	r.roster.peers = r.node.AppendPeers(r.roster.peers[:0])
	for _, p := range r.roster.peers {
		if p.Known {
			r.roster.get(p.ID).met = timestamp{tick: int64(p.LastHeard), known: true}
		}
	}
}
