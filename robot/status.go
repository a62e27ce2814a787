package robot

import (
	"fmt"
	"maps"

	"github.com/tines/tines"
	"github.com/tines/tines/client"
)

// statusSlices is how much unread stream a status will wait for. The rest is read on a timer.
const statusSlices = 16

// Status is the robot's account of itself and its fleet.
func (r *Robot) Status(now tines.Tick, pause Pause) client.Status {
	for i := 0; i < statusSlices && r.hearSlice(now); i++ {
		now = pause()
	}
	st := client.Status{Mail: map[client.State]int{}}
	// Mail that cannot be read shows as a problem.
	_ = r.scan(now, pause, r.node.NextMail, func(f *tines.Fact) {
		if state := mailStates[f.Mail]; state != "" {
			st.Mail[state]++
		}
	})
	now = pause()
	st.ID, st.NextSeq, st.Stored = r.cfg.ID, r.node.NextSeq(), r.node.Len()
	st.Name, st.Version, st.PublicKey = r.cfg.Name, r.cfg.Version, PublicKey(r.cfg.Key)
	st.Boots, st.UptimeMS, st.ClockTrusted = r.log.Report().Boots, uint64(now), r.date() != 0
	st.Cursor, st.Drops = client.Cursor(r.node.LastCursor()), maps.Clone(r.events.dropped)
	st.Problems, st.Robots, st.Links = r.problems(now), r.robots(now), r.links()
	disk, air := r.log.Stats(), r.node.Stats()
	st.Store = client.StoreStatus{
		MaxFacts: r.cfg.MaxFacts, MaxBytes: r.cfg.MaxBytes, FileBytes: disk.FileBytes, LiveBytes: disk.LiveBytes,
		BytesWritten: disk.BytesWritten, Syncs: disk.Syncs, Compactions: disk.Compactions,
		Trimmed: r.losses.trimmed, Refused: r.losses.refused, Topics: r.losses.list(),
	}
	st.Traffic = client.Traffic{
		FramesSent: air.FramesSent, FramesReceived: air.FramesReceived, FactsStored: air.Stored, Duplicates: air.Duplicates,
		BytesSent: air.FindBytes + air.FactBytes + air.MailBytes + air.OtherBytes,
	}
	if n := st.Mail[client.HeldBack]; n > 0 {
		st.Problems = append(st.Problems, client.Problem{
			Code: "mail_held_back",
			Text: fmt.Sprintf("%d messages are held back: a robot that held them was off for an unknown time, so they may have lapsed", n),
			Next: "meet a robot that stayed on, or have them sent again; `tines list --mail` shows them",
		})
	}
	return st
}

func (r *Robot) robots(now tines.Tick) (all []client.Robot) {
	r.readNodeInfos(now)
	r.notePeers()
	peers := map[tines.NodeID]*client.Peer{}
	for _, p := range r.roster.peers {
		switch first := peers[p.ID]; {
		case !p.Known:
		case first != nil: // links with different filters each have a contact
			first.InSync, first.ToSend = first.InSync && p.InSync, first.ToSend+p.Queued
		default:
			peers[p.ID] = &client.Peer{Classic: p.Classic, InSync: p.InSync, ToSend: p.Queued, Holds: p.Facts}
			if r.host.Via != nil {
				peers[p.ID].Link = r.host.Via(p.Addr)
			}
		}
	}
	// An age may have been corrected since it was noted, so the store has the last word.
	age := func(id tines.ID, noted *client.Ago) *client.Ago {
		if f, ok := r.node.Get(now, id); ok {
			return new(ageOf(&f))
		}
		return noted
	}
	for _, m := range r.roster.sorted(func(m *member) bool { return m.id != r.cfg.ID }) {
		about := m.info.About
		about.Name = m.name()
		all = append(all, client.Robot{
			ID: m.id, About: about, Replaced: m.replaced, Peer: peers[m.id],
			Met: m.met.ago(now), Heard: age(m.heardID, m.heard.ago(now)), Reported: age(m.infoID, nil),
		})
	}
	return all
}
