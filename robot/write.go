package robot

import (
	"errors"
	"fmt"

	"github.com/tines/tines"
	"github.com/tines/tines/client"
	"github.com/tines/tines/wire"
)

// writeSlice is how many facts are written between pauses.
const writeSlice = 256

// Write stores nothing if any draft is bad, and otherwise all that it can. The writer is
// answered after the next sync, or flush.
func (r *Robot) Write(now tines.Tick, pause Pause, drafts ...client.Draft) ([]tines.ID, *client.Error) {
	recipients := map[string]tines.NodeID{}
	for i := range drafts {
		if i%(16*writeSlice) == 16*writeSlice-1 {
			now = pause()
		}
		if err := r.check(now, &drafts[i], recipients); err != nil {
			if len(drafts) > 1 {
				err.Detail = fmt.Sprintf("observations[%d]: %v", i, err)
			}
			return nil, err
		}
	}
	ids, date := make([]tines.ID, 0, len(drafts)), r.date()
	for i := range drafts {
		if i%writeSlice == writeSlice-1 {
			now = pause()
		}
		in := &drafts[i]
		d := tines.Draft{Topic: in.Topic, Payload: in.Payload, ObservedAt: date, Copies: in.Copies}
		if in.LifetimeMS != nil {
			d.Addressed, d.LifetimeMS, d.To = true, *in.LifetimeMS, recipients[in.ToName]
			copy(d.To[:], in.To)
		}
		id, err := r.node.Write(now, d)
		if err != nil {
			return ids, r.WriteFailure(err)
		}
		ids = append(ids, id)
	}
	return ids, nil
}

// check judges a draft, and enters the id of its recipient if that is given by name.
func (r *Robot) check(now tines.Tick, in *client.Draft, recipients map[string]tines.NodeID) *client.Error {
	addressed := in.To != nil || in.ToName != ""
	switch {
	case in.Topic == nil:
		return BadRequest("topic: missing")
	case in.Payload == nil:
		return BadRequest("payload: missing")
	case in.To != nil && in.ToName != "":
		return BadRequest("to_name: cannot be given together with to")
	case in.To != nil && len(in.To) != len(tines.NodeID{}):
		return refusal(client.BadRequest, "to must be a 16-byte NodeId (32 hex chars)")
	case addressed != (in.LifetimeMS != nil):
		return refusal(client.BadRequest, "to and lifetime_ms must be set together")
	case len(in.Topic) > wire.MaxTopic:
		return tooLarge("topic", len(in.Topic), wire.MaxTopic)
	case len(in.Payload) > wire.MaxPayload:
		return tooLarge("payload", len(in.Payload), wire.MaxPayload)
	case IsOwn(in.Topic) || addressed && wire.IsNoticeTopic(in.Topic):
		return refusal(client.NotAllowed, "the topic %q is reserved for tines itself", []byte(in.Topic))
	case !r.trust.mayWrite(in.Topic):
		return refusal(client.NotAllowed, `the topic %q is believed only from the keys under "signers", and this robot's is not among them`, []byte(in.Topic))
	}
	if _, known := recipients[in.ToName]; known || in.ToName == "" {
		return nil
	}
	id, err := r.Resolve(now, in.ToName)
	recipients[in.ToName] = id
	refused, _ := errors.AsType[*client.Error](err)
	return refused
}

// Cancel withdraws an order that was sent from here. It holds after the next sync.
func (r *Robot) Cancel(now tines.Tick, id tines.ID) error {
	switch err := r.node.Cancel(now, id); {
	case errors.Is(err, tines.ErrNotMine):
		return refusal(client.NotFound, "no message %s was sent from this robot", id)
	case err != nil:
		return r.WriteFailure(err)
	}
	return nil
}
