package fast

import (
	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/internal/session"
)

// maxHellos is how many go unanswered before the peer may be taken for classic.
const maxHellos = 3

type greetingState uint8

const (
	opening     greetingState = iota // nothing has been heard
	established                      // a packet has come, but no Hello
	greeted                          // the peer's Hello has come
)

// greeting is the exchange of Hellos. Each side repeats its own until the other has had it.
type greeting struct {
	state             greetingState
	nonce, theirNonce uint16
	// due and acked are about this node's Hello, and unanswered counts those sent while opening.
	due, acked bool
	unanswered uint8
	// afresh says that this node has started again, on hearing a new nonce.
	afresh bool
}

func (g *greeting) start() { *g = greeting{nonce: g.nonce, due: true} }

func (g *greeting) append(out *builder) {
	if !g.due {
		return
	}
	hello := packet.Hello{
		Nonce: g.nonce, Unanswered: g.state != greeted, Afresh: g.afresh, Oldest: packet.OldestVersion, Version: packet.Version,
	}
	out.grow(hello.Append(out.bytes), &out.cost.Find)
	out.sent.hello, g.due = true, false
	if g.state == opening {
		g.unanswered = min(g.unanswered, maxHellos) + 1
	}
}

func (g *greeting) onAcked()   { g.acked, g.due = true, false }
func (g *greeting) onLost()    { g.due = true }
func (g *greeting) onTimeout() { g.due = g.due || !g.acked && g.state != greeted }

func (g *greeting) exhausted() bool { return g.state == opening && g.unanswered >= maxHellos }

// again gives the peer more Hellos to answer, and one at once if none is on its way.
func (g *greeting) again(now bool) {
	g.due = g.due || now
	g.unanswered = min(g.unanswered, 1)
}

// peerRestarted reports whether a Hello says that the peer has forgotten the session.
func (g *greeting) peerRestarted(hello *packet.Hello) bool {
	return g.state == greeted && hello.Nonce != g.theirNonce
}

// hear takes a Hello, and reports whether it opens the session, for either side.
func (g *greeting) hear(hello *packet.Hello) (opens bool) {
	forgotOurs := hello.Unanswered && g.acked
	opens = g.state != greeted || forgotOurs
	g.state, g.theirNonce = greeted, hello.Nonce
	if forgotOurs {
		g.due = true
	} else if !hello.Unanswered && g.unanswered > 0 {
		g.due = false // it had ours, and only its ack was late
	}
	return opens
}

// mismatch returns why this node cannot talk to the sender of a Hello, or 0 if it can.
func mismatch(hello *packet.Hello) session.DropReason {
	switch {
	case hello.Version < packet.OldestVersion:
		return session.TooOld
	case hello.Oldest > packet.Version:
		return session.TooNew
	}
	return 0
}
