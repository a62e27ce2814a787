package exchange

import (
	"github.com/tines/tines/internal/fast"
	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/internal/session"
	"github.com/tines/tines/wire"
)

// This file chooses between the two kinds of session. No other code needs to know which runs.

func (x *Exchange) canBeFast(c *contact) bool { return !x.cfg.ClassicOnly && c.MTU >= fast.MinMTU }

func (c *contact) isFast() bool { return c.session == c.fast }

func (c *contact) mayFallBack() bool { return c.classic != nil && !c.Profile.NoClassic }

// run starts a session afresh, in place of the one that ran.
func (c *contact) run(s *session.Session) {
	if c.session != nil {
		c.session.Stop()
	}
	c.session, c.Wake = s, 0
	c.state = asleep
	s.Start()
}

// open starts a contact's first session, and reports whether any suits the path.
func (x *Exchange) open(c *contact) bool {
	c.greeter.Open()
	switch {
	case x.canBeFast(c):
		c.run(c.fast)
	case c.classic != nil:
		c.run(c.classic)
	default:
		return false
	}
	return true
}

// follow switches sessions if a frame calls for it, and reports whether the one that then
// runs should hear the frame.
func (x *Exchange) follow(c *contact, f *wire.Frame) bool {
	// A marked summary is from a node like this one, which fell back when Hellos were lost.
	marked := f.Tag == wire.TagSummary && f.Summary.Salt>>16 == packet.SaltMark && x.canBeFast(c)
	switch {
	case f.Tag == wire.TagPacket:
		if !c.isFast() && x.canBeFast(c) {
			c.run(c.fast)
		}
		return c.isFast()
	case !c.isFast():
		if marked {
			c.run(c.fast)
		}
	case marked || !c.mayFallBack():
		c.greeter.GreetAgain()
	case !c.greeter.Established() || f.Tag == wire.TagSummary:
		c.run(c.classic)
	}
	return !c.isFast()
}

// fallBackIfUnanswered takes a peer that has answered no Hello for classic.
func (c *contact) fallBackIfUnanswered() {
	if c.isFast() && c.mayFallBack() && c.greeter.Unanswered() {
		c.run(c.classic)
	}
}

// shrink follows a frame that the link found too large. What was cut to fit the
// old MTU is of no use, so the session starts afresh.
func (x *Exchange) shrink(c *contact, refused int) {
	c.MTU = x.cfg.Transport.MTU(c.Addr)
	if c.MTU >= refused {
		c.MTU = refused * 3 / 4
	}
	switch {
	case c.isFast() && x.canBeFast(c):
		c.greeter.Restart()
	case c.classic != nil:
		c.run(c.classic)
	default:
		x.remove(c)
	}
}
