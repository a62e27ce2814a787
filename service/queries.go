package service

import (
	"bytes"
	"slices"
	"time"

	"github.com/tines/tines"
	"github.com/tines/tines/client"
	"github.com/tines/tines/internal/ipc"
	"github.com/tines/tines/robot"
)

// obs is the body of a response that holds one fact.
type obs[T any] struct {
	Obs *T `json:"obs"`
}

func (c *session) belief(req *client.Request) (err error) {
	if req.Topic == nil {
		return robot.BadRequest("topic: missing")
	}
	var found *client.Fact
	q := client.Question{Topic: req.Topic, Exact: req.Exact, Prefix: !req.Subtree, SelfFirst: req.SelfFirst}
	c.withRobot(func(now tines.Tick) { found, err = c.robot.Belief(now, c.pause, q) })
	if err != nil {
		return err
	}
	if req.Detail || found == nil {
		return reply(c, req.Kind, obs[client.Fact]{found})
	}
	type brief struct {
		ID      tines.ID   `json:"id"`
		Topic   client.Hex `json:"topic"`
		Payload client.Hex `json:"payload"`
	}
	return reply(c, req.Kind, obs[brief]{&brief{found.ID, found.Topic, found.Payload}})
}

func (s *Service) status() (st client.Status) {
	s.withRobot(func(now tines.Tick) { st = s.robot.Status(now, s.pause) })
	return st
}

func (c *session) takeQueue() error {
	var events client.Events
	c.withRobot(func(tines.Tick) { events = c.robot.TakeEvents() })
	return reply(c, client.KindEvents, events)
}

func (c *session) reportStatus(req *client.Request) error {
	if req.Detail {
		return reply(c, req.Kind, c.status())
	}
	var brief struct {
		ID      tines.NodeID `json:"id"`
		NextSeq uint64       `json:"next_seq"`
		Stored  int          `json:"stored"`
	}
	c.withRobot(func(tines.Tick) {
		brief.ID, brief.NextSeq, brief.Stored = c.id, c.robot.Node().NextSeq(), c.robot.Node().Len()
	})
	return reply(c, req.Kind, brief)
}

// listed is a fact as the original's List shows it.
type listed struct {
	ID         tines.ID      `json:"id"`
	Observer   tines.NodeID  `json:"observer"`
	Topic      client.Hex    `json:"topic"`
	Payload    client.Hex    `json:"payload"`
	To         *tines.NodeID `json:"to"`
	LifetimeMS *uint64       `json:"lifetime_ms"`
	AgeMS      uint64        `json:"age_ms"`
	ObservedAt *uint64       `json:"observed_at"`
}

// list gives the smallest ids: up to 1024, and as many as fit one response.
func (c *session) list() error {
	const maxListed, overhead = 1024, 288
	var body struct {
		Observations []listed `json:"observations"`
		Truncated    bool     `json:"truncated"`
	}
	all, total := []listed(nil), 0
	keep := func(f *tines.Fact) {
		if robot.IsOwn(f.Topic) || f.Mail == tines.MailNotice {
			return
		}
		total++
		i, _ := slices.BinarySearchFunc(all, f.ID, func(l listed, id tines.ID) int { return bytes.Compare(l.ID[:], id[:]) })
		if i == maxListed {
			return
		}
		l := listed{ID: f.ID, Observer: f.Observer, Topic: bytes.Clone(f.Topic), Payload: bytes.Clone(f.Payload), AgeMS: f.AgeMS}
		if f.Addressed {
			l.To, l.LifetimeMS = new(f.To), new(f.LifetimeMS)
		}
		if f.HasObservedAt {
			l.ObservedAt = new(f.ObservedAt)
		}
		all = slices.Insert(all[:min(len(all), maxListed-1)], i, l)
	}
	var err error
	c.withRobot(func(now tines.Tick) { err = c.robot.Scan(now, c.pause, keep) })
	if err != nil {
		return err
	}
	size := overhead
	for _, l := range all {
		size += overhead + 2*(len(l.Topic)+len(l.Payload))
		if size <= ipc.MaxMessage {
			body.Observations = append(body.Observations, l)
		}
	}
	body.Truncated = len(body.Observations) < total
	return reply(c, client.KindList, body)
}

func (c *session) message(req *client.Request) error {
	ctx := c.ctx
	if req.Wait {
		if err := c.flush(); err != nil {
			return err
		}
		var stop func()
		ctx, stop = c.untilHangup()
		defer stop()
	}
	for {
		var m *client.Fact
		var err error
		var changed <-chan struct{}
		c.withRobot(func(now tines.Tick) {
			m, err = c.robot.Message(now, req.ID)
			changed = c.nextMailChange()
		})
		if err != nil {
			return err
		}
		undecided := m.State == client.Waiting || m.State == client.HandedOn || m.State == client.Cancelling
		if !req.Wait || !undecided || m.AgeMS > m.LifetimeMS {
			return reply(c, req.Kind, obs[client.Fact]{m})
		}
		select {
		case <-changed:
		case <-time.After(min(robot.Milliseconds(m.LifetimeMS-m.AgeMS), c.robot.TidyInterval()) + time.Millisecond):
		case <-ctx.Done():
			return c.socket.Close()
		}
	}
}

func (c *session) cancel(req *client.Request) (err error) {
	c.withRobot(func(now tines.Tick) { err = c.robot.Cancel(now, req.ID) })
	if err != nil {
		return err
	}
	if err := c.sync(); err != nil {
		return c.robot.WriteFailure(err)
	}
	return c.message(req)
}

func (c *session) resolveName(req *client.Request) (err error) {
	var body struct {
		ID tines.NodeID `json:"id"`
	}
	c.withRobot(func(now tines.Tick) { body.ID, err = c.robot.Resolve(now, req.Name) })
	if err != nil {
		return err
	}
	return reply(c, req.Kind, body)
}

func (c *session) claimName() (err error) {
	var body struct {
		Replaced []tines.NodeID `json:"replaced"`
	}
	c.withRobot(func(now tines.Tick) { body.Replaced, err = c.robot.TakeName(now) })
	if err == nil {
		err = c.sync()
	}
	if err != nil {
		return err
	}
	return reply(c, client.KindTakeName, body)
}
