package exchange

import (
	"math/bits"

	"github.com/tines/tines/internal/classic"
	"github.com/tines/tines/internal/ledger"
	"github.com/tines/tines/wire"
)

// composeClassic returns the next frame for a classic peer, or nil.
func (p *peer) composeClassic() []byte {
	x, c, d := p.x, &p.classic, &p.x.draft
	if x.now >= c.summaryAt {
		if size := classic.FilterLen(p.mtu); size > 0 {
			return p.composeSummary(size)
		}
		c.summaryAt = wire.Never
	}
	if n := min(len(c.acks), wire.AckCapacity(p.mtu)); n > 0 && (!c.acksMail || x.ledger.Durable(c.acksAfter) && x.ledger.SyncMail(x.now)) {
		d.classic.acks = n
		b := append(wire.AppendHeader(x.buffer[:0], wire.TagAck, &x.ledger.ID), byte(n))
		for i := range n {
			b = append(b, c.acks[i][:]...)
		}
		return b
	}
	for i := 0; i < 2 && !p.stream.active(); i++ {
		var frame []byte
		if c.mailTurn == (i == 0) {
			frame = p.composeClassicMail()
		} else {
			frame = p.composeClassicFact()
		}
		if frame != nil {
			return frame
		}
	}
	if !p.stream.active() {
		return nil
	}
	s := &p.stream
	i := bits.TrailingZeros64(s.unsent)
	frag := wire.Frag{ID: s.id, Index: uint8(i), Count: s.count, Data: p.piece(i)}
	if frag.Data == nil {
		return nil
	}
	d.classic.fragment = true
	if s.ticket != 0 {
		d.factBytes = len(frag.Data)
	} else {
		d.mailBytes = len(frag.Data)
	}
	return frag.Append(wire.AppendHeader(x.buffer[:0], wire.TagFrag, &x.ledger.ID))
}

func (p *peer) composeSummary(size int) []byte {
	x, l := p.x, p.x.ledger
	salt := x.counter & 0xffff
	if !l.Classic {
		// Four bytes an id already hide fewer than one fact in a thousand.
		salt, size = salt|saltMark<<16, min(size, 4<<bits.Len32(min(l.Root().Count, wire.MaxFilter)))
	}
	x.draft.classic.summary, x.draft.findBytes = true, size
	return x.summary.build(l, salt, size).Append(wire.AppendHeader(x.buffer[:0], wire.TagSummary, &l.ID))
}

// frameOrStream returns o as one frame, or else starts its fragments, if it can.
func (p *peer) frameOrStream(o *wire.Observation, s Slot) []byte {
	x := p.x
	if wire.HeaderLen+o.Len() <= p.mtu {
		return o.Append(wire.AppendHeader(x.buffer[:0], wire.TagObs, &x.ledger.ID))
	}
	p.encodeStream(o, form{})
	p.stream.start(p.mtu-wire.FragOverhead, x.ledger.Ref(s))
	p.stream.id = x.ledger.At(s).ID
	return nil
}

func (p *peer) composeClassicMail() []byte {
	x, d := p.x, &p.x.draft
	for !p.stream.active() && p.desk.MayDebit() {
		s, _ := p.desk.Next(x.now, true)
		if s == 0 {
			if s, _ = p.desk.Next(x.now, false); s == 0 {
				break
			}
		}
		o, _ := p.loadLetter(s)
		if o == nil {
			continue
		}
		frame := p.frameOrStream(o, x.ledger.Letter(s).Entry)
		if frame == nil && !p.stream.active() {
			p.desk.Skip(s)
			continue
		}
		p.desk.Sent(s, true)
		if frame != nil {
			d.letters[0], d.letterCount, d.mailBytes = s, 1, len(frame)
			return frame
		}
	}
	return nil
}

func (p *peer) composeClassicFact() []byte {
	x, l, c := p.x, p.x.ledger, &p.classic
	if x.now >= c.resendAt {
		c.sent, c.resendAt, c.resent = 0, wire.Never, true
	}
	for ; c.sent < len(c.queue) && !p.stream.active(); c.sent++ {
		fact := c.queue[c.sent]
		if !l.Live(fact) || c.acked.Has(fact.Slot) {
			continue
		}
		if o := l.Load(x.now, fact.Slot); o != nil && p.passes(o) {
			if frame := p.frameOrStream(o, fact.Slot); frame != nil {
				x.draft.classic.fact, x.draft.factBytes = true, len(frame)
				return frame
			}
			p.stream.ticket = fact.Slot
			p.queue.pending.Add(fact.Slot)
		}
	}
	return nil
}

func (p *peer) commitClassic() {
	x, c, d := p.x, &p.classic, &p.x.draft
	switch {
	case d.classic.summary:
		// Until a classic peer has a summary it sends nothing, so the first goes twice.
		first := c.summaryAt == 0 && !x.ledger.Classic
		c.summaryAt, c.summarySentAt = x.now+summaryEvery, x.now
		if first {
			c.summaryAt = x.now + summaryMinGap
		}
		x.counter++
	case d.classic.acks > 0:
		c.acks = c.acks[:copy(c.acks, c.acks[d.classic.acks:])]
		c.acksMail = c.acksMail && len(c.acks) > 0
	case d.classic.fragment:
		p.stream.unsent &= p.stream.unsent - 1
		p.stream.unacked = p.stream.unsent
	case d.classic.fact:
		p.queue.pending.Add(c.queue[c.sent].Slot)
		c.sent++
	}
	if d.factBytes > 0 && c.sent == len(c.queue) && !c.resent {
		c.resendAt = x.now + summaryMinGap
	}
	if d.factBytes+d.mailBytes > 0 {
		c.mailTurn = d.factBytes > 0
	}
}

// summary is the last filter built, kept because a busy link asks for it again.
type summary struct {
	filter classic.Filter
	root   uint64
	bits   []byte
}

func (m *summary) build(l *ledger.Ledger, salt uint32, size int) *wire.Summary {
	if f := &m.filter; f.Salt != salt || len(f.Bits) != size || m.root != l.Root().Root {
		f.Salt, f.Bits, m.root = salt, m.bits[:size], l.Root().Root
		clear(f.Bits)
		// A filter is full long before a large store has been read.
		for s, set := l.Next(0), 0; s != 0 && set < 8*size; s = l.Next(s) {
			if e := l.At(s); e.Letter == 0 {
				set += f.Add(&e.ID)
			}
		}
	}
	return (*wire.Summary)(&m.filter)
}
