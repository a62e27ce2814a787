package secure

import (
	"encoding/binary"

	"github.com/flynn/noise"

	"github.com/tines/tines/transport"
	"github.com/tines/tines/wire"
)

// A message starts with three bytes: two bits of kind, then the index by which
// its receiver finds the handshake or session.
const (
	kindMask     = 0xC0
	kindResponse = 0x80
	kindData     = 0xC0

	prefixLen     = 3
	dataHeaderLen = prefixLen + 2 // and the counter's low 16 bits
	macLen        = 16

	// Overhead is how much longer a frame gets. The session knows the version and
	// the sender, so of the frame's header only the tag is sent.
	Overhead = dataHeaderLen + macLen - (wire.HeaderLen - 1)
)

// The link's own messages take tags that no frame has.
const (
	tagPing = 0x80
	tagPong = 0x81
)

// index is the low 22 bits of the first three bytes of an ephemeral key, so a
// handshake spends no bytes on it.
type index uint32

func indexOf(b []byte) index { return index(b[0]&^kindMask)<<16 | index(b[1])<<8 | index(b[2]) }

func (i index) append(dst []byte, kind byte) []byte {
	return append(dst, kind|byte(i>>16), byte(i>>8), byte(i))
}

// session is the keys that one handshake made.
type session struct {
	id            wire.NodeID    // the other end
	at            transport.Addr // where it was last heard
	local, remote index
	send, receive noise.Cipher
	sent          uint64
	window        window

	opener ephemeral // the initiator's, by which a repeated initiation is known
	offer  *offer    // until the initiator proves that it is live
}

func (s *session) seal(dst, plain []byte) []byte {
	header := binary.BigEndian.AppendUint16(s.remote.append(dst[:0], kindData), uint16(s.sent))
	return s.send.Encrypt(header, s.sent, header, plain)
}

// open appends what a message holds, if it is authentic and not a replay. It
// also says whether the message is the latest so far.
func (s *session) open(dst, message []byte) (plain []byte, latest, ok bool) {
	counter := s.window.expand(binary.BigEndian.Uint16(message[prefixLen:]))
	if s.window.replayed(counter) {
		return nil, false, false
	}
	plain, err := s.receive.Decrypt(dst, counter, message[:dataHeaderLen], message[dataHeaderLen:])
	if err != nil {
		return nil, false, false
	}
	return plain, s.window.accept(counter), true
}

// window remembers which of the last 64 counters came.
type window struct {
	next uint64
	seen uint64 // bit i stands for next-1-i
}

// expand returns the counter nearest to the expected one that ends in low.
func (w *window) expand(low uint16) uint64 {
	return uint64(max(int64(w.next)+int64(int16(low-uint16(w.next))), int64(low)))
}

func (w *window) replayed(counter uint64) bool {
	return counter < w.next && (w.next-counter > 64 || w.seen>>(w.next-1-counter)&1 != 0)
}

func (w *window) accept(counter uint64) (latest bool) {
	if latest = counter >= w.next; latest {
		w.seen <<= counter + 1 - w.next
		w.next = counter + 1
	}
	w.seen |= 1 << (w.next - 1 - counter)
	return latest
}
