package service

import (
	"bytes"
	"errors"
	"slices"
	"time"

	"github.com/tines/tines"
	"github.com/tines/tines/client"
	"github.com/tines/tines/internal/ipc"
)

// obs is the body of a response that holds one fact.
type obs[T any] struct {
	Obs *T `json:"obs"`
}

func (c *session) belief(req *client.Request) error {
	if req.Topic == nil {
		return badRequest("topic: missing")
	}
	var found *client.Fact
	c.withNode(func(now tines.Tick) {
		c.readCards(now)
		if f, ok := c.believe(now, req); ok {
			if found = new(c.present(&f)); found.State == client.Ready {
				c.noteFault(c.node.Opened(found.ID))
			}
		}
	})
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

func (s *Service) believe(now tines.Tick, req *client.Request) (tines.Fact, bool) {
	var policy tines.Policy = tines.LatestWins
	if req.SelfFirst {
		policy = tines.SelfFirst
	}
	if req.Exact {
		return s.node.BeliefExact(now, req.Topic, policy)
	}
	// The node has a short cut for its stock policies.
	if f, ok := s.node.Belief(now, req.Topic, policy); !ok || isOwn(req.Topic) || !isOwn(f.Topic) {
		return f, ok
	}
	f, ok := s.node.Belief(now, req.Topic, ownFactsLast{policy})
	return f, ok && !isOwn(f.Topic)
}

// ownFactsLast keeps the service's facts from answering for a prefix that covers them.
type ownFactsLast struct{ tines.Policy }

func (p ownFactsLast) Prefer(self tines.NodeID, candidate, best *tines.Fact) bool {
	return !isOwn(candidate.Topic) && (isOwn(best.Topic) || p.Policy.Prefer(self, candidate, best))
}

func (c *session) takeQueue() error {
	var events client.Events
	c.withNode(func(tines.Tick) { events, c.events.Events = c.events.Events, client.Events{} })
	return reply(c, client.KindEvents, events)
}

func (c *session) reportStatus(req *client.Request) error {
	if req.Detail {
		return reply(c, req.Kind, c.status(c.ctx))
	}
	var brief struct {
		ID      tines.NodeID `json:"id"`
		NextSeq uint64       `json:"next_seq"`
		Stored  int          `json:"stored"`
	}
	c.withNode(func(tines.Tick) { brief.ID, brief.NextSeq, brief.Stored = c.id, c.node.NextSeq(), c.node.Len() })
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
	c.scan(c.ctx, c.node.Next, func(f *tines.Fact) {
		if isOwn(f.Topic) || f.Mail == tines.MailNotice {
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
	})
	size := overhead
	for _, l := range all {
		if size += overhead + 2*(len(l.Topic)+len(l.Payload)); size <= ipc.MaxMessage {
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
		var changed <-chan struct{}
		c.withNode(func(now tines.Tick) {
			c.readCards(now)
			if f, ok := c.node.Get(now, req.ID); ok && mailStates[f.Mail] != "" {
				m, changed = new(c.present(&f)), c.nextChange()
			}
		})
		if m == nil {
			return refusal(client.NotFound, "no message %s is stored here", req.ID)
		}
		undecided := m.State == client.Waiting || m.State == client.HandedOn || m.State == client.Cancelling
		if !req.Wait || !undecided || m.AgeMS > m.LifetimeMS {
			return reply(c, req.Kind, obs[client.Fact]{m})
		}
		select {
		case <-changed:
		case <-time.After(min(milliseconds(m.LifetimeMS-m.AgeMS), choresInterval) + time.Millisecond):
		case <-ctx.Done():
			return c.socket.Close()
		}
	}
}

func (c *session) cancel(req *client.Request) (err error) {
	c.withNode(func(now tines.Tick) { err = c.node.Cancel(now, req.ID) })
	if errors.Is(err, tines.ErrNotMine) {
		return refusal(client.NotFound, "no message %s was sent from this robot", req.ID)
	}
	if c.wake.raise(); err == nil {
		err = c.sync()
	}
	if err != nil {
		return c.writeFailure(err)
	}
	return c.message(req)
}

func (c *session) resolveName(req *client.Request) (err error) {
	var body struct {
		ID tines.NodeID `json:"id"`
	}
	if c.withNode(func(now tines.Tick) { body.ID, err = c.resolve(now, req.Name) }); err != nil {
		return err
	}
	return reply(c, req.Kind, body)
}

func (c *session) claimName() (err error) {
	var body struct {
		Replaced []tines.NodeID `json:"replaced"`
	}
	if c.withNode(func(now tines.Tick) { body.Replaced, err = c.takeName(now) }); err == nil {
		err = c.sync()
	}
	if err != nil {
		return err
	}
	return reply(c, client.KindTakeName, body)
}
