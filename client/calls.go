package client

import (
	"context"
	"errors"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/tines/tines/internal/ipc"
	"github.com/tines/tines/wire"
)

// Observe stores a fact for the whole fleet, and returns once it is on disk.
func (c *Client) Observe(ctx context.Context, topic, payload []byte) (wire.ID, error) {
	return c.writeOne(ctx, Draft{Topic: topic, Payload: payload})
}

// Send stores mail for one robot, by name or id, and returns once it is on disk.
func (c *Client) Send(ctx context.Context, to string, lifetime time.Duration, topic, payload []byte) (wire.ID, error) {
	return c.writeOne(ctx, Letter(to, lifetime, topic, payload))
}

// Letter returns the draft of mail for one robot, by name or id.
func Letter(to string, lifetime time.Duration, topic, payload []byte) Draft {
	return Draft{Topic: topic, Payload: payload, ToName: to, LifetimeMS: new(uint64(max(lifetime.Milliseconds(), 0)))}
}

func (c *Client) writeOne(ctx context.Context, d Draft) (wire.ID, error) {
	r, err := call[struct {
		ID wire.ID `json:"id"`
	}](ctx, c, Request{Kind: KindObserve, Draft: d})
	return r.ID, err
}

// Write stores any number of drafts in order, with one sync for each few
// thousand. On an error, it returns the ids of those before it that were stored.
func (c *Client) Write(ctx context.Context, drafts ...Draft) ([]wire.ID, error) {
	return c.write(ctx, drafts, false)
}

// WriteNoSync is Write that spares the disk. The drafts outlive a crash of the
// service at once, and a power cut after its next timed sync.
func (c *Client) WriteNoSync(ctx context.Context, drafts ...Draft) ([]wire.ID, error) {
	return c.write(ctx, drafts, true)
}

func (c *Client) write(ctx context.Context, drafts []Draft, noSync bool) ([]wire.ID, error) {
	ids := make([]wire.ID, 0, len(drafts))
	for len(drafts) > 0 {
		n := fitting(drafts)
		r, err := call[struct {
			IDs []wire.ID `json:"ids"`
		}](ctx, c, Request{Kind: KindObserveBatch, Observations: drafts[:n], NoSync: noSync})
		if refusal, ok := errors.AsType[*Error](err); ok {
			r.IDs = refusal.IDs
		}
		ids = append(ids, r.IDs...)
		if err != nil {
			return ids, err
		}
		drafts = drafts[n:]
	}
	return ids, nil
}

// fitting returns how many drafts surely fit in one request, and at least one.
func fitting(drafts []Draft) int {
	const overhead = 140 // the keys and numbers of a draft, or of a request
	size := overhead
	for i, d := range drafts {
		size += overhead + 2*(len(d.Topic)+len(d.Payload)) + 6*len(d.ToName)
		if size > ipc.MaxMessage && i > 0 {
			return i
		}
	}
	return len(drafts)
}

// Question selects a belief.
type Question struct {
	// Topic stands for itself and what lies below it at a slash. Exact and Prefix are as in a Filter.
	Topic  []byte
	Exact  bool
	Prefix bool
	// SelfFirst prefers this robot's own fact to a younger one from another.
	SelfFirst bool
}

// Belief returns the youngest fact under a topic, or nil if there is none.
func (c *Client) Belief(ctx context.Context, q Question) (*Fact, error) {
	req := reading(KindBelief, q.Topic, Filter{Exact: q.Exact, Prefix: q.Prefix})
	req.SelfFirst, req.Detail = q.SelfFirst, true
	r, err := call[struct {
		Obs *Fact `json:"obs"`
	}](ctx, c, req)
	return r.Obs, err
}

// reading starts a request for a topic, which the socket takes as a prefix unless it is told otherwise.
func reading(kind string, topic []byte, f Filter) Request {
	return Request{Kind: kind, Draft: Draft{Topic: topic}, Filter: f, Subtree: !f.Exact && !f.Prefix}
}

// Query selects part of the stream of facts. The zero value is all the broadcasts
// and the inbox, from the beginning.
type Query struct {
	// Topic stands for itself and what lies below it at a slash, unless Filter says otherwise.
	// One that is empty or ends in a slash stands for all that start with it.
	Topic []byte
	Filter
	// After resumes a stream. FromNow passes over what is already stored instead.
	After   Cursor
	FromNow bool
}

// Watch calls each with facts in the order of their arrival, until ctx ends or
// something fails. The first call comes at once, perhaps with no facts. To carry
// on later, set Query.After to the cursor of the last batch. A reader of orders
// keeps a Place instead. Ages include the time that a batch waited to be read, and
// an order that lapsed meanwhile is treated as in Batch.All.
func (c *Client) Watch(ctx context.Context, q Query, each func(Batch) error) error {
	return c.stream(ctx, q, false, each)
}

// List is Watch that returns when it has given all that was stored at the start.
func (c *Client) List(ctx context.Context, q Query, each func(Batch) error) error {
	return c.stream(ctx, q, true, each)
}

func (c *Client) stream(ctx context.Context, q Query, once bool, each func(Batch) error) error {
	req := reading(KindWatch, q.Topic, q.Filter)
	req.After, req.FromNow, req.Once = q.After, q.FromNow, once
	asked, first, sameClock := BootMS(), true, false
	expected := 0 // a batch is about as long as the one before
	return c.exchange(ctx, &req, func(body []byte) (bool, error) {
		batch := Batch{Facts: make([]Fact, 0, expected), selection: q.Select}
		if err := json.Unmarshal(body, &batch); err != nil {
			return false, err
		}
		expected = len(batch.Facts)
		if first {
			// An answer from before the question is by another clock, as through a forwarded socket.
			first, sameClock = false, batch.BootMS >= asked
		}
		if !sameClock {
			batch.BootMS = 0
		}
		batch.advance(BootMS())
		return once && batch.CaughtUp, each(batch)
	})
}

// Message returns a stored message, whose State says where it stands.
func (c *Client) Message(ctx context.Context, id wire.ID) (Fact, error) {
	return c.message(ctx, Request{Kind: KindMessage, ID: id})
}

// Await is Message that first waits for the recipient's answer, or for the
// message's lifetime to end.
func (c *Client) Await(ctx context.Context, id wire.ID) (Fact, error) {
	return c.message(ctx, Request{Kind: KindMessage, ID: id, Wait: true})
}

// Cancel withdraws a message sent from here. Await tells whether that was in time.
func (c *Client) Cancel(ctx context.Context, id wire.ID) (Fact, error) {
	return c.message(ctx, Request{Kind: KindCancel, ID: id})
}

func (c *Client) message(ctx context.Context, req Request) (Fact, error) {
	r, err := call[struct {
		Obs Fact `json:"obs"`
	}](ctx, c, req)
	return r.Obs, err
}

// Status returns the state of the service and of the robots that it knows.
func (c *Client) Status(ctx context.Context) (Status, error) {
	return call[Status](ctx, c, Request{Kind: KindStatus, Detail: true})
}

// Len returns the number of facts held, and costs the service far less than Status.
func (c *Client) Len(ctx context.Context) (int, error) {
	st, err := call[Status](ctx, c, Request{Kind: KindStatus})
	return st.Stored, err
}

// Events empties the one queue of events that all clients share.
func (c *Client) Events(ctx context.Context) (Events, error) {
	return call[Events](ctx, c, Request{Kind: KindEvents})
}

// Resolve returns the id that a name, an id or the start of an id stands for.
func (c *Client) Resolve(ctx context.Context, name string) (wire.NodeID, error) {
	r, err := call[struct {
		ID wire.NodeID `json:"id"`
	}](ctx, c, Request{Kind: KindResolve, Name: name})
	return r.ID, err
}

// TakeName tells the fleet that this robot replaces every other that has its
// name, and returns those.
func (c *Client) TakeName(ctx context.Context) ([]wire.NodeID, error) {
	r, err := call[struct {
		Replaced []wire.NodeID `json:"replaced"`
	}](ctx, c, Request{Kind: KindTakeName})
	return r.Replaced, err
}
