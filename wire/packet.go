package wire

// Packet flags.
const (
	packetNumbered = 1 << iota
	packetAckNow
	packetAcks
	packetRefusals
	packetFull
	packetFullNames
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

// Receipts acknowledges packets. Bit i of a mask stands for packet Last-i.
type Receipts struct {
	Last uint16
	// Got is the packets that arrived. If it is not zero, bit 0 is set.
	Got uint64
	// Refused is those among them that held a fact that was not stored.
	Refused uint64
}

// Packet is the frame of the fast exchange: a header, then any items.
type Packet struct {
	// Numbered packets are acknowledged, at once if AckNow is set.
	Numbered, AckNow bool
	Number           uint16
	Receipts         Receipts
	// Full says that the sender has no room for facts.
	Full bool
	// FullNames says that the sender met a short name it did not know.
	FullNames bool
	Backlog   Backlog
	// Stamped packets say when they were composed.
	Stamped bool
	Stamp   Stamp
	Items   []byte
}

// Append appends the frame's body.
func (p *Packet) Append(b []byte) []byte {
	acks := &p.Receipts
	b = append(b, flag(p.Numbered, packetNumbered)|flag(p.AckNow, packetAckNow)|
		flag(acks.Got != 0, packetAcks)|flag(acks.Refused != 0, packetRefusals)|
		flag(p.Full, packetFull)|flag(p.FullNames, packetFullNames)|byte(p.Backlog)<<packetBacklogShift)
	if p.Numbered {
		b = appendFixed(b, uint64(p.Number), 2)
	}
	if acks.Got != 0 {
		b = appendUvarint(appendFixed(b, uint64(acks.Last), 2), acks.Got>>1)
	}
	if acks.Refused != 0 {
		b = appendUvarint(b, acks.Refused)
	}
	if p.Stamped {
		b = p.Stamp.Append(b)
	}
	return append(b, p.Items...)
}

// Len returns the number of bytes that Append adds.
func (p *Packet) Len() int {
	n := 1 + len(p.Items)
	if p.Numbered {
		n += 2
	}
	if p.Receipts.Got != 0 {
		n += 2 + UvarintLen(p.Receipts.Got>>1)
	}
	if p.Receipts.Refused != 0 {
		n += UvarintLen(p.Receipts.Refused)
	}
	if p.Stamped {
		n += StampLen
	}
	return n
}

func (p *Packet) read(r *Reader) {
	flags := r.Byte()
	*p = Packet{
		Numbered: flags&packetNumbered != 0, AckNow: flags&packetAckNow != 0,
		Full: flags&packetFull != 0, FullNames: flags&packetFullNames != 0,
		Backlog: Backlog(flags >> packetBacklogShift),
	}
	r.Require(p.Backlog <= BacklogLatest)
	if p.Numbered {
		p.Number = uint16(r.Fixed(2))
	}
	if flags&packetAcks != 0 {
		p.Receipts.Last, p.Receipts.Got = uint16(r.Fixed(2)), r.Upto(1<<63-1)<<1|1
	}
	if flags&packetRefusals != 0 {
		p.Receipts.Refused = r.Uvarint()
	}
	p.Stamp, p.Stamped = r.Stamp()
	p.Items = r.Take(r.Len())
}

func flag(on bool, bit byte) byte {
	if on {
		return bit
	}
	return 0
}
