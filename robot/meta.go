package robot

import (
	"github.com/tines/tines"
	"github.com/tines/tines/store"
)

// A meta record is one that the robot keeps in the log for itself. The node passes it over.
const (
	metaRuns     = "runs"
	metaBookmark = "bookmark"
)

// loadMetaRecords passes over one that cannot be read: each kind says what losing it costs.
func (r *Robot) loadMetaRecords() {
	var record store.Record
	for key, ok := r.log.Log.Next(0); ok; key, ok = r.log.Log.Next(key) {
		if r.log.Marks(key).Flags&store.FlagNote == 0 || r.log.Get(key, &record) != nil {
			continue
		}
		switch string(record.Obs.Topic) {
		case metaRuns:
			r.dropMetaRecord(r.runs.key)
			r.runs = parseRuns(key, record.Obs.Payload)
		case metaBookmark:
			r.bookmarks = append(r.bookmarks, parseBookmark(key, record.Obs.Payload))
		}
	}
}

func (r *Robot) putMetaRecord(kind string, payload []byte) (store.Key, error) {
	return r.log.Put(&store.Record{Obs: tines.Observation{Topic: []byte(kind), Payload: payload}, Marks: store.Marks{Flags: store.FlagNote}})
}

func (r *Robot) dropMetaRecord(key store.Key) {
	if key != 0 {
		_ = r.log.Delete(key) // if it stays, the next run drops it
	}
}
