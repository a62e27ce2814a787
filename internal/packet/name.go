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

// A position goes as its boot count and its counter. The counter is small, or else began at
// random and takes four bytes.
const smallCounters = 1 << 21

func appendPos(b []byte, pos uint64) []byte {
	boot, counter := pos>>wire.BootShift, uint64(uint32(pos))
	if counter < smallCounters {
		return binary.AppendUvarint(binary.AppendUvarint(b, boot<<1), counter)
	}
	return appendFixed(binary.AppendUvarint(b, boot<<1|1), counter, 4)
}

func posLen(pos uint64) int {
	return wire.UvarintLen(pos>>wire.BootShift<<1) + min(wire.UvarintLen(uint64(uint32(pos))), 4)
}

func readPos(r *wire.Reader) uint64 {
	boot := r.Upto(wire.MaxPos>>wire.BootShift<<1 | 1)
	if boot&1 == 0 {
		return boot>>1<<wire.BootShift | r.Upto(smallCounters-1)
	}
	return boot>>1<<wire.BootShift | r.Fixed(4)
}
