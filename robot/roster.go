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
	// stale says that a nodeInfo has come since they were last read.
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
	info     nodeInfo
	infoID   tines.ID
	replaced bool
	label    string // its name, if that stands for it alone
	listed   string // its name in the config
	met      timestamp
	heard    timestamp
	heardID  tines.ID
	heardSeq uint64
	// orphans are the last facts of runs whose boot facts have not come.
	runs, orphans []observedRun
}

func (m *member) name() string { return cmp.Or(m.info.Name, m.listed) }

// timestamp is a time in ticks, which may be before this run.
type timestamp struct {
	tick             int64
	known, uncertain bool
}

func timestampOf(now tines.Tick, a client.Ago) timestamp {
	return timestamp{tick: int64(now) - int64(min(a.MS, 1<<62)), known: true, uncertain: a.Uncertain}
}

func (m timestamp) ago(now tines.Tick) *client.Ago {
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
	r.readNodeInfos(now)
	if strings.EqualFold(me.info.Name, r.cfg.Name) {
		r.self.info = me.info // a name once taken over stays so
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
	m, at := r.roster.get(f.Observer), timestampOf(now, ageOf(f))
	if !f.Uncertain {
		m.observeRun(f, at.tick)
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
