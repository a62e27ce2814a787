// Package fast is the session between two nodes that both speak packets. docs/protocol.md
// says what crosses the air.
//
// A [Session] only joins up its mechanisms, each of which has a file:
//
//	greeting.go      Hellos: versions, and noticing that the peer has started afresh
//	recovery.go      packets in flight: which arrived, which were lost, when to probe
//	pacing.go        when the next packet may go; package bbr measures the path
//	mtu.go           how large it may be
//	rtt.go           the round trip, from which every timer follows
//	acks.go          the peer's packets that are to be acknowledged
//	clock.go         how long the peer's packets waited in queues
//	rounds.go        when to look for differences; checks.go and reservations.go help
//	announce.go      telling the peer of relayed facts
//	facts.go         sending facts; queue.go has their order
//	packing.go       what each is coded against; bases.go and search.go help
//	unpacking.go     decoding and storing the peer's facts
//	fragments.go     what no packet can hold
//	mail.go          offering and handing over messages
//	control.go       small items that must arrive
//	downtime.go      questions about ages that are in doubt
//
// A mechanism that sends has an append method, which adds to the packet being filled
// (compose.go). When that packet's fate is known, the mechanism's onAcked or onLost is called
// (settle.go). No packet is ever sent twice: onLost makes its contents due again, and they are
// encoded afresh. So every item is safe to take twice, and in any order.
package fast

import (
	"github.com/tines/tines/internal/bbr"
	"github.com/tines/tines/internal/delta"
	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/internal/session"
	"github.com/tines/tines/internal/table"
	"github.com/tines/tines/wire"
)

type (
	// Slot is a place in one of the ledger's tables.
	Slot = session.Slot
	// Tick is the node's time in ms.
	Tick = session.Tick
)

// MinMTU is the least at which every item can make headway.
const MinMTU = 85

// Group is what all of a node's fast sessions share.
type Group struct {
	sizes    session.Sizes
	sessions []*Session
	// These say where it is worth coding payloads, and searching for their bases.
	codings, searches backoff

	// Working space.
	out      builder
	item     packet.Item
	packer   packet.Packer
	unpacker packet.Unpacker
	coder    delta.Coder
	recent   recentFacts
	scratch  [packet.MaxRunsBytes]byte
	asks     [packet.MaxAsks]packet.Ask
}

// NewGroup returns a group with no sessions.
func NewGroup(sizes session.Sizes) *Group {
	g := new(Group)
	g.sizes = sizes
	g.codings = backoff{failures: table.NewColumn[uint8](sizes.Topics), rest: 64}
	g.searches = backoff{failures: table.NewColumn[uint8](sizes.Topics), rest: 16}
	g.packer.Coder, g.unpacker.Coder = &g.coder, &g.coder
	return g
}

// path is what every mechanism needs to know: the peer, and the pace of the link to it.
type path struct {
	*session.Peer
	group *Group
	rtt   rttStats
	mtu   mtuSearch
}

// crowdDelay spaces out what every pair in range would otherwise say at once. Where frames
// are cheap it stays short, since the peers may be an office's sites, which hear only from it.
func (p *path) crowdDelay() Tick {
	const cheapFrame, longestIfCheap = 20, 200
	delay := 4 * p.rtt.framePace() * Tick(max(len(p.Peers)-2, 0))
	if p.MTU > baseMTU && p.rtt.framePace() <= cheapFrame {
		return min(delay, longestIfCheap)
	}
	return delay
}

// smallRadio reports whether the link has frames as small as LoRa's or Bluetooth's, and so is slow.
func (p *path) smallRadio() bool { return p.MTU < baseMTU }

// ahead returns t, or Never if it has passed.
func (p *path) ahead(t Tick) Tick {
	if t <= p.Now {
		return wire.Never
	}
	return t
}

// Session is the fast exchange with one peer. It must not be copied.
type Session struct {
	path
	greeting    greeting
	window      sendWindow
	pacer       pacer
	acks        ackTracker
	clock       clockOffset
	rounds      rounds
	facts       factSender
	fragmenter  fragmenter
	reassembler reassembler
	mail        mailSender
	control     controlQueue
	downtime    downtimeQuestions

	last lastPacket
}

// NewSession returns a stopped session, which serves one contact after another.
func (g *Group) NewSession(peer *session.Peer) *Session {
	s := new(Session) // a filled-in literal this large would cost TinyGo a second copy
	s.Peer, s.group = peer, g
	s.window.init(&s.rtt, g.sizes.Window)
	if !g.sizes.Window.Fixed {
		s.pacer.bbr = new(bbr.Controller)
	}
	s.control.init(&s.path)
	s.facts.init(&s.path, &s.fragmenter)
	s.fragmenter.init(&s.path, &s.facts)
	s.rounds.init(&s.path, &s.facts)
	s.mail.init(&s.path, &s.fragmenter, &s.control)
	s.downtime.path, s.downtime.control = &s.path, &s.control
	g.sessions = append(g.sessions, s)
	return s
}

// Methods returns what the exchange calls, whichever session runs.
func (s *Session) Methods() *session.Session {
	return &session.Session{
		Start: s.start, Stop: s.stop, Hear: s.hear, Advance: s.advance, Compose: s.compose, NextTimer: s.nextTimer,
		Added: s.added, Removing: s.removing, MessageChanged: s.messageChanged, Missing: s.missing, Status: s.status,
	}
}

// Open comes before the first Start of each contact.
func (s *Session) Open() {
	s.Counter++
	s.greeting = greeting{nonce: uint16(wire.Mix(uint64(s.Counter)<<32 ^ uint64(s.Now)))}
	s.window.next = s.greeting.nonce
	s.rtt.reset(s.Profile.Rate, s.MTU)
}

func (s *Session) start() {
	s.stop()
	s.rtt.reset(s.Profile.Rate, s.MTU)
	s.mtu.reset(s.MTU)
	s.pacer.reset(&s.group.sizes, s.Profile.Rate, s.MTU)
	var longestWait Tick
	if s.pacer.mode == pathPaced {
		longestWait = maxProbeWait
	}
	s.window.reset(s.pacer.maxWindow, longestWait)
	s.greeting.start()
}

// Restart begins afresh with a new nonce, which makes the peer start afresh too.
func (s *Session) Restart() {
	s.greeting.nonce++
	s.start()
}

func (s *Session) stop() {
	s.rounds.reset()
	s.facts.reset()
	s.fragmenter.reset()
	s.mail.reset()
	s.control.reset()
	s.downtime.reset()
	s.Joiner.Reset()
	s.acks, s.clock, s.reassembler = ackTracker{}, clockOffset{}, reassembler{}
	s.last = lastPacket{}
}

// establish follows the peer's first packet.
func (s *Session) establish() {
	s.greeting.state = established
	s.pacer.restart() // Hellos may have been given up only because the path is long
	s.facts.holdUntil = s.Now + 2*s.rtt.timeout()
	s.rounds.establish()
	s.Mail.Open(&s.ID)
	s.downtime.ask()
}

// mayDeliver reports whether facts and mail may go, or be asked for. The peer must be able
// to tell this run's clock from an earlier one's, by the Hello or by an ack, and the node
// must have heard how long it was off.
func (s *Session) mayDeliver() bool {
	return s.Established() && (s.greeting.acked || s.acks.Got != 0) && s.downtime.state != awaitingAnswers
}

func (s *Session) advance() bool {
	s.rtt.setCrowd(len(s.Peers))
	if s.fragmenter.stale() {
		s.Restart()
	}
	s.mail.advance()
	if s.window.expire(s.Now, !s.Established()) {
		s.greeting.onTimeout()
		s.settle()
	}
	if s.Established() {
		s.rounds.advance()
		s.downtime.advance()
	}
	if s.mayDeliver() && s.Now >= s.downtime.compareAt(s.rounds.activeAt) && s.rounds.idle() {
		s.downtime.compare()
	}
	return s.hasData()
}

func (s *Session) nextTimer() Tick {
	next := min(s.window.deadline(), s.ahead(s.pacer.sendAt(s.window.span())))
	if !s.Established() {
		return next
	}
	next = min(next, s.Mail.RetryAt(), s.ahead(s.facts.sendAt()), s.rounds.nextTimer(), s.downtime.nextTimer())
	if s.window.span() == 0 && s.rounds.reconciler.Finding() {
		next = min(next, s.Now+max(100, s.rtt.timeout())) // a request waits on another peer
	}
	if s.rounds.idle() {
		next = min(next, s.ahead(s.downtime.compareAt(s.rounds.activeAt)))
	}
	return next
}

// added pushes a fact of this node's own. Of a relayed one the peer is only told,
// since it may get it at first hand.
func (s *Session) added(entry Slot, from *session.Peer) {
	switch e := s.Ledger.Index.At(entry); {
	case e.Message != 0:
		s.mail.added(e.Message)
	case from == s.Peer || s.facts.state == peerFull || !s.Carries(e):
	case from == nil:
		s.facts.push(entry)
		s.Wake = 0
	default:
		s.rounds.announce(entry)
	}
}

func (s *Session) removing(entry Slot) { s.facts.queue.pending.Remove(entry) }

func (s *Session) messageChanged(message Slot) { s.mail.custody.Changed(message) }

func (s *Session) missing() { s.rounds.retry() }

func (s *Session) status() session.Status {
	return session.Status{
		Queued: s.facts.queue.pending.Len(), Facts: uint64(s.rounds.checks.theirs.Count), UnansweredSince: s.window.unansweredSince(),
		InSync: s.Established() && s.rounds.inSync() && !s.Mail.Owes() && s.facts.state != peerFull && !s.Ledger.Full(),
	}
}

// Timeout returns how long the peer's answer may take.
func (s *Session) Timeout() Tick { return s.rtt.timeout() }

// Established reports whether the peer has sent a packet since Start.
func (s *Session) Established() bool { return s.greeting.state >= established }

// Unanswered reports whether the last of several Hellos has timed out, with nothing heard.
func (s *Session) Unanswered() bool { return s.greeting.exhausted() && s.Now >= s.window.deadline() }

// GreetAgain follows a sign that the peer speaks packets, and has lost this node's Hellos.
func (s *Session) GreetAgain() { s.greeting.again(s.window.span() == 0) }
