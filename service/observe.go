package service

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tines/tines"
	"github.com/tines/tines/client"
	"github.com/tines/tines/internal/ledger"
	"github.com/tines/tines/wire"
)

const (
	// maxBatch keeps the ids of a batch within one response.
	maxBatch = 25_000
	// writeSlice is how many facts are written before others get a turn.
	writeSlice = 256
)

// written is the outcome of a write, whose answer must wait for the disk.
type written struct {
	batch, noSync bool
	ids           []tines.ID
	err           *client.Error
}

// observe stores nothing if any draft is bad, and otherwise all that it can.
func (c *session) observe(req *client.Request) written {
	w := written{batch: req.Kind == client.KindObserveBatch, noSync: req.NoSync}
	given := []client.Draft{req.Draft}
	if w.batch {
		if given = req.Observations; given == nil || len(given) > maxBatch {
			w.err = badRequest("observations: must be a list of at most %d", maxBatch)
			return w
		}
	}
	drafts, observedAt := make([]tines.Draft, len(given)), c.observedAt()
	for i := range given {
		if drafts[i], w.err = c.draft(&given[i]); w.err != nil {
			if len(given) > 1 {
				w.err.Detail = fmt.Sprintf("observations[%d]: %v", i, w.err)
			}
			return w
		}
		drafts[i].ObservedAt = observedAt
	}
	w.ids = make([]tines.ID, 0, len(drafts))
	for slice := range slices.Chunk(drafts, writeSlice) {
		c.withSlice(func(now tines.Tick) {
			for _, d := range slice {
				id, err := c.node.Write(now, d)
				if err != nil {
					w.err = c.writeFailure(err)
					return
				}
				w.ids = append(w.ids, id)
			}
		})
		if w.err != nil {
			break
		}
	}
	return w
}

func (c *session) draft(in *client.Draft) (tines.Draft, *client.Error) {
	d := tines.Draft{Topic: in.Topic, Payload: in.Payload, Addressed: in.To != nil || in.ToName != "", Copies: in.Copies}
	switch {
	case in.Topic == nil:
		return d, badRequest("topic: missing")
	case in.Payload == nil:
		return d, badRequest("payload: missing")
	case in.To != nil && in.ToName != "":
		return d, badRequest("to_name: cannot be given together with to")
	case in.To != nil && len(in.To) != len(d.To):
		return d, refusal(client.BadRequest, "to must be a 16-byte NodeId (32 hex chars)")
	case d.Addressed != (in.LifetimeMS != nil):
		return d, refusal(client.BadRequest, "to and lifetime_ms must be set together")
	case len(in.Topic) > wire.MaxTopic:
		return d, tooLarge("topic", len(in.Topic), wire.MaxTopic)
	case len(in.Payload) > wire.MaxPayload:
		return d, tooLarge("payload", len(in.Payload), wire.MaxPayload)
	case isOwn(in.Topic) || d.Addressed && ledger.Reserved(in.Topic):
		return d, refusal(client.NotAllowed, "the topic %q is reserved for tines itself", []byte(in.Topic))
	case !c.trust.mayWrite(in.Topic):
		return d, refusal(client.NotAllowed, `the topic %q is believed only from the keys under "signers", and this robot's is not among them`, []byte(in.Topic))
	case !d.Addressed:
		return d, nil
	}
	d.LifetimeMS = *in.LifetimeMS
	if in.To != nil {
		d.To = tines.NodeID(in.To)
		return d, nil
	}
	var err error
	c.withNode(func(now tines.Tick) { d.To, err = c.resolve(now, in.ToName) })
	e, _ := errors.AsType[*client.Error](err)
	return d, e
}

func tooLarge(field string, size, limit int) *client.Error {
	return &client.Error{Message: "observe failed: TooLarge", Code: client.TooLarge,
		Detail: fmt.Sprintf("the %s has %d bytes, and the limit is %d", field, size, limit)}
}

func (s *Service) writeFailure(err error) *client.Error {
	disk := s.log.Stats().Fault
	switch {
	case errors.Is(err, tines.ErrFull) && !errors.Is(disk, tines.ErrFull):
		return &client.Error{Message: "observe failed: Store(Full)", Code: client.Full,
			Detail: "the store is at max_facts, and holds nothing that may be trimmed"}
	case errors.Is(err, tines.ErrFull):
		return &client.Error{Message: "observe failed: Store(Full)", Code: client.Full, Detail: disk.Error()}
	}
	return &client.Error{Message: "observe failed: Store(Backend)", Code: client.Storage, Detail: err.Error()}
}

// answerWrites answers the pending writes, once the disk has them.
func (c *session) answerWrites() {
	if len(c.pending) == 0 {
		return
	}
	// A flood waits here, or the log would have to sync while it holds up everyone.
	persist, flood := c.log.Flush, c.log.Stats().Unsynced > syncBacklog
	if flood || slices.ContainsFunc(c.pending, func(w written) bool { return !w.noSync && len(w.ids) > 0 }) {
		persist = c.sync
	}
	err := persist()
	for _, w := range c.pending {
		if err != nil && len(w.ids) > 0 {
			w.ids, w.err = nil, c.writeFailure(fmt.Errorf("the write is not on disk, though it may yet get there: %w", err))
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
