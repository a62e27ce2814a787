package wire

import "encoding/binary"

// Name is a 48-bit hash of an observer and a lane. Packets use it in place of
// the 18 bytes that it stands for.
type Name uint64

const nameLen = 6

// NameOf returns the name of one lane of an observer.
func NameOf(observer *NodeID, lane uint16) Name {
	lo, hi := binary.LittleEndian.Uint64(observer[:]), binary.LittleEndian.Uint64(observer[8:])
	return Name(Mix(lo^Mix(hi^Mix(uint64(lane)+1))) >> 16)
}

// Source returns the top 32 bits, which is all that finding uses. Lanes that
// share them are reconciled as one that reused its seqs.
func (n Name) Source() uint32 { return uint32(n >> 16) }

// Mix is the MurmurHash3 finaliser.
func Mix(x uint64) uint64 {
	x = (x ^ x>>33) * 0xff51afd7ed558ccd
	x = (x ^ x>>33) * 0xc4ceb9fe1a85ec53
	return x ^ x>>33
}

// Prefix returns the first 8 bytes of the id, which fingerprints add up and by
// which packets refer to mail.
func (id *ID) Prefix() uint64 { return binary.LittleEndian.Uint64(id[:]) }

// A position goes as its boot count and its counter, since both are small.
func appendPos(b []byte, pos uint64) []byte {
	return appendUvarint(appendUvarint(b, pos>>BootShift), uint64(uint32(pos)))
}

func posLen(pos uint64) int { return UvarintLen(pos>>BootShift) + UvarintLen(uint64(uint32(pos))) }

func (r *Reader) pos() uint64 {
	return r.Upto(MaxPos>>BootShift)<<BootShift | uint64(r.Uvarint32())
}
