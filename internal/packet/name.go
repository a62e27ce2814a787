package packet

import (
	"encoding/binary"

	"github.com/tines/tines/wire"
)

// Name is a 48-bit hash of an observer and a lane. Packets use it in place of
// the 18 bytes that it stands for.
type Name uint64

const nameLen = 6

// NameOf returns the name of one lane of an observer.
func NameOf(observer *wire.NodeID, lane uint16) Name {
	lo, hi := binary.LittleEndian.Uint64(observer[:]), binary.LittleEndian.Uint64(observer[8:])
	return Name(wire.Mix(lo^wire.Mix(hi^wire.Mix(uint64(lane)+1))) >> 16)
}

// Source returns the top 32 bits, which is all that finding uses. Lanes that
// share them are reconciled as one that reused its seqs.
func (n Name) Source() uint32 { return uint32(n >> 16) }

// A position goes as its boot count and its counter, since both are small.
func appendPos(b []byte, pos uint64) []byte {
	return binary.AppendUvarint(binary.AppendUvarint(b, pos>>wire.BootShift), uint64(uint32(pos)))
}

func posLen(pos uint64) int {
	return wire.UvarintLen(pos>>wire.BootShift) + wire.UvarintLen(uint64(uint32(pos)))
}

func readPos(r *wire.Reader) uint64 {
	return r.Upto(wire.MaxPos>>wire.BootShift)<<wire.BootShift | uint64(r.Uvarint32())
}
