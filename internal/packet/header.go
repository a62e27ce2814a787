package packet

import (
	"encoding/binary"
	"math/bits"

	"github.com/tines/tines/wire"
)

// The flags of a header.
const (
	packetNumbered = 1 << iota
	packetAckNow
	packetAcks
	packetRefusals
	packetFull
	packetUnresolved
	packetBacklogShift = iota
)

// Backlog says what the sender of a packet still has queued for its peer.
type Backlog uint8

// The backlogs, least urgent first.
const (
	BacklogNone Backlog = iota
	BacklogHistory
	BacklogLatest
)

// AckWindow is how many packets one acknowledgement can cover.
const AckWindow = 64

// Acks acknowledges packets. Bit i of a mask stands for packet Last-i.
type Acks struct {
	Last uint16
	// Got is the packets that arrived. If it is not zero, bit 0 is set.
	Got uint64
	// Refused is those among them that held a fact that was not stored.
	Refused uint64
}

// gotCode is Got as it is sent. Its lowest bit, which is always set, gives the form instead. At 1, six
// bits give the mask's length less 1, and the rest are its holes. So a window with no loss takes a byte.
func (a *Acks) gotCode() uint64 {
	last := bits.Len64(a.Got) - 1
	holes := (^a.Got & (1<<last - 1)) >> 1
	if holes >= 1<<(64-holesShift) {
		return a.Got &^ 1
	}
	return min(a.Got&^1, holes<<holesShift|uint64(last)<<1|1)
}

const holesShift = 7

func gotOf(code uint64) uint64 {
	if code&1 == 0 {
		return code | 1
	}
	return (2<<(code>>1%AckWindow) - 1) &^ (code >> holesShift << 1)
}

// Header starts a packet.
type Header struct {
	// Numbered packets are acknowledged, at once if AckNow is set.
	Numbered, AckNow bool
	Number           uint16
	Acks             Acks
	// Full says that the sender has no room for facts.
	Full bool
	// Unresolved says that a packet which Acks refuses named a source or a base that the sender lacks.
	Unresolved bool
	Backlog    Backlog
	// Stamped packets say when they were composed.
	Stamped bool
	Stamp   Stamp
}

// Append appends the header.
func (h *Header) Append(b []byte) []byte {
	acks := &h.Acks
	b = append(b, flag(h.Numbered, packetNumbered)|flag(h.AckNow, packetAckNow)|
		flag(acks.Got != 0, packetAcks)|flag(acks.Refused != 0, packetRefusals)|
		flag(h.Full, packetFull)|flag(h.Unresolved, packetUnresolved)|byte(h.Backlog)<<packetBacklogShift)
	if h.Numbered {
		b = appendFixed(b, uint64(h.Number), 2)
	}
	if acks.Got != 0 {
		b = binary.AppendUvarint(appendFixed(b, uint64(acks.Last), 2), acks.gotCode())
	}
	if acks.Refused != 0 {
		b = binary.AppendUvarint(b, acks.Refused)
	}
	if h.Stamped {
		b = h.Stamp.Append(b)
	}
	return b
}

// Len returns the number of bytes that Append adds.
func (h *Header) Len() int {
	n := 1
	if h.Numbered {
		n += 2
	}
	if h.Acks.Got != 0 {
		n += 2 + wire.UvarintLen(h.Acks.gotCode())
	}
	if h.Acks.Refused != 0 {
		n += wire.UvarintLen(h.Acks.Refused)
	}
	if h.Stamped {
		n += StampLen
	}
	return n
}

// Read sets h from the start of a packet.
func (h *Header) Read(r *wire.Reader) {
	flags := r.Byte()
	*h = Header{
		Numbered: flags&packetNumbered != 0, AckNow: flags&packetAckNow != 0,
		Full: flags&packetFull != 0, Unresolved: flags&packetUnresolved != 0,
		Backlog: Backlog(flags >> packetBacklogShift),
	}
	r.Require(h.Backlog <= BacklogLatest)
	if h.Numbered {
		h.Number = uint16(r.Fixed(2))
	}
	if flags&packetAcks != 0 {
		h.Acks.Last, h.Acks.Got = uint16(r.Fixed(2)), gotOf(r.Uvarint())
	}
	if flags&packetRefusals != 0 {
		h.Acks.Refused = r.Uvarint()
	}
	h.Stamp, h.Stamped = ReadStamp(r)
}
