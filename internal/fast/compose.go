package fast

import (
	"github.com/tines/tines/internal/custody"
	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/internal/session"
	"github.com/tines/tines/wire"
)

// bareHeader is what a numbered packet spends before its items, with no ack and no stamp.
const bareHeader = wire.HeaderLen + 3

// builder is the packet being filled.
type builder struct {
	header packet.Header
	// bytes is the frame. Its items begin at start, after room for the longest header.
	bytes        []byte
	start, limit int
	cost         *session.Cost
	// sent is what to remember of the packet, and packetID tags what the mechanisms put in it.
	sent     sentPacket
	packetID uint16

	ping bool
	// stamped says that it needs a stamp, as it does if it holds an age.
	stamped bool
	// crowded says that something did not fit. If an ack is all that is in its way,
	// the ack goes alone.
	crowded bool
	// hasMessage says that it holds a message, and hasTransit anything about mail for others.
	hasMessage, hasTransit bool
	// history says that history had its turn to be compared.
	history bool
	// unreadable says that a fact was left out, because the store could not read it.
	unreadable bool
}

func (b *builder) fits(n int) bool { return len(b.bytes)+n <= b.limit }
func (b *builder) items() []byte   { return b.bytes[b.start:] }

// grow takes the frame after something has been appended to it, and adds that to a cost.
func (b *builder) grow(bytes []byte, cost *int) {
	*cost += len(bytes) - len(b.bytes)
	b.bytes = bytes
}

// lastPacket is what the next packet needs to know of those before it.
type lastPacket struct {
	saidFull bool
	// These took a turn ahead of facts, so it is the facts' turn now.
	finding, transit bool
}

// fill adds items to a packet, in the order that they matter.
func (s *Session) fill(out *builder) {
	s.greeting.append(out)
	s.rounds.appendCheck(out, s.Established())
	s.control.append(out)
	if s.mayDeliver() {
		s.mail.append(out, custody.Direct)
		// Finding and mail in transit take turns with facts, so that a short contact moves each.
		if !s.last.finding || !s.factsNext() || s.facts.queue.latest == 0 {
			s.rounds.append(out)
		}
		if !s.last.transit || !s.factsNext() {
			s.mail.append(out, custody.Transit)
		}
		if !s.fragmenter.hasData() || s.facts.queue.urgent() {
			s.facts.append(out)
		}
	}
	if out.sent.facts == 0 {
		s.fragmenter.append(out)
	}
}

// hasData reports whether compose may return a packet. It errs towards true.
func (s *Session) hasData() bool {
	switch {
	case s.acks.due || s.window.probeDue || s.roomIsNews():
		return true
	case !s.maySend():
		return false
	case s.greeting.due || s.clock.pingDue || s.fragmenter.hasData() || s.control.hasData():
		return true
	case s.mayDeliver() && (s.facts.hasData() || s.Mail.HasData() || s.rounds.hasData()):
		return true
	}
	return s.Established() && s.rounds.checkDue()
}

func (s *Session) maySend() bool {
	return s.window.probeDue || s.Now >= s.pacer.sendAt(s.window.span())
}

// factsNext reports whether facts are sure to go, given room in a packet.
func (s *Session) factsNext() bool {
	return s.facts.hasData() && s.fragmenter.state == notCutting && s.mayDeliver()
}

// roomIsNews reports whether the peer needs a packet to learn that this node has room again. With
// a full window it will get one anyway.
func (s *Session) roomIsNews() bool {
	return s.last.saidFull && !s.Ledger.Full() && s.window.span() < s.window.limit
}

func (s *Session) compose() []byte {
	out, repeatsAck := s.begin()
	if s.maySend() {
		out.ping = s.clock.pingDue && !s.greeting.due
		if !out.ping {
			s.fill(out)
		}
	}
	if out.unreadable {
		s.rounds.retry()
	}
	// A debit must be on disk before the copies leave. One sync covers the packet. If that
	// fails, its messages wait for their retry, and the rest goes in the next.
	if out.hasMessage && !s.Ledger.Watermark.SyncMail(s.Now) {
		s.onLost(&out.sent, out.packetID)
		s.Wake = 0
		return nil
	}
	if !s.finishHeader(out, repeatsAck) {
		return nil
	}
	s.onSent(out)
	// The header is never longer than was reserved while there are items behind it.
	return append(out.header.Append(wire.AppendHeader(s.Buffer[:0], wire.TagPacket, &s.Ledger.ID)), out.items()...)
}

// begin starts an empty packet, and reports whether its ack is one that has gone before.
func (s *Session) begin() (out *builder, repeatsAck bool) {
	out = &s.group.out
	*out = builder{limit: s.mtu.limit(s.Now), cost: &s.Cost, packetID: packetIDOf(s.window.next), stamped: s.clock.stampDue}
	// A probe must arrive even if large packets no longer do.
	if s.window.probeDue {
		out.limit = min(out.limit, baseMTU)
	}
	out.header = packet.Header{Numbered: true, Number: s.window.next, Acks: s.acks.brief(), Stamped: true}
	// The peer takes no age until it has had an ack with a stamp, so one is repeated.
	repeatsAck = out.header.Acks.Got == 0 && !s.clock.echoed && s.acks.Got != 0
	if repeatsAck {
		out.header.Acks = s.acks.masked(1)
	}
	out.start = wire.HeaderLen + out.header.Len()
	out.bytes = s.Buffer[:out.start]
	return out, repeatsAck
}

// finishHeader reports whether the packet is worth sending.
func (s *Session) finishHeader(out *builder, repeatsAck bool) bool {
	h, noItems := &out.header, len(out.items()) == 0
	// If a repeated ack leaves no room, it goes ahead alone.
	if repeatsAck && out.crowded && noItems && s.window.span() == 0 {
		out.ping, out.stamped = true, true
	}
	h.Stamped, h.Stamp = out.stamped, packet.StampOf(s.Now)
	if repeatsAck && !h.Stamped {
		h.Acks = packet.Acks{}
	}
	h.Full, h.Backlog = s.Ledger.Full(), s.facts.backlog()

	onlyAck := noItems && !s.window.probeDue && !out.ping && !s.roomIsNews()
	if onlyAck && !s.acks.due && (!out.crowded || h.Acks.Got == 0 || repeatsAck) {
		return false
	}
	// A Check that is repeated anyway needs no ack.
	onlyCheck := out.sent.check && !out.sent.hello && !out.sent.finding && len(out.items()) == out.cost.Find
	h.Numbered = !onlyAck && (!onlyCheck || s.Profile.Quiet || s.window.probeDue)
	// Only news is acked, so that an ack's delay measures the round trip.
	if noItems && h.Acks.Got != 0 {
		h.Acks = s.acks.Acks
	}
	h.Unresolved = h.Acks.Refused&s.acks.unresolved != 0
	return true
}

// onSent records a packet, and decides whether it asks for an ack.
func (s *Session) onSent(out *builder) {
	h := &out.header
	s.acks.onSent()
	s.last.saidFull, s.clock.stampDue = h.Full, false
	if out.ping {
		s.clock.onPingSent(s.Now)
	}
	if !h.Numbered {
		return
	}
	out.sent.echo = h.Stamped && h.Acks.Got != 0
	out.sent.size = uint16(wire.HeaderLen + h.Len() + len(out.items()))
	s.mtu.onSent(&out.sent)
	more := s.fragmenter.hasData() || s.factsNext()
	h.AckNow = s.pacer.onSent(s.Now, &out.sent, more, s.window.span()+1, s.rtt.timeout()) || out.ping || s.window.probeDue
	if h.AckNow {
		s.pacer.onAskedAck()
	}
	if s.window.probeDue && s.window.probes >= 2 {
		s.pacer.onSilence()
	}
	s.window.add(s.Now, &out.sent)
	s.rounds.onSent(out)
	s.facts.onSent(out)
	s.last.finding, s.last.transit = out.sent.finding && out.sent.facts == 0, out.hasTransit
}
