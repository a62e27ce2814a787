package fast

import (
	"github.com/tines/tines/internal/bbr"
	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/internal/table"
	"github.com/tines/tines/wire"
)

const (
	// reorderLimit is how many later packets show that one was lost.
	reorderLimit = 3
	// maxProbeWait bounds the wait between probes, in ms, where they cost next to nothing.
	maxProbeWait = 4000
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
	sentAt   Tick
	delivery bbr.Snapshot
	// facts is a list in the fact queue.
	facts Slot
	size  uint16
	// piece is 1 + the index of a fragment, and cut the number of the whole.
	piece, cut uint8
	state      packetState
	// echo is an ack with a stamp, and reserves a request that holds off other peers.
	hello, check, finding, control, echo, reserves, mtuProbe bool
	// relies is the most that its facts did.
	relies reliance
}

// packetIDOf returns the tag of whatever goes in a packet. It is never 0.
func packetIDOf(number uint16) uint16 { return number | 1<<15 }

// sendWindow is the packets on their way to the peer. It detects losses as QUIC does
// (RFC 9002): by later packets that are acked, and by a probe after silence.
type sendWindow struct {
	rtt *rttStats
	// packets is by number, modulo their count. That is a power of two, which grows up to limit.
	packets      []sentPacket
	limit        int
	oldest, next uint16
	sentAt       Tick
	// probes counts those sent since the last ack, the first of them at silentSince.
	probeDue    bool
	probes      uint8
	silentSince Tick
	// longestWait bounds the wait between probes, if it is not 0.
	longestWait Tick
}

func (w *sendWindow) init(rtt *rttStats, size table.Size) {
	w.rtt, w.packets = rtt, make([]sentPacket, min(size.Max, packet.AckWindow))
}

// reset forgets every packet. The numbers go on, so that late acks match nothing.
func (w *sendWindow) reset(limit int, longestWait Tick) {
	clear(w.packets)
	*w = sendWindow{rtt: w.rtt, packets: w.packets, limit: limit, longestWait: longestWait, oldest: w.next, next: w.next}
}

func (w *sendWindow) at(number uint16) *sentPacket { return &w.packets[int(number)&(len(w.packets)-1)] }

func (w *sendWindow) span() int { return int(w.next - w.oldest) }

// add puts the next packet in flight.
func (w *sendWindow) add(now Tick, p *sentPacket) {
	if w.span() == len(w.packets) {
		// Each packet is then in both of its possible places.
		w.packets = append(w.packets, w.packets...)
	}
	if w.probeDue {
		if w.probes == 0 {
			w.silentSince = now
		}
		w.probeDue, w.probes = false, min(w.probes+1, 24)
	}
	p.sentAt, p.state = now, inFlight
	*w.at(w.next) = *p
	w.next++
	w.sentAt = now
}

// hear marks packets as acked, refused or lost. It returns the last that the ack covers, or nil
// if that is no news.
func (w *sendWindow) hear(now Tick, acks *packet.Acks) (last *sentPacket) {
	if acks.Got == 0 || int(acks.Last-w.oldest) >= w.span() {
		return nil
	}
	last, w.probes = w.at(acks.Last), 0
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
		case behind >= reorderLimit || last.sentAt > p.sentAt+w.rtt.roundTrip()/4:
			p.state = lost
		}
	}
	return last
}

// deadline is when to ask after the packets in flight.
func (w *sendWindow) deadline() Tick {
	if w.span() == 0 {
		return wire.Never
	}
	wait := min(w.rtt.timeout()<<(w.probes/2), 2*w.rtt.longest())
	if w.longestWait != 0 {
		wait = min(wait, max(w.longestWait, w.rtt.timeout()))
	}
	return w.sentAt + wait
}

// expire reports whether the deadline has passed. A probe is then due, whose ack will show
// what was lost. Until then a packet is marked as lost only to make room for the probe, or
// if the caller gives up on them all.
func (w *sendWindow) expire(now Tick, giveUp bool) bool {
	w.probeDue = now >= w.deadline()
	for n := w.oldest; w.probeDue && n != w.next; n++ {
		if p := w.at(n); p.state == inFlight && (giveUp || n == w.oldest && w.span() >= w.limit) {
			p.state = lost
		}
	}
	return w.probeDue
}

// unansweredSince returns when the peer fell silent, once many probes have had no answer, or else Never.
func (w *sendWindow) unansweredSince() Tick {
	const many = 10
	if w.probes < many {
		return wire.Never
	}
	return w.silentSince
}

// slide moves the window past the packets that are settled.
func (w *sendWindow) slide() {
	for w.span() > 0 && w.at(w.oldest).state == settled {
		w.oldest++
	}
}

// sentAtOf returns when the last packet that acks cover was sent, or Never if that is not known.
func (w *sendWindow) sentAtOf(acks *packet.Acks) Tick {
	if acks.Got == 0 || int(w.next-1-acks.Last) >= max(w.span(), min(len(w.packets), packet.AckWindow)) || w.at(acks.Last).state == unsent {
		return wire.Never
	}
	return w.at(acks.Last).sentAt
}
