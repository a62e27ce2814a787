package fast

import (
	"github.com/tines/tines/internal/index"
	"github.com/tines/tines/internal/ledger"
	"github.com/tines/tines/internal/packet"
)

// controlQueue is small items that are resent until they arrive. One that finds no
// room is dropped, and the peer asks again.
type controlQueue struct {
	*path
	items []controlItem
}

type controlItem struct {
	// about, if set, makes it the Answer with the number in bytes[0]. That is composed
	// as it is sent, so that its age is current.
	about index.Ref
	// after is the change to mail that must be durable first, or 0.
	after ledger.Change
	bytes [14]byte
	len   uint8
	// packetID is that of the packet that carries it, or 0.
	packetID uint16
}

func (c *controlQueue) init(p *path) {
	c.path, c.items = p, make([]controlItem, 0, p.group.sizes.Control.Reserve())
}

func (c *controlQueue) reset() { c.items = c.items[:0] }

func (c *controlQueue) add(encoded []byte, after ledger.Change) {
	item := controlItem{after: after}
	item.len = uint8(copy(item.bytes[:], encoded))
	c.push(item)
}

// addAnswer queues the Answer that gives an entry's age.
func (c *controlQueue) addAnswer(entry Slot, number uint8) {
	c.push(controlItem{about: c.Ledger.Index.Ref(entry), bytes: [14]byte{number}})
}

func (c *controlQueue) push(item controlItem) {
	if len(c.items) < c.group.sizes.Control.Max {
		c.items = append(c.items, item)
	}
}

// due reports whether an item may go. Waiting for the disk here lets facts go on meanwhile.
func (c *controlQueue) due(item *controlItem) bool {
	return item.packetID == 0 && (item.after == 0 || c.Ledger.Watermark.Durable(item.after))
}

func (c *controlQueue) hasData() bool {
	for i := range c.items {
		if c.due(&c.items[i]) {
			return true
		}
	}
	return false
}

func (c *controlQueue) append(out *builder) {
	syncFailed := false
	for i := range c.items {
		item := &c.items[i]
		if !c.due(item) {
			continue
		}
		if item.after != 0 && (syncFailed || !c.Ledger.Watermark.SyncMail(c.Now)) {
			syncFailed = true
			continue
		}
		encoded := c.encode(item)
		if !out.fits(len(encoded)) {
			return
		}
		out.grow(append(out.bytes, encoded...), &out.cost.Mail)
		item.packetID, out.sent.control = out.packetID, true
		out.stamped = out.stamped || item.about.Slot != 0
	}
}

func (c *controlQueue) encode(item *controlItem) []byte {
	if item.about.Slot == 0 {
		return item.bytes[:item.len]
	}
	var answer packet.Answer
	if c.Ledger.Index.Live(item.about) {
		answer = c.Ledger.Ages.Answer(c.Now, item.about.Slot)
	}
	answer.Number = item.bytes[0]
	return answer.Append(c.group.scratch[:0])
}

func (c *controlQueue) onAcked(packetID uint16) {
	kept := c.items[:0]
	for _, item := range c.items {
		if item.packetID != packetID {
			kept = append(kept, item)
		}
	}
	c.items = kept
}

func (c *controlQueue) onLost(packetID uint16) {
	for i := range c.items {
		if c.items[i].packetID == packetID {
			c.items[i].packetID = 0
		}
	}
}
