package service

import (
	"cmp"
	"context"
	"strings"

	"github.com/tines/tines"
	"github.com/tines/tines/client"
	"github.com/tines/tines/wire"
)

const maxRobots = 2048 // a status of this many still fits one response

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
	s.loadMeetings()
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
