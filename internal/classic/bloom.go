package classic

import (
	"encoding/binary"
	"math/bits"

	"github.com/tines/tines/wire"
)

const probes = 3

// Filter is a salted Bloom filter whose length is a power of two.
type Filter wire.Summary

// FilterLen returns the length of the filter to send at an MTU, or 0 if none fits.
func FilterLen(mtu int) int {
	room := min(wire.MaxFilter, mtu-wire.SummaryOverhead)
	if room < 1 {
		return 0
	}
	return 1 << (bits.Len(uint(room)) - 1)
}

// Valid reports whether the filter has a length that wire v1 allows.
func (f *Filter) Valid() bool { return bits.OnesCount(uint(len(f.Bits))) == 1 }

// Positions returns the bits that stand for an id.
func (f *Filter) Positions(id *wire.ID) (positions [probes]uint) {
	salt := uint64(f.Salt)
	h1 := wire.Mix(binary.LittleEndian.Uint64(id[:]) ^ salt*0x9e3779b97f4a7c15)
	h2 := wire.Mix(binary.LittleEndian.Uint64(id[8:])^salt*0xc2b2ae3d27d4eb4f) | 1
	for i := range positions {
		positions[i] = uint(h1+uint64(i)*h2) & uint(8*len(f.Bits)-1)
	}
	return positions
}

// Add enters an id, and returns how many bits that set.
func (f *Filter) Add(id *wire.ID) (set int) {
	for _, p := range f.Positions(id) {
		set += int(^f.Bits[p/8] >> (p % 8) & 1)
		f.Bits[p/8] |= 1 << (p % 8)
	}
	return set
}

// Has reports whether an id seems to have been entered.
func (f *Filter) Has(id *wire.ID) bool {
	for _, p := range f.Positions(id) {
		if f.Bits[p/8]>>(p%8)&1 == 0 {
			return false
		}
	}
	return true
}

// Saturated reports whether every id would seem to have been entered.
func (f *Filter) Saturated() bool {
	for _, b := range f.Bits {
		if b != 0xff {
			return false
		}
	}
	return true
}
