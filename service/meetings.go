package service

import (
	"os"

	"github.com/go-json-experiment/json"

	"github.com/tines/tines"
	"github.com/tines/tines/client"
)

const (
	// meetingsSuffix names the file beside the log that says when each robot was last met.
	meetingsSuffix  = ".met"
	meetingsSpacing = 60_000 // ticks
)

func (s *Service) loadMeetings() {
	// The file only informs an operator, so one that is missing or damaged counts as empty.
	var met map[tines.NodeID]client.Ago
	text, _ := os.ReadFile(s.cfg.LogPath + meetingsSuffix)
	_ = json.Unmarshal(text, &met)
	for id, at := range met {
		s.roster.get(id).met = moment{tick: int64(at.MS) - s.log.Origin(), known: true, uncertain: at.Uncertain || s.health.downtimeUnknown}
	}
}

func (r *roster) meetingsDue(now tines.Tick) bool {
	return r.unsaved && now-r.savedAt >= meetingsSpacing || len(r.peers) > 0 && now-r.savedAt >= idleSync
}

// saveMeetings writes each robot's last meeting, in log time.
func (s *Service) saveMeetings(now tines.Tick) {
	met := map[tines.NodeID]client.Ago{}
	for id, r := range s.roster.robots {
		if r.met.known {
			met[id] = client.Ago{MS: uint64(max(r.met.tick+s.log.Origin(), 0)), Uncertain: r.met.uncertain}
		}
	}
	if text, err := json.Marshal(met); err == nil && len(met) > 0 {
		_ = os.WriteFile(s.cfg.LogPath+meetingsSuffix, text, 0o600)
	}
	s.roster.unsaved, s.roster.savedAt = false, now
}

// notePeers refreshes roster.peers, and counts each as met when last heard.
func (s *Service) notePeers() {
	s.roster.peers = s.node.AppendPeers(s.roster.peers[:0])
	for _, p := range s.roster.peers {
		if p.Known {
			s.roster.get(p.ID).met = moment{tick: int64(p.LastHeard), known: true}
		}
	}
}
