package fast

import (
	"math/bits"

	"github.com/tines/tines/internal/packet"
)

// ackTracker is the packets that have come from the peer.
type ackTracker struct {
	packet.Acks
	// recent is the packets that were new in the next ack and each of the last few.
	recent [4]uint64
	// unresolved is the refused packets that named something which this node lacks.
	unresolved uint64
	// due says that an ack must go, even alone.
	due bool
}

func (a *ackTracker) add(number uint16, facts verdict) {
	behind := a.Last - number
	if a.Got == 0 || behind >= packet.AckWindow {
		ahead := number - a.Last
		a.Last, a.Got, a.Refused, behind = number, a.Got<<ahead, a.Refused<<ahead, 0
		a.unresolved <<= ahead
		for i := range a.recent {
			a.recent[i] <<= ahead
		}
	}
	a.Got |= 1 << behind
	a.recent[0] |= 1 << behind
	if facts != allStored {
		a.Refused |= 1 << behind
	}
	if facts == unresolved {
		a.unresolved |= 1 << behind
	}
}

// overdue reports whether there is news that an ack could soon no longer cover.
func (a *ackTracker) overdue() bool { return a.due && a.recent[0]>>(packet.AckWindow/2-1) != 0 }

// strays reports whether a number is further from the last than is likely in one run.
func (a *ackTracker) strays(number uint16) bool {
	return a.Got != 0 && number-a.Last+2*packet.AckWindow > 4*packet.AckWindow
}

// brief returns an ack to ride on another packet: none unless there is news, and
// then only as far back as the last few acks, in case those were lost.
func (a *ackTracker) brief() packet.Acks {
	if a.recent[0] == 0 {
		return packet.Acks{}
	}
	return a.masked(uint64(1)<<bits.Len64(a.recent[0]|a.recent[1]|a.recent[2]|a.recent[3]) - 1)
}

func (a *ackTracker) masked(mask uint64) packet.Acks {
	return packet.Acks{Last: a.Last, Got: a.Got & mask, Refused: a.Refused & mask}
}

// onSent follows any packet, which has carried whatever news there was.
func (a *ackTracker) onSent() {
	a.due = false
	if a.recent[0] != 0 {
		a.recent = [...]uint64{0, a.recent[0], a.recent[1], a.recent[2]}
	}
}
