package fast

import (
	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/internal/session"
	"github.com/tines/tines/wire"
)

// Screen returns why a packet must be dropped whole, or 0 if a session may hear it.
func (g *Group) Screen(body []byte) session.DropReason {
	var header packet.Header
	r := wire.NewReader(body)
	header.Read(&r)
	// The rest of another version's packet may not parse, so its Hello is judged first.
	if hello := &g.item.Hello; hello.Peek(r.Rest()) && mismatch(hello) != 0 {
		return mismatch(hello)
	}
	if !r.OK() || !packet.ValidItems(r.Rest(), &g.item, &g.unpacker) {
		return session.Malformed
	}
	return 0
}

// hear takes a packet that has passed Screen.
func (s *Session) hear(f *wire.Frame) {
	var h packet.Header
	r := wire.NewReader(f.Packet)
	h.Read(&r)
	if !s.Established() {
		s.establish()
	}
	item := &s.group.item
	greets := item.Hello.Peek(r.Rest())
	opens := greets && s.hearHello(&item.Hello)
	// The ack of a Hello or a ping gives the peer its baseline.
	if greets || h.Numbered && r.Len() == 0 {
		s.clock.stampDue = true
	}
	s.hearHeader(&h)

	facts, taken := allStored, true
	for item.Read(&r) {
		waited, ok := s.delayOf(&h, item)
		if ok {
			facts = max(facts, s.hearItem(item, waited, opens))
		}
		taken = taken && ok && !s.reassembler.incomplete(item)
	}
	// A packet that could not be taken, as when its ages cannot be told, counts as lost.
	if h.Numbered && taken {
		s.acks.add(h.Number, facts)
		s.acks.due = s.acks.due || h.AckNow || facts != allStored
	}
	if s.acks.overdue() {
		s.MustAck = s.Peer
	}
}

func (s *Session) hearHello(hello *packet.Hello) (opens bool) {
	if s.greeting.peerRestarted(hello) {
		s.start()
		s.establish()
		s.greeting.afresh = true
	} else if s.greeting.state == greeted && hello.Afresh {
		// The Hello that it took for new was a stale one of ours.
		s.rounds.retry()
	}
	return s.greeting.hear(hello)
}

func (s *Session) hearHeader(h *packet.Header) {
	// Another run of the peer, or its twin, has other numbers and another clock.
	if h.Numbered && s.acks.strays(h.Number) {
		s.clock.forget()
	}
	if h.Stamped {
		s.clock.hear(s.Now, h.Stamp, s.window.sentAtOf(&h.Acks))
	}
	if s.facts.state == peerFull && !h.Full {
		s.rounds.peerHasRoom()
		s.Mail.RetrySoon(s.Now)
	}
	s.facts.hearHeader(h)
	if last := s.window.hear(s.Now, &h.Acks); last != nil {
		s.settle()
		if s.mtu.fallBack() {
			s.fragmenter.giveUp()
			s.pacer.restart()
		}
		s.pacer.onAck(s.Now, last)
	}
	s.rounds.reservations.hearBacklog(h.Backlog)
	if s.greeting.acked {
		s.clock.prepare()
	}
}

// delayOf returns how long an item has been on its way, if that matters and can be told.
func (s *Session) delayOf(h *packet.Header, it *packet.Item) (delay, bool) {
	switch {
	case it.Kind == packet.KindPiece:
		return delay{}, s.clock.ready(s.Now, s.rtt.usual())
	case it.HasAge():
		waited, ok := s.clock.measure(s.Now, h.Stamp, s.rtt.usual())
		return waited, ok && h.Stamped
	}
	return delay{}, true
}

func (s *Session) hearItem(it *packet.Item, waited delay, opens bool) verdict {
	switch it.Kind {
	case packet.KindCheck:
		s.rounds.hearCheck(it.Check, opens)
	case packet.KindGroups, packet.KindTops, packet.KindTop, packet.KindSums, packet.KindRuns:
		s.rounds.hear(it)
	case packet.KindFacts:
		return s.hearFacts(it.Facts, waited)
	case packet.KindPiece:
		return s.hearPiece(it.Piece)
	case packet.KindOffer, packet.KindMail, packet.KindReply, packet.KindMet:
		s.mail.hear(it, waited)
	case packet.KindAsk:
		s.downtime.hearAsk(it.Ask)
	case packet.KindAnswer:
		s.downtime.hearAnswer(it.Answer, waited)
	}
	return allStored
}

// hearPiece joins a fragment to the others, and takes the item once it is whole.
func (s *Session) hearPiece(piece packet.Piece) verdict {
	if repeat, facts := s.reassembler.repeats(piece); repeat {
		return facts
	}
	s.rounds.factsCrossed()
	whole, done := s.reassembler.add(&s.Joiner, piece)
	if !done {
		return allStored
	}
	item, r := &s.group.item, wire.NewReader(whole)
	stamp, stamped := packet.ReadStamp(&r)
	if !stamped || !packet.ValidItems(r.Rest(), item, &s.group.unpacker) || !item.Read(&r) || item.Kind == packet.KindPiece {
		s.Drop(session.Malformed)
		return someRefused
	}
	waited, ok := s.clock.measure(s.Now, stamp, s.rtt.usual())
	if !ok {
		s.rounds.retry()
		return someRefused
	}
	s.reassembler.facts = s.hearItem(item, waited, false)
	return s.reassembler.facts
}
