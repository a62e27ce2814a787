package exchange

import (
	"github.com/tines/tines/internal/index"
	"github.com/tines/tines/internal/ledger"
	"github.com/tines/tines/internal/packet"
)

// outbox is small items that are resent until they arrive. One that finds no
// room is dropped, and the peer asks again.
type outbox struct {
	items []smallItem
	limit int
}

type smallItem struct {
	// about, if set, makes it the Answer with the number in bytes[0]. That is composed
	// as it is sent, so that its age is current.
	about index.Ref
	// after is the change to mail that must be durable first, or 0.
	after ledger.Mark
	bytes [14]byte
	len   uint8
	mark  uint8
}

func (o *outbox) add(item []byte, after ledger.Mark) {
	small := smallItem{after: after}
	small.len = uint8(copy(small.bytes[:], item))
	o.push(small)
}

func (o *outbox) addAge(about index.Ref, number uint8) {
	o.push(smallItem{about: about, bytes: [14]byte{number}})
}

func (o *outbox) push(item smallItem) {
	if len(o.items) < o.limit {
		o.items = append(o.items, item)
	}
}

// appendOutbox adds the items that may go. What they say of mail must be true after a power
// cut. Waiting for that here, and not only before sending, lets facts go on meanwhile.
func (p *peer) appendOutbox(b []byte, mark uint8) []byte {
	x, l := p.x, p.x.ledger
	syncFailed := false
	for i := range p.outbox.items {
		item := &p.outbox.items[i]
		if item.mark != 0 || item.after != 0 && (syncFailed || !l.Durable(item.after)) {
			continue
		}
		if item.after != 0 && !l.SyncMail(x.now) {
			syncFailed = true
			continue
		}
		bytes := item.bytes[:item.len]
		if item.about.Slot != 0 {
			var answer packet.Answer
			if l.Live(item.about) {
				answer = l.AgeOf(x.now, item.about.Slot)
			}
			answer.Number = item.bytes[0]
			bytes = answer.Append(x.scratch[:0])
		}
		if len(b)+len(bytes) > p.mtu {
			break
		}
		b, item.mark = append(b, bytes...), mark
		x.draft.outbox, x.draft.ages = true, x.draft.ages || item.about.Slot != 0
	}
	return b
}

func (o *outbox) settle(mark uint8, arrived bool) {
	kept := o.items[:0]
	for _, item := range o.items {
		if item.mark == mark && arrived {
			continue
		}
		if item.mark == mark {
			item.mark = 0
		}
		kept = append(kept, item)
	}
	o.items = kept
}
