package exchange

import (
	"errors"

	"github.com/tines/tines/internal/session"
	"github.com/tines/tines/transport"
	"github.com/tines/tines/wire"
)

const (
	// busyRetry is how often a busy link is asked again, in ms. It serves hosts whose link has
	// no wake-up call.
	busyRetry = 250
	// maxHold is how long a frame waits for a busy link, in ms, before it is given up as lost.
	maxHold = 10_000
)

type sendState uint8

const (
	asleep  sendState = iota // until Peer.Wake
	waiting                  // the session has something to send, and the link is not ready
	holding                  // the link has refused a frame, which goes before any other
)

// sender is a contact's use of the link.
type sender struct {
	state sendState
	// held is the frame that was refused. Only a link that is no Pacer needs it.
	held      []byte
	cost      session.Cost
	holdUntil Tick
}

// serve gives a contact its turn, and reports whether it used the link.
func (x *Exchange) serve(c *contact) bool {
	now := x.env.Now
	x.resumeTaking(c)
	switch {
	case c.state == holding && now <= c.holdUntil:
		return x.send(c, c.held)
	case c.state == asleep && c.Wake > now:
		return false
	case c.state == waiting && c.Wake > now && !transport.Ready(x.cfg.Transport, c.Addr):
		return false
	}
	c.fallBackIfUnanswered()
	hasData := c.session.Advance()
	if hasData && !transport.Ready(x.cfg.Transport, c.Addr) {
		c.state, c.Wake = waiting, now+busyRetry
		return false
	}
	c.state, c.Wake = asleep, wire.Never
	var frame []byte
	if hasData {
		x.env.Cost = session.Cost{}
		frame = c.session.Compose()
	}
	if frame == nil {
		c.Wake = min(c.Wake, max(c.session.NextTimer(), now+1))
		return false
	}
	c.cost, c.holdUntil = x.env.Cost, now+maxHold
	return x.send(c, frame)
}

// resumeTaking lets frames be taken again, if they were waiting for a contact's turn.
func (x *Exchange) resumeTaking(c *contact) {
	if x.env.MustAck == &c.Peer {
		x.env.MustAck = nil
	}
}

func (x *Exchange) send(c *contact, frame []byte) bool {
	err := x.cfg.Transport.Send(c.Addr, frame)
	c.state, c.Wake = asleep, 0
	switch cause, _ := errors.AsType[transport.Error](err); {
	case err == nil:
		x.env.Traffic.Count(c.cost, len(frame))
		return true
	case cause == transport.ErrTooLarge:
		x.shrink(c, len(frame))
		return true
	}
	c.Wake = x.env.Now + busyRetry
	if len(frame) <= cap(c.held) || !x.cfg.Peers.Fixed {
		c.state, c.held = holding, append(c.held[:0], frame...)
	}
	return false
}
