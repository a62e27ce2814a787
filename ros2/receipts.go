package ros2

import (
	"context"
	"maps"
	"slices"

	"github.com/tines/tines/client"
	"github.com/tines/tines/ros2/msg"
	"github.com/tines/tines/wire"
)

// refusedState is the state of mail that was never stored.
const refusedState client.State = "refused"

var bytesType, stringType = Type{Name: msg.BytesType}, Type{Name: msg.StringType}

// receipts tells ROS what has become of the facts and mail sent from here.
type receipts struct {
	service        *client.Client
	audiences      *audiences
	state          *stateFile
	health         *health
	receipts, sent Writer
}

func newReceipts(bus Bus, service *client.Client, a *audiences, s *stateFile, h *health) (r *receipts, err error) {
	r = &receipts{service: service, audiences: a, state: s, health: h}
	if r.receipts, err = bus.Advertise(Channel{Topic: receiptsTopic, Type: bytesType, Reliable: true}); err != nil {
		return nil, err
	}
	r.sent, err = bus.Advertise(Channel{Topic: sentTopic, Type: stringType, Reliable: true})
	return r, err
}

func (r *receipts) confirm(peer wire.NodeID, id wire.ID) {
	if err := r.receipts.Write(msg.Bytes(slices.Concat(peer[:], id[:]))); err != nil {
		r.health.fault(receiptsTopic, "message not published", err.Error())
	}
}

func (r *receipts) tell(cdr []byte) {
	if err := r.sent.Write(cdr); err != nil {
		r.health.fault(sentTopic, "message not published", err.Error())
	}
}

func (r *receipts) refuse(d client.Draft, why error) {
	r.tell(mail{To: d.ToName, Content: contentOf(d.Topic, d.Payload), State: refusedState, Error: why.Error()}.encode())
}

// confirmBroadcasts empties a queue that other clients share, so only if someone listens.
func (r *receipts) confirmBroadcasts(ctx context.Context) error {
	if !r.audiences.listening(receiptsTopic, bytesType) {
		return nil
	}
	events, err := r.service.Events(ctx)
	for _, e := range events.Events {
		r.confirm(e.Peer, e.ID)
	}
	return err
}

// followMail publishes each change in the state of mail sent from here.
func (r *receipts) followMail(ctx context.Context, me wire.NodeID) error {
	if !r.audiences.listening(receiptsTopic, bytesType) && !r.audiences.listening(sentTopic, stringType) {
		return nil
	}
	var sent []client.Fact
	query := client.Query{Filter: client.Filter{Select: client.Mail, Observer: me.String()}}
	if err := r.service.List(ctx, query, func(b client.Batch) error { sent = append(sent, b.Facts...); return nil }); err != nil {
		return err
	}
	var told map[wire.ID]client.State
	r.state.read(func(s *state) { told = s.Mail })
	now := map[wire.ID]client.State{}
	for _, f := range sent {
		now[f.ID] = f.State
		if f.State == told[f.ID] || f.State == client.Ready {
			continue
		}
		r.tell(encodeMail(&f))
		if f.State == client.Delivered {
			r.confirm(*f.To, f.ID)
		}
	}
	if !maps.Equal(now, told) {
		r.state.change(func(s *state) { s.Mail = now })
	}
	return nil
}
