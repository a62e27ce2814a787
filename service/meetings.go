package service

import (
	"os"

	"github.com/go-json-experiment/json"

	"github.com/tines/tines/internal/smallfile"
	"github.com/tines/tines/robot"
)

// meetingsSuffix names the file beside the log that says when each robot was last met.
// It only informs an operator, so one that is missing or damaged counts as empty.
const meetingsSuffix = ".met"

func (s *Service) loadMeetings() (met robot.Meetings) {
	text, _ := smallfile.ReadRegular(s.cfg.LogPath + meetingsSuffix)
	_ = json.Unmarshal(text, &met)
	return met
}

func (s *Service) saveMeetings(met robot.Meetings) {
	if text, err := json.Marshal(met); err == nil && len(met) > 0 {
		_ = os.WriteFile(s.cfg.LogPath+meetingsSuffix, text, 0o600)
	}
}
