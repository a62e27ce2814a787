package fast

import (
	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/wire"
)

const (
	// reorderLimit is how many later packets show that one was lost.
	reorderLimit = 3
	// The window starts at firstWindow packets, and timeouts can bring it down to minWindow.
	firstWindow, minWindow = 32, 4
	// ackEvery bounds the time for which a lost packet goes unnoticed, in ms.
	ackEvery = 3000
)

type packetState uint8

const (
	unsent packetState = iota
	inFlight
	// The next three last until Session.settle has told the mechanisms.
	acked
	refused // acked, but it held a fact that was not stored
	lost
	settled
)

// sentPacket is what a packet carried, kept until it is known to have arrived or not.
type sentPacket struct {
	sentAt Tick
	// facts is a list in the fact queue.
	facts Slot
	// piece is 1 + the index of a fragment, and cut the number of the whole.
	piece, cut uint8
	state      packetState
	// echo is an ack with a stamp, and reserves a request that holds off other peers.
	hello, check, finding, control, echo, reserves, shortNames bool
}

// sendWindow is the packets on their way to the peer. It detects losses as QUIC does
// (RFC 9002): by later packets that are acked, and by a probe after silence.
type sendWindow struct {
	rtt          *rttStats
	packets      []sentPacket // by number, modulo their count
	oldest, next uint16
	// size is how many may be in flight.
	size int
	// unasked counts the packets sent since askedAt without asking for an ack.
	unasked         int
	askedAt, sentAt Tick
	// probes counts those sent since the last ack.
	probeDue bool
	probes   uint8
}

func (w *sendWindow) init(rtt *rttStats, packets int) {
	w.rtt, w.packets = rtt, make([]sentPacket, packets)
}

// reset forgets every packet. The numbers go on, so that late acks match nothing.
func (w *sendWindow) reset() {
	clear(w.packets)
	*w = sendWindow{rtt: w.rtt, packets: w.packets, oldest: w.next, next: w.next, size: min(len(w.packets), firstWindow)}
}

func (w *sendWindow) at(number uint16) *sentPacket { return &w.packets[int(number)%len(w.packets)] }

// mark tags whatever goes in a packet. It is never 0.
func (w *sendWindow) mark(number uint16) uint8 { return uint8(int(number)%len(w.packets)) + 1 }

func (w *sendWindow) span() int { return int(w.next - w.oldest) }

// open reports whether another packet may go.
func (w *sendWindow) open() bool { return w.span() < w.size || w.probeDue }

// needsAck reports whether the next packet should ask for an ack, even though more follow it.
func (w *sendWindow) needsAck(now Tick) bool {
	return w.probeDue || w.unasked+1 >= max(w.size/4, 2) || w.span()+1 >= w.size || w.unasked > 0 && now >= w.askedAt+ackEvery
}

// onSent puts the next packet in flight.
func (w *sendWindow) onSent(now Tick, p *sentPacket, ackNow bool) {
	if w.probeDue {
		w.probeDue, w.probes = false, min(w.probes+1, 24)
		if w.probes > 2 {
			w.size = max(w.size/2, min(minWindow, len(w.packets)))
		}
	}
	if w.unasked == 0 {
		w.askedAt = now
	}
	w.unasked++
	if ackNow {
		w.unasked = 0
	}
	p.sentAt, p.state = now, inFlight
	*w.at(w.next) = *p
	w.next++
	w.sentAt = now
}

// hear marks packets as acked, refused or lost, and reports whether it may have marked any.
func (w *sendWindow) hear(now Tick, acks *packet.Acks) bool {
	if acks.Got == 0 || int(acks.Last-w.oldest) >= w.span() {
		return false
	}
	last := w.at(acks.Last)
	w.probes = 0
	if last.state == inFlight {
		w.rtt.sample(now - min(last.sentAt, now))
	}
	for n := w.oldest; n != acks.Last+1; n++ {
		switch p, behind := w.at(n), acks.Last-n; {
		case p.state != inFlight:
		case acks.Got>>behind&1 == 1:
			p.state = acked
			if acks.Refused>>behind&1 == 1 {
				p.state = refused
			}
			w.size = min(w.size+1, len(w.packets))
		case behind >= reorderLimit || last.sentAt > p.sentAt+w.rtt.roundTrip()/4:
			p.state = lost
		}
	}
	return true
}

// deadline is when to ask after the packets in flight.
func (w *sendWindow) deadline() Tick {
	if w.span() == 0 {
		return wire.Never
	}
	return w.sentAt + min(w.rtt.timeout()<<(w.probes/2), 2*w.rtt.longest())
}

// expire reports whether the deadline has passed. A probe is then due, whose ack will show
// what was lost. Until then a packet is marked as lost only to make room for the probe, or
// if the caller gives up on them all.
func (w *sendWindow) expire(now Tick, giveUp bool) bool {
	w.probeDue = now >= w.deadline()
	for n := w.oldest; w.probeDue && n != w.next; n++ {
		if p := w.at(n); p.state == inFlight && (giveUp || n == w.oldest && w.span() == len(w.packets)) {
			p.state = lost
		}
	}
	return w.probeDue
}

// slide moves the window past the packets that are settled.
func (w *sendWindow) slide() {
	for w.span() > 0 && w.at(w.oldest).state == settled {
		w.oldest++
	}
}

// sentAtOf returns when the last packet that acks cover was sent, or Never if that is not known.
func (w *sendWindow) sentAtOf(acks *packet.Acks) Tick {
	if acks.Got == 0 || int(w.next-1-acks.Last) >= len(w.packets) || w.at(acks.Last).state == unsent {
		return wire.Never
	}
	return w.at(acks.Last).sentAt
}
