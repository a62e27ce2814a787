package delta

import (
	"encoding/binary"
	"math/bits"

	"github.com/tines/tines/wire"
)

const (
	windowSize = 2 * wire.MaxPayload
	hashes     = 256
	// servesWell is the length of a copy whose place is worth keeping.
	servesWell = 32
)

// Coder codes and decodes against one base at a time. The zero value has an empty base.
type Coder struct {
	// window is the base, and behind it the payload at hand.
	window  [windowSize]byte
	baseLen int
	// seen is 1 + the last place in the window of four bytes, by their hash.
	seen seenTable
	head tokenHead
}

// SetBase makes a copy of a payload the base. It may be one that Decode returned.
func (c *Coder) SetBase(payload []byte) { c.baseLen = copy(c.window[:wire.MaxPayload], payload) }

// Decode returns the payload that tokens stand for, which is valid until the next call.
// It refuses tokens that reach outside the window, or would make more than wire.MaxPayload.
func (c *Coder) Decode(tokens []byte) (payload []byte, ok bool) {
	w, at, distance := c.window[:c.baseLen+wire.MaxPayload], c.baseLen, c.baseLen
	r := wire.NewReader(tokens)
	var t token
	for {
		t.read(&r)
		if !r.OK() || t.count > len(w)-at {
			return nil, false
		}
		t.spell(w[at:][:t.count])
		at, distance = at+t.count, distance+t.move
		if t.rest {
			t.length = c.baseLen - (at - distance)
		}
		if t.length < 0 || t.length > len(w)-at || t.length > 0 && (distance < 1 || distance > at) {
			return nil, false
		}
		// A copy may overlap itself, and then repeats.
		for from, end := at-distance, at+t.length; at < end; {
			at += copy(w[at:end], w[from:at])
		}
		if t.last() {
			return w[c.baseLen:at], true
		}
	}
}

// spell writes out the literals of a token that was read.
func (t *token) spell(dst []byte) {
	if !t.numeric {
		copy(dst, t.literals)
		return
	}
	for i := range dst {
		dst[i] = numerals[t.literals[i/2]>>(i%2*4)&15]
	}
}

// Append adds a payload's tokens to b, unless b would then be longer than limit. They depend
// only on the payload and the base.
func (c *Coder) Append(b []byte, limit int, payload []byte) ([]byte, bool) {
	w := c.window[:c.baseLen+copy(c.window[c.baseLen:], payload)]
	c.indexBase(w)
	// The bytes from start to at are literals.
	start, distance, coded := c.baseLen, c.baseLen, b
	for at := start; at < len(w); {
		length, from := c.bestCopy(w, at, distance)
		if !worthCopying(w[start:at], w[at:], length) {
			at += 1 + (at-start)/32 // noise is passed over ever faster
			continue
		}
		for at > start && from > 0 && w[at-1] == w[from-1] {
			at, from, length = at-1, from-1, length+1
		}
		t := literalsOf(w[start:at])
		t.length, t.move = length, at-from-distance
		t.rest = t.move == 0 && at+length == len(w) && from+length == c.baseLen
		var fits bool
		coded, fits = t.append(coded, limit, &c.head)
		if !fits {
			return b, false
		}
		if t.rest {
			return coded, true
		}
		start, at, distance = at+length, at+length, at-from
	}
	t := literalsOf(w[start:])
	coded, fits := t.append(coded, limit, &c.head)
	if !fits {
		return b, false
	}
	return coded, true
}

func literalsOf(b []byte) token {
	return token{literals: b, count: len(b), numeric: len(b) >= minNumerals && allNumerals(b)}
}

// worthCopying reports whether the first bytes of rest take less as a copy than among the literals before them.
func worthCopying(before, rest []byte, length int) bool {
	switch {
	case length == 0:
		return false
	case length == len(rest) || length > 2:
		return true
	case len(before) > 0 && allNumerals(before[max(len(before)-2, 0):]):
		// Digits agree by chance, and cost half a byte each.
		return !allNumerals(rest[:length+1])
	}
	// It costs a token, but a long run of literals has a longer one.
	return length == 2 || len(before) > 2
}

// indexBase notes the base's places, or of a long one only as many as there is room for.
func (c *Coder) indexBase(w []byte) {
	clear(c.seen[:])
	for at := 0; at+minMove <= c.baseLen; at += 1 + c.baseLen/hashes {
		c.seen[hash(w[at:])] = uint16(at + 1)
	}
}

func hash(b []byte) uint8 { return uint8(binary.LittleEndian.Uint32(b) * 0x9e3779b1 >> 24) }

// bestCopy returns the length and the place of the best copy for what follows at. It keeps
// the distance unless another gains more than the move costs.
func (c *Coder) bestCopy(w []byte, at, distance int) (length, from int) {
	from = at - distance
	if distance > 0 {
		length = common(w[from:], w[at:])
	}
	if at+minMove > len(w) {
		return length, from
	}
	slot := &c.seen[hash(w[at:])]
	other := int(*slot) - 1
	moved := 0
	if other >= 0 {
		moved = common(w[other:], w[at:])
	}
	// A place that serves well is kept, or else a run of zeros would be found only near its end.
	if moved < servesWell {
		*slot = uint16(at + 1)
	}
	if at > 0 && w[at-1] == w[at] && common(w[at-1:], w[at:]) > moved {
		moved, other = common(w[at-1:], w[at:]), at-1
	}
	if moved < minMove || distance > 0 && differing(w[from:][:moved], w[at:]) < minMove {
		return length, from
	}
	return moved, other
}

// common returns how many bytes at the start of b are those of a, which is no shorter.
func common(a, b []byte) (n int) {
	for ; n+8 <= len(b); n += 8 {
		if x := binary.LittleEndian.Uint64(a[n:]) ^ binary.LittleEndian.Uint64(b[n:]); x != 0 {
			return n + bits.TrailingZeros64(x)/8
		}
	}
	for n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}

// differing counts the bytes of a that are not those of b, up to minMove.
func differing(a, b []byte) (n int) {
	for i := 0; i < len(a) && n < minMove; i++ {
		if a[i] != b[i] {
			n++
		}
	}
	return n
}
