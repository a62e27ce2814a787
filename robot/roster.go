package robot

import (
	"cmp"
	"errors"
	"strings"

	"github.com/tines/tines"
	"github.com/tines/tines/client"
	"github.com/tines/tines/store"
	"github.com/tines/tines/wire"
)

const maxRobots = 2048 // a status of this many still fits one response

// roster is what this node knows of each robot, itself included.
type roster struct {
	members map[tines.NodeID]*member
	// stale says that a card has come since they were last read.
	stale bool
	// read is how far the stream has been searched for signs of life.
	read    tines.Cursor
	twins   []*member
	peers   []tines.Peer
	unsaved bool
	savedAt tines.Tick
}

type member struct {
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
	// strays are the last facts of runs whose boot facts have not come.
	lives, strays []life
}

func (m *member) name() string { return cmp.Or(m.card.Name, m.listed) }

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

func (r *roster) get(id tines.NodeID) *member {
	known := r.members[id]
	if known == nil {
		known = (&member{id: id})
		if len(r.members) < maxRobots {
			r.members[id] = known
		}
	}
	return known
}

func (r *Robot) loadRoster(now tines.Tick) {
	r.roster = roster{members: map[tines.NodeID]*member{}, stale: true}
	me := r.roster.get(r.cfg.ID)
	for id, name := range r.cfg.Robots {
		r.roster.get(id).listed = name
	}
	r.readCards(now)
	if strings.EqualFold(me.card.Name, r.cfg.Name) {
		r.self.card = me.card // a name once taken over stays so
	}
}

// hearSlice finds each robot's youngest fact among a few of those not yet read, and
// reports whether there are more.
func (r *Robot) hearSlice(now tines.Tick) (more bool) {
	var err error
	r.roster.read, more, err = r.scanSlice(now, r.roster.read, r.node.Next, func(f *tines.Fact) bool {
		r.hear(now, f)
		return true
	})
	return more || errors.Is(err, store.ErrDamaged)
}

func (r *Robot) hear(now tines.Tick, f *tines.Fact) {
	m, at := r.roster.get(f.Observer), momentOf(now, ageOf(f))
	if !f.Uncertain {
		m.noteLife(f, at.tick)
		r.roster.lookForTwin(now, m)
	}
	later := at.tick > m.heard.tick
	if wire.Lane(f.Seq) == wire.Lane(m.heardSeq) {
		later = f.Seq > m.heardSeq
	}
	if later || !m.heard.known {
		m.heard, m.heardID, m.heardSeq = at, f.ID, f.Seq
	}
}
