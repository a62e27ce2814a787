package service

import (
	"bytes"
	"runtime"

	"github.com/tines/tines"
	"github.com/tines/tines/client"
	"github.com/tines/tines/robot"
)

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
	var facts []client.Fact
	for first, behind := true, true; ctx.Err() == nil; first = false {
		var batch client.Batch
		c.withRobot(func(now tines.Tick) {
			batch, err = reader.Next(now, facts[:0])
			if batch.CaughtUp {
				reader.Wait(news.raise)
			}
		})
		if err != nil {
			return err
		}
		facts = batch.Facts
		if first || len(facts) > 0 || behind && batch.CaughtUp {
			if err := reply(c, client.KindWatch, batch); err != nil {
				return err
			}
			if err := c.flush(); err != nil {
				return err
			}
			behind = !batch.CaughtUp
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
			facts, c.out = nil, bytes.Buffer{} // a watcher may wait for long
			select {
			case <-news:
			case <-ctx.Done():
			}
		}
	}
	return c.socket.Close()
}
