package robot

import (
	"github.com/tines/tines/store"
	"github.com/tines/tines/wire"
)

// guardedLog is the log as the node sees it.
type guardedLog struct {
	Log
	// hidden is the records that were stored before a signer rule forbade them. They
	// stay in the log, so a mistake in the config loses nothing.
	hidden map[store.Key]bool
	quota  quota
	// failed says that the log itself has refused a record.
	failed bool
	// storedOwn hears of each fact in which a robot tells of itself.
	storedOwn func(*store.Record)
}

func (g *guardedLog) hideUntrusted(t *trust) {
	var r store.Record
	g.hidden = map[store.Key]bool{}
	for key, ok := g.Log.Next(0); ok && len(t.rules) > 0; key, ok = g.Log.Next(key) {
		if g.Get(key, &r) == nil && !r.Marks.IsNote() && r.Obs.Kind() == wire.KindData && !t.Verify(&r.Obs) {
			g.hidden[key] = true
		}
	}
}

func (g *guardedLog) Next(after store.Key) (store.Key, bool) {
	key, ok := g.Log.Next(after)
	for ok && g.hidden[key] {
		key, ok = g.Log.Next(key)
	}
	return key, ok
}

func (g *guardedLog) Put(r *store.Record) (store.Key, error) {
	if room, tight := g.Room(); tight && !g.quota.allows(r, room) {
		return 0, store.ErrRationed
	}
	key, err := g.Log.Put(r)
	g.failed = g.failed || err != nil
	if err == nil && IsOwn(r.Obs.Topic) {
		g.storedOwn(r)
	}
	return key, err
}
