package ros2

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/tines/tines/client"
	"github.com/tines/tines/wire"
)

const (
	// maxQueued bounds the memory that waits for the service.
	maxQueued = 64 << 20
	entryCost = 256
	maxWrite  = 256
)

// entry is a draft on its way to the service.
type entry struct {
	client.Draft
	// source is the ROS topic.
	source string
	schema *announcement
	// A latest entry gives way to a later one, and follows the one before by at least spacing.
	latest  bool
	spacing time.Duration
	// publisher is set if the stamp should be remembered.
	publisher string
	stamp     int64
	refused   func(error)
}

func (e *entry) cost() int { return entryCost + len(e.Payload) }

// announcement is a schema, and the topic that it is stored under.
type announcement struct {
	topic string
	schema
}

// slot holds the next message of a latest topic until it is due.
type slot struct {
	entry *entry
	due   time.Time
}

// outbox stores each entry once, whatever becomes of the service meanwhile.
type outbox struct {
	service *client.Client
	state   *stateFile
	health  *health
	wake    chan struct{}
	// passed is a cursor that the service has passed.
	passed atomic.Uint64

	mu     sync.Mutex
	queue  []entry
	queued int
	slots  map[string]*slot
	// busy says that an entry has come since the outbox was last empty.
	busy    bool
	closing bool
	drained chan struct{}

	// The rest belongs to run.
	batch     []entry
	announced map[string]bool
	// doubt is set while the service may hold part of the batch. That part would
	// come after the cursor doubtFrom, and after the fact lastKept.
	doubt     bool
	doubtFrom client.Cursor
	lastKept  wire.ID
}

func newOutbox(service *client.Client, state *stateFile, h *health) *outbox {
	return &outbox{service: service, state: state, health: h, slots: map[string]*slot{},
		wake: make(chan struct{}, 1), drained: make(chan struct{}, 1)}
}

func raise(signal chan struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}

func (o *outbox) add(e entry) {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case e.latest:
		if o.slots[e.source] == nil {
			o.slots[e.source] = new(slot)
		}
		o.slots[e.source].entry = &e
	case o.queued+e.cost() > maxQueued:
		o.refuse(&e, fmt.Errorf("%d MiB are already waiting for the service", maxQueued>>20))
	default:
		o.queue, o.queued = append(o.queue, e), o.queued+e.cost()
	}
	o.busy = true
	raise(o.wake)
}

func (o *outbox) refuse(e *entry, why error) {
	o.health.fault(e.source, "message not stored", why.Error())
	if e.refused != nil {
		e.refused(why)
	}
}

// fill makes the next batch of what is due, and says how soon more will be.
func (o *outbox) fill() (wait time.Duration) {
	o.mu.Lock()
	defer o.mu.Unlock()
	n := min(len(o.queue), maxWrite)
	for i := range n {
		o.queued -= o.queue[i].cost()
	}
	o.batch = append(o.batch, o.queue[:n]...)
	clear(o.queue[:n])
	o.queue, wait = o.queue[n:], time.Hour
	now, waiting := time.Now(), false
	for _, s := range o.slots {
		switch {
		case s.entry == nil:
		case o.closing || !now.Before(s.due):
			o.batch, s.due, s.entry = append(o.batch, *s.entry), now.Add(s.entry.spacing), nil
		default:
			wait, waiting = min(wait, s.due.Sub(now)), true
		}
	}
	o.busy = waiting || len(o.batch) > 0
	if o.closing && !o.busy {
		raise(o.drained)
	}
	return wait
}

// finish waits for all entries to be stored, due or not.
func (o *outbox) finish(limit time.Duration) {
	o.mu.Lock()
	o.closing = true
	if !o.busy {
		raise(o.drained)
	}
	o.mu.Unlock()
	raise(o.wake)
	select {
	case <-o.drained:
	case <-time.After(limit):
	}
}

// abandon reports what is left, once run has returned.
func (o *outbox) abandon() {
	for o.fill(); len(o.batch) > 0; o.fill() {
		for i := range o.batch {
			o.refuse(&o.batch[i], errors.New("the bridge stopped before the service took it"))
		}
		o.batch = nil
	}
}

func (o *outbox) run(ctx context.Context, status *client.Status) error {
	o.announced = map[string]bool{}
	o.passed.Store(uint64(status.Cursor))
	for {
		if o.doubt {
			if err := o.settleDoubt(ctx, status.ID); err != nil {
				return err
			}
		}
		var wait time.Duration
		if len(o.batch) == 0 {
			wait = o.fill()
		}
		if len(o.batch) > 0 {
			err := o.write(ctx, status, len(o.batch))
			if err == nil {
				continue
			} else if !errors.Is(err, client.Full) && !errors.Is(err, client.Storage) {
				return err
			}
			o.health.fault("store", "messages are waiting", err.Error())
			select {
			case <-time.After(retryPeriod):
				continue
			case <-ctx.Done():
			}
		}
		select {
		case <-o.wake:
		case <-time.After(wait):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// write takes the first n entries off the batch, each stored or refused for good.
func (o *outbox) write(ctx context.Context, status *client.Status, n int) error {
	err := o.store(ctx, status, o.batch[:n])
	if refusal, ok := errors.AsType[*client.Error](err); !ok || refusal.Code == client.Full || refusal.Code == client.Storage {
		return err
	}
	if n == 1 {
		o.refuse(&o.batch[0], err)
		o.batch = o.batch[1:]
		return nil
	}
	// One bad draft makes the service refuse them all.
	if err := o.write(ctx, status, n/2); err != nil {
		return err
	}
	return o.write(ctx, status, n-n/2)
}

func (o *outbox) store(ctx context.Context, status *client.Status, entries []entry) error {
	drafts, write := make([]client.Draft, len(entries)), o.service.WriteNoSync
	for i, e := range entries {
		drafts[i] = e.Draft
		if !e.latest {
			write = o.service.Write
		}
		if e.schema != nil && !o.announced[e.schema.topic] {
			if err := o.announce(ctx, status, *e.schema); err != nil {
				return err
			}
		}
	}
	o.doubtFrom = client.Cursor(o.passed.Load())
	ids, err := write(ctx, drafts...)
	for i, id := range ids {
		if !entries[i].latest {
			o.lastKept = id
		}
	}
	o.stored(len(ids))
	_, answered := errors.AsType[*client.Error](err)
	o.doubt = err != nil && (!answered || errors.Is(err, client.Storage))
	return err
}

// announce stores a schema, unless an earlier run has.
func (o *outbox) announce(ctx context.Context, status *client.Status, a announcement) error {
	a.Robot = status.Name
	payload, err := json.Marshal(a.schema)
	if err != nil {
		return err
	}
	old, err := o.service.Belief(ctx, client.Question{Topic: []byte(a.topic), Exact: true, SelfFirst: true})
	if err == nil && (old == nil || old.Observer != status.ID || !bytes.Equal(old.Payload, payload)) {
		_, err = o.service.Observe(ctx, []byte(a.topic), payload)
	}
	o.announced[a.topic] = err == nil
	return err
}

func (o *outbox) stored(n int) {
	done := o.batch[:n]
	o.batch = o.batch[n:]
	for i := range done {
		if e := &done[i]; e.publisher != "" {
			o.state.change(func(s *state) { s.stamp(e.publisher, e.stamp) })
		}
	}
	o.health.countStored(done)
}

// settleDoubt finds out how much of a write whose answer was lost took effect.
// It goes by the entries that no rule trims, which start every batch.
func (o *outbox) settleDoubt(ctx context.Context, me wire.NodeID) error {
	n, last, newest := 0, o.lastKept, map[string][]byte{}
	query := client.Query{After: o.doubtFrom, Filter: client.Filter{Select: client.Archive, Observer: me.String()}}
	err := o.service.List(ctx, query, func(b client.Batch) error {
		for _, f := range b.Facts {
			newest[string(f.Topic)] = f.Payload
			if f.ID == o.lastKept {
				n, last = 0, f.ID
			} else if n < len(o.batch) && !o.batch[n].latest && bytes.Equal(f.Topic, o.batch[n].Topic) && bytes.Equal(f.Payload, o.batch[n].Payload) {
				n, last = n+1, f.ID
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	o.stored(n)
	o.batch = slices.DeleteFunc(o.batch, func(e entry) bool {
		payload, ok := newest[string(e.Topic)]
		return e.latest && ok && bytes.Equal(payload, e.Payload)
	})
	o.doubt, o.lastKept = false, last
	return nil
}
