// Package classic is the session with a peer that speaks only wire v1, as the Rust original does.
//
// Each side sends a Bloom filter of its broadcasts every two seconds, and answers the other's
// with what that lacks, one observation a frame. Mail goes to whoever is met, and an ack takes
// custody of it.
package classic

import (
	"github.com/tines/tines/internal/ledger"
	"github.com/tines/tines/internal/session"
	"github.com/tines/tines/wire"
)

type (
	// Slot is a place in one of the ledger's tables.
	Slot = session.Slot
	// Tick is the node's time in ms.
	Tick = session.Tick
)

// Group is what all of a node's classic sessions share.
type Group struct {
	// original has the node behave as the Rust original does. Otherwise it marks its summaries,
	// spends less air on them, and sees that mail goes to its recipient first.
	original bool
	sizes    session.Sizes
	filter   []byte
}

// NewGroup returns a group for frames of up to maxFrame bytes.
func NewGroup(sizes session.Sizes, maxFrame int, original bool) *Group {
	sizes.Queue.Max = min(sizes.Queue.Max, maxQueue)
	return &Group{original: original, sizes: sizes, filter: make([]byte, FilterLen(maxFrame))}
}

// Session is the exchange with one peer. It must not be copied.
type Session struct {
	*session.Peer
	group     *Group
	summaries summaries
	facts     factQueue
	acks      ackQueue
	fragments fragments
	// mailTurn says that a fact went last.
	mailTurn bool
}

// NewSession returns a stopped session, which serves one contact after another.
func (g *Group) NewSession(peer *session.Peer) *session.Session {
	s := new(Session)
	s.Peer, s.group, s.fragments.cutter.Buffer = peer, g, peer.CutBuffer
	s.facts, s.acks = newFactQueue(&g.sizes), newAckQueue(g.sizes.Queue)
	return &session.Session{
		Start: s.stop, Stop: s.stop, Hear: s.hear, Advance: s.advance, Compose: s.compose, NextTimer: s.nextTimer,
		Added: s.added, Removing: s.removing, MessageChanged: s.messageChanged, Missing: s.missing, Status: s.status,
	}
}

func (s *Session) stop() {
	s.Mail.Close()
	s.Joiner.Reset()
	s.facts.reset()
	s.acks.reset()
	s.summaries, s.fragments.sending, s.mailTurn = summaries{}, false, true
}

func (s *Session) advance() bool {
	s.Mail.Advance(s.Now, summaryEvery, s.fragments.sending && s.fragments.isMail)
	s.facts.advance(s.Now)
	return s.Now >= s.summaries.dueAt || s.acks.due(s.Ledger) || s.fragments.sending || s.Mail.HasData() || s.facts.hasData()
}

func (s *Session) nextTimer() Tick { return min(s.Mail.RetryAt(), s.summaries.dueAt, s.facts.resendAt) }

func (s *Session) compose() []byte {
	if frame := s.composeSummary(); frame != nil {
		return frame
	}
	if frame := s.composeAcks(); frame != nil {
		return frame
	}
	frame := s.composeObservation()
	if s.Cost.Fact > 0 {
		s.facts.onSent(s.Now)
	}
	if frame != nil {
		s.mailTurn = s.Cost.Fact > 0
	}
	return frame
}

// composeObservation returns a frame of mail or of a fact. They take turns.
func (s *Session) composeObservation() (frame []byte) {
	for _, mail := range [...]bool{s.mailTurn, !s.mailTurn} {
		switch {
		case frame != nil || s.fragments.sending:
		case mail:
			frame = s.composeMail()
		default:
			frame = s.composeFact()
		}
	}
	if s.fragments.sending {
		return s.composeFragment()
	}
	return frame
}

// begin starts a frame.
func (s *Session) begin(tag wire.Tag) []byte {
	return wire.AppendHeader(s.Buffer[:0], tag, &s.Ledger.ID)
}

func (s *Session) hear(f *wire.Frame) {
	if !s.Mail.IsOpen() {
		s.Mail.Open(&s.ID)
	}
	switch f.Tag {
	case wire.TagSummary:
		s.hearSummary(Filter(f.Summary))
	case wire.TagObs:
		s.hearObservation(&f.Obs)
	case wire.TagFrag:
		s.hearFragment(f)
	case wire.TagAck:
		for i := range f.Ack.Len() {
			s.hearAck(f.Ack.At(i))
		}
	}
}

func (s *Session) hearObservation(o *wire.Observation) {
	var id wire.ID
	var outcome ledger.Outcome
	if o.Addressed {
		id, outcome = s.hearMail(o)
	} else {
		id, outcome = s.hearFact(o)
	}
	switch outcome {
	case ledger.Stored, ledger.Duplicate, ledger.Ended:
		s.acks.add(s.Ledger, id, o.Addressed)
	case ledger.Untrusted:
		s.Drop(session.Untrusted)
	}
}

func (s *Session) hearAck(id wire.ID) {
	x := s.Ledger.Index
	switch entry := x.Find(&id); {
	case entry == 0:
	case x.At(entry).Message != 0:
		s.hearMailAck(entry)
	case s.facts.sent.Has(entry):
		s.facts.held.Add(entry)
		s.Events.Push(session.Delivered, s.Peer, &x.At(entry).ID)
	}
}

// added does nothing, since a fact waits for the peer's next summary.
func (s *Session) added(Slot, *session.Peer) {}

// missing does nothing, since the next summary shows it.
func (s *Session) missing() {}

func (s *Session) removing(entry Slot) {
	s.facts.sent.Remove(entry)
	s.facts.held.Remove(entry)
}

func (s *Session) messageChanged(message Slot) { s.Mail.Enqueue(message) }

func (s *Session) status() session.Status {
	return session.Status{
		Classic: true, Queued: len(s.facts.lacked) - s.facts.next, InSync: s.summaries.heard && !s.facts.hasData(), UnansweredSince: wire.Never,
	}
}
