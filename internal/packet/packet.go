// Package packet encodes and decodes the packets of the fast exchange: a Header, then
// any number of items. It keeps no state, and docs/protocol.md has the format.
//
// Parsed values borrow from the bytes they were parsed from.
package packet

func flag(on bool, bit byte) byte {
	if on {
		return bit
	}
	return 0
}

func appendFixed(b []byte, v uint64, n int) []byte {
	for i := range n {
		b = append(b, byte(v>>(8*i)))
	}
	return b
}
