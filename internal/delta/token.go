// Package delta codes a payload against another that both ends have, its base. Real payloads
// resemble the last on their topic, so most of one is copied from the base and little is spelt out.
//
// A coded payload is a list of tokens, as in LZ77. Each adds some literal bytes, and then copies
// from a distance back, where the base counts as lying just before the payload. The distance
// starts as the base's length and is remembered, so a field that stays in its place costs no offset.
package delta

import (
	"encoding/binary"

	"github.com/tines/tines/wire"
)

// A token's first byte is its literal code times copyCodes, plus its copy code.
const (
	// A code below longBytes is that many bytes. One from shortNumerals on is 2 or more numerals.
	longBytes     = 8
	shortNumerals = longBytes + 1
	longNumerals  = shortNumerals + 4
	minNumerals   = 2

	// A code from 1 to below longCopy is that many bytes. The last token has copyNone or copyRest.
	copyNone  = 0
	longCopy  = 15
	copyRest  = 16 // to the end of the base
	copyMoved = 17 // from a new distance
	copyCodes = 18

	// A moved copy has its length in four bits, unless that is longMove or more.
	minMove, longMove = 4, minMove + 15
)

// numerals are the characters of numbers in text, which go two to a byte.
const numerals = "0123456789.,-:e "

// numeralCodes has 1 + the place of each numeral, from ' ' on.
const numeralCodes = "\x10\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x0c\x0d\x0b\x00\x01\x02\x03\x04\x05\x06\x07\x08\x09\x0a\x0e"

// numeralOf returns the place of c among the numerals, if it is one.
func numeralOf(c byte) (place byte, ok bool) {
	switch {
	case c == 'e':
		return 14, true
	case int(c-' ') < len(numeralCodes):
		return numeralCodes[c-' '] - 1, numeralCodes[c-' '] != 0
	}
	return 0, false
}

func allNumerals(b []byte) bool {
	for _, c := range b {
		if _, ok := numeralOf(c); !ok {
			return false
		}
	}
	return true
}

// token is one step of a coded payload.
type token struct {
	// count literals come first. Once read, literals holds them as they were sent.
	literals []byte
	count    int
	numeric  bool
	// length bytes are then copied, after move has been added to the distance.
	length, move int
	// rest says that the copy runs to the end of the base, whatever length says.
	rest bool
}

func (t *token) last() bool { return t.rest || t.length == 0 }

// tokenHead has room for all of a token but its literals.
type tokenHead [8]byte

// append adds the token to b, unless b would then be longer than limit.
func (t *token) append(b []byte, limit int, space *tokenHead) ([]byte, bool) {
	head, size := t.appendCopy(t.appendCount(space[:1])), t.count
	if t.numeric {
		size = (t.count + 1) / 2
	}
	if len(b)+len(head)+size > limit {
		return b, false
	}
	b = append(b, head...)
	if !t.numeric {
		return append(b, t.literals...), true
	}
	for i, c := range t.literals {
		place, _ := numeralOf(c)
		if i%2 == 0 {
			b = append(b, 0)
		}
		b[len(b)-1] |= place << (i % 2 * 4)
	}
	return b, true
}

func (t *token) appendCount(head []byte) []byte {
	code, long := t.count, longBytes
	if t.numeric {
		code, long = shortNumerals+t.count-minNumerals, longNumerals
	}
	head[0] = byte(min(code, long) * copyCodes)
	return appendExcess(head, code, long)
}

func (t *token) appendCopy(head []byte) []byte {
	switch {
	case t.rest:
		head[0] += copyRest
		return head
	case t.move != 0:
		head[0] += copyMoved
		head = binary.AppendVarint(head, int64(t.move<<4|(min(t.length, longMove)-minMove)))
		return appendExcess(head, t.length, longMove)
	}
	head[0] += byte(min(t.length, longCopy))
	return appendExcess(head, t.length, longCopy)
}

// appendExcess adds what a short field cannot say of n.
func appendExcess(b []byte, n, long int) []byte {
	if n < long {
		return b
	}
	return binary.AppendUvarint(b, uint64(n-long))
}

func readExcess(r *wire.Reader, n, long int) int {
	if n < long {
		return n
	}
	return long + int(r.Upto(wire.MaxPayload))
}

func (t *token) read(r *wire.Reader) {
	first := int(r.Byte())
	literalCode, copyCode := first/copyCodes, first%copyCodes
	r.Require(literalCode <= longNumerals)
	*t = token{numeric: literalCode >= shortNumerals, rest: copyCode == copyRest}

	var size int
	if t.numeric {
		t.count = readExcess(r, literalCode, longNumerals) - shortNumerals + minNumerals
		size = (t.count + 1) / 2
	} else {
		t.count = readExcess(r, literalCode, longBytes)
		size = t.count
	}
	if copyCode == copyMoved {
		moved := r.Varint()
		r.Require(moved>>4 >= -windowSize && moved>>4 <= windowSize)
		t.move, t.length = int(moved>>4), readExcess(r, int(moved&15)+minMove, longMove)
	} else if !t.rest {
		t.length = readExcess(r, copyCode, longCopy)
	}
	t.literals = r.Take(size)
}

// Take reads a coded payload's tokens, which takes no base.
func Take(r *wire.Reader) (tokens []byte) {
	all := r.Rest()
	var t token
	for t.read(r); r.OK() && !t.last(); {
		t.read(r)
	}
	return all[:len(all)-r.Len()]
}
