package service

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/tines/tines"
	"github.com/tines/tines/client"
	"github.com/tines/tines/wire"
)

const (
	maxRobots   = 2048 // a status of this many still fits one response
	minIDPrefix = 6
	// meetingsSuffix names the file beside the log that says when each robot was last met.
	meetingsSuffix  = ".met"
	meetingsSpacing = 60_000 // ticks
	// uncertainCardMS is added to an uncertain card's age, so that a fresh one beats it.
	uncertainCardMS = 86_400_000
)

// roster is what this node knows of each robot, itself included.
type roster struct {
	robots map[tines.NodeID]*robot
	// stale says that a card has come since they were last read.
	stale bool
	// read is how far the stream has been searched for signs of life.
	read    tines.Cursor
	peers   []tines.Peer
	unsaved bool
	savedAt tines.Tick
}

type robot struct {
	id       tines.NodeID
	card     card
	cardID   tines.ID
	replaced bool
	label    string // its name, if that stands for it alone
	listed   string // its name in the config
	met      moment
	heard    moment
	heardID  tines.ID
	heardSeq uint64
}

func (r *robot) name() string { return cmp.Or(r.card.Name, r.listed) }

// moment is a time in ticks, which may be before this run.
type moment struct {
	tick             int64
	known, uncertain bool
}

func momentOf(now tines.Tick, a client.Ago) moment {
	return moment{tick: int64(now) - int64(min(a.MS, 1<<62)), known: true, uncertain: a.Uncertain}
}

func (m moment) ago(now tines.Tick) *client.Ago {
	if !m.known {
		return nil
	}
	return &client.Ago{MS: uint64(max(int64(now)-m.tick, 0)), Uncertain: m.uncertain}
}

func ageOf(f *tines.Fact) client.Ago { return client.Ago{MS: f.AgeMS, Uncertain: f.Uncertain} }

func (r *roster) get(id tines.NodeID) *robot {
	known := r.robots[id]
	if known == nil {
		if known = (&robot{id: id}); len(r.robots) < maxRobots {
			r.robots[id] = known
		}
	}
	return known
}

func (s *Service) loadRoster(now tines.Tick) {
	s.roster = roster{robots: map[tines.NodeID]*robot{}, stale: true}
	me := s.roster.get(s.id)
	for id, name := range s.cfg.Robots {
		s.roster.get(id).listed = name
	}
	if s.readCards(now); strings.EqualFold(me.card.Name, s.cfg.Name) {
		s.self.card = me.card // a name once taken over stays so
	}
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

// readStream finds each robot's youngest fact among those not yet read. It takes
// at most limit slices of the stream, if that is above 0.
func (s *Service) readStream(ctx context.Context, limit int) {
	for more := true; more && ctx.Err() == nil; limit-- {
		s.withSlice(func(now tines.Tick) {
			s.roster.read, more = s.scanSlice(now, s.roster.read, s.node.Next, func(f *tines.Fact) bool {
				s.hear(now, f)
				return true
			})
		})
		more = more && limit != 1
	}
}

func (s *Service) hear(now tines.Tick, f *tines.Fact) {
	if s.fromTwin(now, f) {
		s.health.twin.note(now)
	}
	r, at := s.roster.get(f.Observer), momentOf(now, ageOf(f))
	later := at.tick > r.heard.tick
	if wire.Lane(f.Seq) == wire.Lane(r.heardSeq) {
		later = f.Seq > r.heardSeq
	}
	if later || !r.heard.known {
		r.heard, r.heardID, r.heardSeq = at, f.ID, f.Seq
	}
}

// readCards brings cards, labels and replacements up to date.
func (s *Service) readCards(now tines.Tick) {
	if !s.roster.stale {
		return
	}
	s.roster.stale = false
	ages := map[*robot]uint64{}
	s.node.FoldLatest(now, []byte(topicNode), foldFunc(func(f *tines.Fact) {
		var c card
		if string(f.Topic) != topicNode || f.Addressed || json.Unmarshal(f.Payload, &c) != nil {
			return
		}
		// A robot has a latest card for each log that it has had, and the youngest counts.
		r, age := s.roster.get(f.Observer), min(f.AgeMS, 1<<62)
		if f.Uncertain {
			age += uncertainCardMS
		}
		if best, seen := ages[r]; !seen || age < best {
			ages[r], r.card, r.cardID = age, c.tidy(), f.ID
		}
	}))
	byName := map[string][]*robot{}
	for r := range ages {
		if r.label, r.replaced = "", false; r.card.Name != "" {
			name := strings.ToLower(r.card.Name)
			byName[name] = append(byName[name], r)
		}
	}
	for _, r := range s.roster.robots {
		if r.listed != "" && r.card.Name == "" { // a robot that says so itself has the better claim
			if r.label, r.replaced = "", byName[strings.ToLower(r.listed)] != nil; !r.replaced {
				r.label = r.listed
			}
		}
	}
	for _, namesakes := range byName {
		for _, r := range namesakes {
			r.replaced = slices.ContainsFunc(namesakes, func(other *robot) bool {
				return other.card.Claim > r.card.Claim && slices.Contains(other.card.Replaces, r.id)
			})
		}
		if holders := slices.DeleteFunc(namesakes, func(r *robot) bool { return r.replaced }); len(holders) == 1 {
			holders[0].label = holders[0].card.Name
		}
	}
}

// tidy keeps a card from another node short, and free of control characters.
func (c card) tidy() card {
	if !ValidName(c.Name) {
		c.Name = ""
	}
	if !ValidName(strings.ReplaceAll(c.Version, "+", ".")) {
		c.Version = ""
	}
	c.Faults = slices.DeleteFunc(c.Faults[:min(len(c.Faults), 8)], func(code string) bool { return len(code) > 24 || !ValidName(code) })
	return c
}

// label returns a robot's name, or "". It needs readCards first.
func (r *roster) label(id tines.NodeID) string {
	if known := r.robots[id]; known != nil {
		return known.label
	}
	return ""
}

func (r *roster) sorted(keep func(*robot) bool) []*robot {
	all := slices.DeleteFunc(slices.Collect(maps.Values(r.robots)), func(r *robot) bool { return !keep(r) })
	slices.SortFunc(all, func(a, b *robot) int {
		return cmp.Or(compareNames(a.name(), b.name()), bytes.Compare(a.id[:], b.id[:]))
	})
	return all
}

// compareNames puts r9 before r10.
func compareNames(a, b string) int {
	const digits = "0123456789"
	return cmp.Or(cmp.Compare(strings.TrimRight(a, digits), strings.TrimRight(b, digits)), cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
}

func (s *Service) namesakes(now tines.Tick, name string) []*robot {
	s.readCards(now)
	return s.roster.sorted(func(r *robot) bool { return name != "" && strings.EqualFold(r.name(), name) })
}

// resolve takes an id, a name, or the start of a known id.
func (s *Service) resolve(now tines.Tick, name string) (id tines.NodeID, err error) {
	if id.UnmarshalText([]byte(name)) == nil {
		return id, nil
	}
	found := slices.DeleteFunc(s.namesakes(now, name), func(r *robot) bool { return r.replaced })
	if len(found) == 0 && len(name) >= minIDPrefix {
		found = s.roster.sorted(func(r *robot) bool { return strings.HasPrefix(r.id.String(), strings.ToLower(name)) })
	}
	switch len(found) {
	case 0:
		return id, refusal(client.NotFound, "no robot named %.64q has been heard of here; `tines status` lists those that have, and a full id always works", name)
	case 1:
		return found[0].id, nil
	}
	var candidates []string
	for _, r := range found[:min(len(found), 16)] {
		candidates = append(candidates, fmt.Sprint(r.id))
	}
	return id, refusal(client.Ambiguous, "%q is ambiguous: it could be %s; use an id, or run `tines take-name` on the robot that should have the name",
		name, strings.Join(candidates, " or "))
}
