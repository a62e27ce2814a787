package exchange

import (
	"errors"

	"github.com/tines/tines/internal/session"
	"github.com/tines/tines/transport"
	"github.com/tines/tines/wire"
)

func (x *Exchange) take(event transport.Event) {
	c := x.find(event.Addr)
	if event.Kind == transport.Frame {
		x.takeFrame(c, event)
		return
	}
	if c != nil && (event.Kind == transport.Contact || event.Kind == transport.Lost) {
		x.remove(c)
	}
	if event.Kind == transport.Contact {
		if c = x.add(event.Addr); c != nil {
			c.linkReportsLoss = true
		}
	}
}

// takeFrame takes a frame from a contact, or from a new address if c is nil.
func (x *Exchange) takeFrame(c *contact, event transport.Event) {
	if reason := x.screen(c, event.Frame); reason != 0 {
		x.drop(c, event, reason)
		return
	}
	if c == nil {
		if c = x.add(event.Addr); c == nil {
			return
		}
	}
	x.env.Traffic.FramesReceived++
	c.lastHeard, c.Wake = x.env.Now, 0
	if !c.Known {
		x.identify(c, &x.in.From)
	}
	if x.follow(c, &x.in) {
		x.hearing = &c.Peer
		c.session.Hear(&x.in)
		x.hearing = nil
	}
}

// screen parses a frame into x.in. It returns why the frame must be dropped, or 0.
func (x *Exchange) screen(c *contact, frame []byte) session.DropReason {
	f := &x.in
	err := f.Parse(frame)
	switch cause, _ := errors.AsType[wire.Error](err); {
	case cause == wire.ErrVersion && frame[0] == wire.Version:
		return session.TooOld // a packet of the first release
	case cause == wire.ErrVersion:
		return session.VersionMismatch
	case err != nil, f.Tag == wire.TagPacket && x.cfg.ClassicOnly:
		return session.Malformed
	case f.From.Is(&x.ledger.ID):
		return session.OwnID
	case c != nil && c.Known && !c.ID.Is(&f.From):
		return session.IdentityChanged
	case f.Tag == wire.TagPacket:
		return x.fast.Screen(f.Packet)
	}
	return 0
}

func (x *Exchange) drop(c *contact, event transport.Event, reason session.DropReason) {
	var from wire.NodeID
	var version uint8
	if c != nil {
		from = c.ID
	}
	switch reason {
	case session.VersionMismatch:
		version = event.Frame[0]
	case session.TooOld, session.TooNew:
		from = x.in.From
	}
	x.env.Drop(event.Addr, &from, reason, version)
}
