package service

import (
	"bytes"
	"runtime"
	"sync"

	"github.com/tines/tines"
	"github.com/tines/tines/client"
	"github.com/tines/tines/robot"
)

// spareFacts lends room for a batch until it is encoded, so that a stuck watcher holds only the text.
var spareFacts = sync.Pool{New: func() any { return new([]client.Fact) }}

func (c *session) watch(req *client.Request) (err error) {
	q := client.Query{Topic: req.Topic, Filter: req.Filter, After: req.After, FromNow: req.FromNow}
	q.Prefix = !req.Subtree
	var reader *robot.Reader
	c.withRobot(func(now tines.Tick) { reader, err = c.robot.NewReader(now, q, req.Once) })
	if err != nil {
		return err
	}
	defer c.withRobot(func(tines.Tick) { reader.Close() })
	ctx := c.ctx
	if !req.Once {
		var stop func()
		ctx, stop = c.untilHangup()
		defer stop()
	}
	news := newSignal()
	for first, behind := true, true; ctx.Err() == nil; first = false {
		var batch client.Batch
		facts := spareFacts.Get().(*[]client.Fact)
		c.withRobot(func(now tines.Tick) {
			asOf := client.BootMS() // the machine's clock, which clients can read too
			batch, err = reader.Next(now, *facts)
			batch.BootMS = asOf
			if batch.CaughtUp {
				reader.Wait(news.raise)
			}
		})
		if err == nil && (first || len(batch.Facts) > 0 || behind && batch.CaughtUp) {
			err = reply(c, client.KindWatch, batch)
			behind = !batch.CaughtUp
		}
		clear(batch.Facts)
		*facts, batch.Facts = batch.Facts[:0], nil
		spareFacts.Put(facts)
		if err != nil {
			return err
		}
		if err := c.flush(); err != nil {
			return err
		}
		switch {
		case reader.AwaitsSync():
			if err := c.sync(); err != nil {
				return err
			}
		case !batch.CaughtUp:
			runtime.Gosched() // as in pause
		case req.Once:
			return nil
		default:
			c.out = bytes.Buffer{} // a watcher may wait for long
			select {
			case <-news:
			case <-ctx.Done():
			}
		}
	}
	return c.socket.Close()
}
