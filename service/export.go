package service

import (
	"cmp"
	"context"

	"github.com/tines/tines"
	"github.com/tines/tines/client"
	"github.com/tines/tines/store"
	"github.com/tines/tines/store/logstore"
	"github.com/tines/tines/wire"
)

// ListLog is Client.List for a log file, which may be in use and is not changed.
func ListLog(ctx context.Context, path string, q client.Query, each func(client.Batch) error) error {
	log, err := logstore.Open(path, logstore.Options{ReadOnly: true})
	if err != nil {
		return err
	}
	defer log.Close()
	_, known := log.Downtime()
	s := &Service{cfg: Config{LogPath: path}, id: ownerOf(log), log: log, trust: &trust{}}
	if s.node, err = tines.NewNode(tines.Config{ID: s.id, FirstSeq: log.FirstSeq(), Store: log, DowntimeUnknown: !known}); err != nil {
		return err
	}
	s.loadRoster(log.Now())
	st, err := s.openStream(q, true)
	if err != nil {
		return err
	}
	st.handsOver = false
	for batch := (client.Batch{}); err == nil && !batch.CaughtUp; {
		if batch, _, err = s.nextBatch(st, batch.Facts[:0]); err == nil {
			err = cmp.Or(each(batch), ctx.Err())
		}
	}
	return err
}

// ownerOf finds a boot fact that was stored in the very boot that its seq names.
func ownerOf(log *logstore.Log) tines.NodeID {
	var r store.Record
	for key, ok := log.Next(0); ok; key, ok = log.Next(key) {
		if log.Get(key, &r) == nil && string(r.Obs.Topic) == topicBoot && r.Obs.Seq>>wire.BootShift == uint64(key)>>wire.BootShift {
			return r.Obs.Observer
		}
	}
	return tines.NodeID{}
}
