package exchange

import (
	"github.com/tines/tines/internal/classic"
	"github.com/tines/tines/internal/index"
	"github.com/tines/tines/wire"
)

// outbox is small items that are resent until they arrive. One that finds no
// room is dropped, and the peer asks again.
type outbox struct {
	items []smallItem
	limit int
}

type smallItem struct {
	bytes  [19]byte
	len    uint8
	packet uint8
}

func (o *outbox) add(item []byte) {
	if len(o.items) < o.limit {
		var small smallItem
		small.len = uint8(copy(small.bytes[:], item))
		o.items = append(o.items, small)
	}
}

func (o *outbox) unsent() bool {
	for i := range o.items {
		if o.items[i].packet == 0 {
			return true
		}
	}
	return false
}

func (o *outbox) append(b []byte, limit int, packet uint8) []byte {
	for i := range o.items {
		if item := &o.items[i]; item.packet == 0 && len(b)+int(item.len) <= limit {
			b, item.packet = append(b, item.bytes[:item.len]...), packet
		}
	}
	return b
}

func (o *outbox) settle(packet uint8, arrived bool) {
	kept := o.items[:0]
	for _, item := range o.items {
		if item.packet == packet {
			if item.packet = 0; arrived {
				continue
			}
		}
		kept = append(kept, item)
	}
	o.items = kept
}

// stream is the one observation that is crossing to a peer in pieces.
type stream struct {
	data  []byte
	chunk int
	count uint8
	// unsent and unacked have a bit for each piece.
	unsent, unacked uint64
	number          uint8
	// fact is what it carries, and ticket its place in the queue unless it is mail.
	fact    index.Ref
	ticket  Slot
	id      wire.ID
	refused bool
	buffer  [wire.MaxItem]byte
}

func (s *stream) active() bool { return s.unacked != 0 }

// start cuts data, which is in the buffer, into chunks, and reports whether it can.
func (s *stream) start(data []byte, chunk int, fact index.Ref) bool {
	s.data, s.chunk, s.count, s.fact, s.ticket = data, chunk, uint8(classic.Cut(len(data), chunk)), fact, 0
	s.unsent = 1<<s.count - 1
	s.unacked, s.refused = s.unsent, false
	s.number++
	return s.active()
}
