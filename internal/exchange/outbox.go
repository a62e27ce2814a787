package exchange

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
