package exchange

import (
	"slices"

	"github.com/tines/tines/internal/custody"
	"github.com/tines/tines/internal/fast"
	"github.com/tines/tines/internal/fragment"
	"github.com/tines/tines/internal/session"
	"github.com/tines/tines/transport"
	"github.com/tines/tines/wire"
)

// A silent peer gives way to a new one after yieldAfter. Unless the link will report its
// loss, it is dropped after dropAfter. Both are in ms.
const (
	yieldAfter = 30_000
	dropAfter  = 150_000
)

// contact is a peer in range.
type contact struct {
	session.Peer
	// session is the one that runs, of fast and classic. classic may be nil.
	session, fast, classic *session.Session
	// greeter is the fast session, as far as choosing between the two needs it.
	greeter *fast.Session

	lastHeard       Tick
	linkReportsLoss bool
	sender
}

func (c *contact) dropAt() Tick {
	if c.linkReportsLoss {
		return wire.Never
	}
	return c.lastHeard + dropAfter + 1
}

func (x *Exchange) newContact() *contact {
	c := new(contact)
	c.Env, c.Mail, c.CutBuffer = &x.env, custody.NewQueue(x.ledger, x.cfg.Sizes.Messages, x.expecting), x.sharedBuffer
	if c.CutBuffer == nil {
		c.CutBuffer = new(fragment.Buffer)
	}
	c.greeter = x.fast.NewSession(&c.Peer)
	c.fast = c.greeter.Methods()
	if x.cfg.NewClassic != nil {
		c.classic = x.cfg.NewClassic(&c.Peer)
	}
	if _, paces := x.cfg.Transport.(transport.Pacer); x.cfg.Peers.Fixed && !paces {
		c.held = make([]byte, 0, x.cfg.MaxFrame)
	}
	return c
}

func (x *Exchange) find(addr transport.Addr) *contact {
	for _, c := range x.contacts {
		if c.Addr == addr {
			return c
		}
	}
	return nil
}

// add starts a contact. It returns nil if every place is held by a peer that is alive, or
// if no session can use the path.
func (x *Exchange) add(addr transport.Addr) *contact {
	if len(x.contacts) == x.cfg.Peers.Max && !x.dropQuietest() {
		return nil
	}
	if len(x.spare) == 0 {
		x.spare = append(x.spare, x.newContact())
	}
	c := x.spare[len(x.spare)-1]
	c.Addr, c.ID, c.Known, c.lastHeard = addr, wire.NodeID{}, false, x.env.Now
	c.MTU, c.Profile = min(x.cfg.Transport.MTU(addr), x.cfg.MaxFrame), transport.Profile{}
	if profiler, ok := x.cfg.Transport.(transport.Profiler); ok {
		c.Profile = profiler.Profile(addr)
	}
	// Silence is no sign of absence there, even if the link's first word was a frame.
	c.linkReportsLoss = c.Profile.Quiet
	if !x.open(c) {
		return nil
	}
	x.spare = x.spare[:len(x.spare)-1]
	x.contacts, x.env.Peers = append(x.contacts, c), append(x.env.Peers, &c.Peer)
	x.ledger.RetryFull()
	return c
}

func (x *Exchange) remove(c *contact) {
	i, last := slices.Index(x.contacts, c), len(x.contacts)-1
	x.contacts[i], x.env.Peers[i] = x.contacts[last], x.env.Peers[last]
	x.contacts, x.env.Peers, x.spare = x.contacts[:last], x.env.Peers[:last], append(x.spare, c)
	c.session.Stop()
	x.resumeTaking(c)
	if c.Known && !x.inRange(&c.ID) {
		x.env.Encounters.Left(x.env.Now, &c.ID)
		x.env.Events.Push(session.Left, &c.Peer, nil)
	}
	x.env.ReviewMail()
}

func (x *Exchange) dropQuietest() bool {
	quietest := x.contacts[0]
	for _, c := range x.contacts {
		if c.lastHeard < quietest.lastHeard {
			quietest = c
		}
	}
	if x.env.Now <= quietest.lastHeard+yieldAfter {
		return false
	}
	x.remove(quietest)
	return true
}

func (x *Exchange) dropSilent() {
	for i := len(x.contacts) - 1; i >= 0; i-- {
		if c := x.contacts[i]; x.env.Now >= c.dropAt() {
			x.remove(c)
		}
	}
}

// identify follows a contact's first frame.
func (x *Exchange) identify(c *contact, id *wire.NodeID) {
	c.ID = *id
	if !x.inRange(id) {
		x.env.Encounters.Arrived(id)
		x.env.Events.Push(session.Joined, &c.Peer, nil)
		x.fast.Met(id)
	}
	c.Known = true
	x.env.ReviewMail()
}

func (x *Exchange) inRange(id *wire.NodeID) bool {
	for _, c := range x.contacts {
		if c.Known && c.ID.Is(id) {
			return true
		}
	}
	return false
}

// expecting is the custody.Expecting.
func (x *Exchange) expecting(to *wire.NodeID) bool {
	for _, c := range x.contacts {
		isRecipient := c.Known && c.ID.Is(to) && c.Mail.Responsive() && c.Mail.Owes()
		mayBe := !c.Known && x.env.Now < c.lastHeard+4*c.greeter.Timeout()
		if isRecipient || mayBe {
			return true
		}
	}
	return false
}

// Contacts returns the number of contacts.
func (x *Exchange) Contacts() int { return len(x.contacts) }

// Contact describes contact number i.
func (x *Exchange) Contact(i int) (peer *session.Peer, status session.Status, lastHeard Tick) {
	c := x.contacts[i]
	return &c.Peer, c.session.Status(), c.lastHeard
}
