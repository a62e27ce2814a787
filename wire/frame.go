package wire

// Version is the first byte of every wire v1 frame.
const Version = 4

// HeaderLen is the length of the version, tag and sender that start a frame.
const HeaderLen = 18

// Tag says what kind of frame follows the header.
type Tag uint32

// The four classic frames, and the one that the fast exchange adds.
const (
	TagSummary Tag = 0
	TagObs     Tag = 1
	TagFrag    Tag = 2
	TagAck     Tag = 3
	TagPacket  Tag = 65
	// tagOldPacket is the packet of the first release, whose ages leave out time in queues.
	tagOldPacket Tag = 64
)

// Frame is one datagram. Only the body that Tag selects is meaningful.
type Frame struct {
	Tag     Tag
	From    NodeID
	Summary Summary
	Obs     Observation
	Frag    Frag
	Ack     Ack
	// Packet is the body of a frame of the fast exchange, which this package leaves unread.
	Packet []byte
}

// Sender reads who sent a frame without decoding it.
func Sender(frame []byte) (NodeID, bool) {
	if len(frame) < HeaderLen || frame[0] != Version {
		return NodeID{}, false
	}
	return NodeID(frame[2:HeaderLen]), true
}

// AppendHeader starts a frame.
func AppendHeader(b []byte, tag Tag, from *NodeID) []byte {
	return append(append(b, Version, byte(tag)), from[:]...)
}

// Parse sets f from a datagram. The error is ErrVersion or ErrMalformed.
func (f *Frame) Parse(b []byte) error {
	if len(b) > 0 && b[0] != Version {
		return ErrVersion
	}
	r := NewReader(b)
	r.Require(len(b) <= MaxFrame)
	r.Byte()
	f.Tag, f.From = Tag(r.Uvarint32()), r.ID()
	switch f.Tag {
	case TagSummary:
		f.Summary.read(&r)
	case TagObs:
		f.Obs.Read(&r)
	case TagFrag:
		f.Frag.read(&r)
	case TagAck:
		f.Ack.read(&r)
	case TagPacket:
		f.Packet = r.Take(r.Len())
	case tagOldPacket:
		return ErrVersion
	default:
		return ErrMalformed
	}
	return r.Finish()
}

// Append appends the whole datagram.
func (f *Frame) Append(b []byte) []byte {
	b = AppendHeader(b, f.Tag, &f.From)
	switch f.Tag {
	case TagSummary:
		return f.Summary.Append(b)
	case TagObs:
		return f.Obs.Append(b)
	case TagFrag:
		return f.Frag.Append(b)
	case TagAck:
		return f.Ack.Append(b)
	default:
		return append(b, f.Packet...)
	}
}
