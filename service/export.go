package service

import (
	"cmp"
	"context"

	"github.com/tines/tines/client"
	"github.com/tines/tines/robot"
	"github.com/tines/tines/store/logstore"
)

// ListLog is Client.List for a log file, which may be in use and is not changed.
func ListLog(ctx context.Context, path string, q client.Query, each func(client.Batch) error) error {
	log, err := logstore.Open(path, logstore.Options{ReadOnly: true})
	if err != nil {
		return err
	}
	defer log.Close()
	r, err := robot.Inspect(log.Now(), log)
	if err != nil {
		return err
	}
	reader, err := r.NewReader(log.Now(), q, true)
	for batch := (client.Batch{}); err == nil && !batch.CaughtUp; {
		batch, err = reader.Next(log.Now(), batch.Facts[:0])
		if err == nil {
			err = cmp.Or(each(batch), ctx.Err())
		}
	}
	return err
}
