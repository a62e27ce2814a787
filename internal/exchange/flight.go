package exchange

import (
	"math/bits"

	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/wire"
)

const (
	minTimeout = 25
	// maxTimeout holds unless two frames take longer. A round trip beyond it is
	// a crowd's doing, and says little of the next.
	maxTimeout = 30_000
	// reorderLimit is how many later packets show that one was lost.
	reorderLimit = 3
	minWindow    = 4
)

// cargo is what a packet carried, kept until it is known to have arrived or not.
type cargo struct {
	sentAt                                                                Tick
	facts                                                                 Slot  // a list of tickets
	piece                                                                 uint8 // 1 + the index of a piece of the stream
	stream                                                                uint8
	sent, inFlight, echo, hello, check, jobs, outbox, invites, shortNames bool
}

// flight is the packets on their way to one peer, and the pace of the link.
type flight struct {
	packets      []cargo // by number, modulo their count
	oldest, next uint16
	window       int
	// unasked counts the packets sent since askedAt without asking for an ack.
	unasked         int
	askedAt, sentAt Tick
	// roundTrip and jitter are smoothed, in eighths of a ms.
	roundTrip, jitter int64
	// frameTime is the link's own estimate for a full frame, or 0.
	frameTime Tick
	measured  bool
	backoff   uint8
}

func (f *flight) reset(number uint16, rate, mtu int) {
	clear(f.packets)
	guess, frameTime := int64(160), int64(0)
	if rate > 0 {
		frameTime = 1 + 1000*int64(mtu)/int64(rate)
		guess = 10 + frameTime*5/4
	}
	*f = flight{
		packets: f.packets, oldest: number, next: number, window: min(len(f.packets), 32),
		roundTrip: 8 * guess, jitter: 3 * guess, frameTime: Tick(frameTime),
	}
}

func (f *flight) at(number uint16) *cargo { return &f.packets[int(number)%len(f.packets)] }

// mark tags whatever goes in a packet. It is never 0.
func (f *flight) mark(number uint16) uint8 { return uint8(int(number)%len(f.packets)) + 1 }

func (f *flight) span() int { return int(f.next - f.oldest) }

// sentAtOf returns when the last packet that acks cover was sent, or Never if that is not known.
func (f *flight) sentAtOf(acks *packet.Acks) Tick {
	if acks.Got == 0 || int(f.next-1-acks.Last) >= len(f.packets) || !f.at(acks.Last).sent {
		return wire.Never
	}
	return f.at(acks.Last).sentAt
}

// timeout is how long an answer may take.
func (f *flight) timeout() Tick {
	return min(Tick(max(f.roundTrip+max(4*f.jitter, f.roundTrip/4), 8*minTimeout)/8), f.longest())
}

func (f *flight) longest() Tick { return max(maxTimeout, 2*f.frameTime) }

// deadline is when to ask after the packets in flight.
func (f *flight) deadline() Tick {
	if f.span() == 0 {
		return wire.Never
	}
	return f.sentAt + min(f.timeout()<<(f.backoff/2), 2*f.longest())
}

func (f *flight) sample(elapsed Tick) {
	rtt := 8 * int64(min(elapsed, f.longest()))
	if !f.measured {
		f.roundTrip, f.jitter, f.measured = rtt, rtt/2, true
		return
	}
	f.jitter += (max(rtt-f.roundTrip, f.roundTrip-rtt) - f.jitter) / 4
	f.roundTrip += (rtt - f.roundTrip) / 8
}

// inbound is the packets that have come from one peer.
type inbound struct {
	packet.Acks
	// recent is the packets that were new in the next ack and each of the last few.
	recent [4]uint64
	ackNow bool
}

func (in *inbound) add(number uint16, refused bool) {
	behind := in.Last - number
	if in.Got == 0 || behind >= packet.AckWindow {
		ahead := number - in.Last
		in.Last, in.Got, in.Refused, behind = number, in.Got<<ahead, in.Refused<<ahead, 0
		for i := range in.recent {
			in.recent[i] <<= ahead
		}
	}
	in.Got |= 1 << behind
	in.recent[0] |= 1 << behind
	if refused {
		in.Refused |= 1 << behind
	}
}

// strays reports whether a number is further from the last than a window can take it.
func (in *inbound) strays(number uint16) bool {
	return in.Got != 0 && number-in.Last+2*packet.AckWindow > 4*packet.AckWindow
}

// brief returns an ack to ride on another packet: none unless there is news, and
// then only as far back as the last few acks, in case those were lost.
func (in *inbound) brief() packet.Acks {
	if in.recent[0] == 0 {
		return packet.Acks{}
	}
	mask := uint64(1)<<bits.Len64(in.recent[0]|in.recent[1]|in.recent[2]|in.recent[3]) - 1
	return packet.Acks{Last: in.Last, Got: in.Got & mask, Refused: in.Refused & mask}
}

func (in *inbound) acked() {
	in.ackNow = false
	if in.recent[0] != 0 {
		in.recent = [...]uint64{0, in.recent[0], in.recent[1], in.recent[2]}
	}
}
