package service

import (
	"fmt"
	"slices"

	"github.com/tines/tines"
	"github.com/tines/tines/client"
	"github.com/tines/tines/robot"
)

// maxBatch keeps the ids of a batch within one response.
const maxBatch = 25_000

// written is the outcome of a write, whose answer must wait for the disk.
type written struct {
	batch, noSync bool
	ids           []tines.ID
	err           *client.Error
}

func (c *session) observe(req *client.Request) written {
	w := written{batch: req.Kind == client.KindObserveBatch, noSync: req.NoSync}
	given := []client.Draft{req.Draft}
	if w.batch {
		if given = req.Observations; given == nil || len(given) > maxBatch {
			w.err = robot.BadRequest("observations: must be a list of at most %d", maxBatch)
			return w
		}
	}
	// Only a sync tells the log that its disk has recovered. If it has not, the write says so.
	if len(c.pending) == 0 && c.log.Stats().Fault != nil {
		_ = c.sync()
	}
	c.withRobot(func(now tines.Tick) { w.ids, w.err = c.robot.Write(now, c.pause, given...) })
	return w
}

// answerWrites answers the pending writes, once the disk has them.
func (c *session) answerWrites() {
	if len(c.pending) == 0 {
		return
	}
	// A flood waits here, so that what is unsynced stays bounded.
	persist, flood := c.log.Flush, c.robot.Backlogged()
	if flood || slices.ContainsFunc(c.pending, func(w written) bool { return !w.noSync && len(w.ids) > 0 }) {
		persist = c.sync
	}
	err := persist()
	for _, w := range c.pending {
		if err != nil && len(w.ids) > 0 {
			w.ids, w.err = nil, c.robot.WriteFailure(fmt.Errorf("the write is not on disk, though it may yet get there: %w", err))
		}
		switch {
		case w.err != nil:
			if len(w.ids) > 0 {
				w.err.IDs = w.ids
			}
			c.refuse(w.err)
		case w.batch:
			_ = reply(c, client.KindObserveBatch, struct {
				IDs []tines.ID `json:"ids"`
			}{w.ids})
		default:
			_ = reply(c, client.KindObserve, struct {
				ID tines.ID `json:"id"`
			}{w.ids[0]})
		}
	}
	clear(c.pending)
	c.pending = c.pending[:0]
}
