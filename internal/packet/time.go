package packet

import (
	"encoding/binary"

	"github.com/tines/tines/wire"
)

// Doubt is how many seconds older than its age an observation may be. At 0 the age is certain.
type Doubt uint32

// Unbounded is the doubt after a downtime of which nothing is known.
const Unbounded Doubt = 1<<24 - 1

// DoubtOf returns the doubt that covers so many milliseconds.
func DoubtOf(ms int64) Doubt { return Doubt(min((max(ms, 0)+999)/1000, int64(Unbounded))) }

// Plus returns the doubt after both.
func (d Doubt) Plus(other Doubt) Doubt { return min(d+other, Unbounded) }

// MS returns a doubt in milliseconds.
func (d Doubt) MS() int64 { return int64(d) * 1000 }

const maxDoubtLen = 4

// append adds nothing for a certain age, which a flag tells. Unbounded goes as 0.
func (d Doubt) append(b []byte) []byte {
	if d == 0 {
		return b
	}
	return binary.AppendUvarint(b, uint64(d%Unbounded))
}

func readDoubt(r *wire.Reader, present bool) Doubt {
	if !present {
		return 0
	}
	if d := Doubt(r.Upto(uint64(Unbounded - 1))); d != 0 {
		return d
	}
	return Unbounded
}

// Stamp is a little of a sender's clock: the time at which the ages beside it held.
type Stamp uint32

// A stamp counts units of StampUnit ms, and starts again after StampWrap ms, which is over 18 hours.
const (
	StampUnit = 64
	StampWrap = StampUnit << 20
	// StampLen is the length of a stamp, with the four bits that mark it.
	StampLen = 3
)

// StampOf returns the stamp of a time.
func StampOf(now wire.Tick) Stamp { return Stamp(now % StampWrap / StampUnit) }

// Append appends the stamp.
func (s Stamp) Append(b []byte) []byte {
	return appendFixed(b, uint64(s)<<4|uint64(kindStamp), StampLen)
}

// ReadStamp reads a stamp, if one comes next.
func ReadStamp(r *wire.Reader) (s Stamp, ok bool) {
	if r.Len() == 0 || Kind(r.Rest()[0]&0xf) != kindStamp {
		return 0, false
	}
	return Stamp(r.Fixed(StampLen) >> 4), r.OK()
}
