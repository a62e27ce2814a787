package wire

// A seq is, from the top: one bit for mail, 15 for the incarnation, 16 for the
// boot count and 32 for a counter. The top 16 bits are its lane, and seqs order
// one observer's writes only within a lane.
const (
	LaneShift = 48
	BootShift = 32
	// MailRange is flipped in the seqs of mail, so that broadcasts show no gaps.
	MailRange = 1 << 63
	// MaxIncarnation is the greatest incarnation.
	MaxIncarnation = 1<<15 - 1
	// MaxPos is the greatest position within a lane.
	MaxPos = 1<<LaneShift - 1
)

// FirstSeq returns the first seq of one boot. A store draws its incarnation at
// random when it is created, so a re-imaged robot reuses no seq.
func FirstSeq(incarnation uint16, boot uint32) uint64 {
	return (uint64(incarnation)<<LaneShift + uint64(boot)<<BootShift) &^ MailRange
}

// Lane returns the top bits of seq.
func Lane(seq uint64) uint16 { return uint16(seq >> LaneShift) }

// Pos returns seq's position within its lane.
func Pos(seq uint64) uint64 { return seq & MaxPos }
