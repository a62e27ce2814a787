package service

import (
	"context"
	"fmt"
	"maps"

	"github.com/tines/tines"
	"github.com/tines/tines/client"
)

// statusSlices is how much unread stream a status will wait for. The rest is read on a timer.
const statusSlices = 16

func (s *Service) status(ctx context.Context) client.Status {
	s.readStream(ctx, statusSlices)
	st := client.Status{Mail: map[client.State]int{}}
	s.scan(ctx, s.node.NextMail, func(f *tines.Fact) {
		if state := mailStates[f.Mail]; state != "" {
			st.Mail[state]++
		}
	})
	s.withNode(func(now tines.Tick) {
		st.ID, st.NextSeq, st.Stored = s.id, s.node.NextSeq(), s.node.Len()
		st.Name, st.Version, st.PublicKey = s.cfg.Name, s.opts.Version, publicKey(s.trust.key)
		st.Boots, st.UptimeMS, st.ClockTrusted = s.log.Report().Boots, uint64(now), s.observedAt() != 0
		st.Cursor, st.Drops = client.Cursor(s.node.LastCursor()), maps.Clone(s.events.dropped)
		st.Problems, st.Robots = s.problems(now), s.robots(now)
		for _, l := range s.links.Status() {
			st.Links = append(st.Links, client.Link{Name: l.Name, Kind: l.Kind, Open: l.Open, Peers: l.Peers, Problems: l.Problems})
		}
		disk, air := s.log.Stats(), s.node.Stats()
		st.Store = client.StoreStatus{
			MaxFacts: s.cfg.MaxFacts, FileBytes: disk.FileBytes, LiveBytes: disk.LiveBytes,
			BytesWritten: disk.BytesWritten, Syncs: disk.Syncs, Compactions: disk.Compactions,
			Trimmed: s.losses.trimmed, Refused: s.losses.refused, Topics: s.losses.list(),
		}
		st.Traffic = client.Traffic{
			FramesSent: air.FramesSent, FramesReceived: air.FramesReceived, FactsStored: air.Stored, Duplicates: air.Duplicates,
			BytesSent: air.FindBytes + air.FactBytes + air.MailBytes + air.OtherBytes,
		}
	})
	if n := st.Mail[client.HeldBack]; n > 0 {
		st.Problems = append(st.Problems, client.Problem{
			Code: "mail_held_back",
			Text: fmt.Sprintf("%d messages are held back: a robot that held them was off for an unknown time, so they may have lapsed", n),
			Next: "meet a robot that stayed on, or have them sent again; `tines list --mail` shows them",
		})
	}
	return st
}

func (s *Service) robots(now tines.Tick) (all []client.Robot) {
	s.readCards(now)
	s.notePeers()
	peers := map[tines.NodeID]*client.Peer{}
	for _, p := range s.roster.peers {
		if p.Known {
			peers[p.ID] = &client.Peer{Link: s.links.Via(p.Addr), Classic: p.Classic, InSync: p.InSync, ToSend: p.Queued, Holds: p.Facts}
		}
	}
	// An age may have been corrected since it was noted, so the store has the last word.
	age := func(id tines.ID, noted *client.Ago) *client.Ago {
		if f, ok := s.node.Get(now, id); ok {
			return new(ageOf(&f))
		}
		return noted
	}
	for _, r := range s.roster.sorted(func(r *robot) bool { return r.id != s.id }) {
		about := r.card.About
		about.Name = r.name()
		all = append(all, client.Robot{
			ID: r.id, About: about, Replaced: r.replaced, Peer: peers[r.id],
			Met: r.met.ago(now), Heard: age(r.heardID, r.heard.ago(now)), Reported: age(r.cardID, nil),
		})
	}
	return all
}
