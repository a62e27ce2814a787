package packet

import (
	"encoding/binary"
	"math"

	"github.com/tines/tines/internal/delta"
	"github.com/tines/tines/wire"
)

// Packing is how one fact should be packed.
type Packing struct {
	// Link names the base, which Rebase must have been given.
	Link  Link
	Doubt Doubt
	// FullName spells out the observer, for a receiver that may not know it.
	FullName bool
	// Coarse lets the age be rounded down by less than a second.
	Coarse bool
	// Code has the payload coded against the base's, if that is shorter.
	Code bool
}

// Packer builds a Facts item, which ends its packet.
type Packer struct {
	// Coder must be set, and is the packer's from Reset to the item's last fact.
	Coder *delta.Coder

	previous
	name Name
	// itemAt and checkAt are places in the frame.
	itemAt, checkAt int
	head            [64 + wire.MaxTopic]byte
}

// Reset starts an item.
func (p *Packer) Reset() {
	p.reset()
	p.Coder.SetBase(nil)
}

// Rebase gives the next fact another base than the one before it.
func (p *Packer) Rebase(topic, payload []byte) {
	p.topicLen = copy(p.topic[:], topic)
	p.Coder.SetBase(payload)
}

// Coded reports whether the last fact's payload was coded.
func (p *Packer) Coded() bool { return p.form == formCoded }

// Append adds the broadcast o to b, unless b would then be longer than limit. If it does not,
// the item must end.
func (p *Packer) Append(b []byte, limit int, o *wire.Observation, how *Packing) ([]byte, bool) {
	head := p.head[:0]
	if !p.started {
		p.itemAt, head = len(b), append(head, byte(KindFacts))
	}
	firstAt := len(head)
	head = p.appendHead(head, o, how)
	if how.Link.Held() && !p.checked {
		p.checkAt, head = len(b)+len(head), appendFixed(head, 0, checkLen)
	}
	if o.Signature.Present() {
		limit -= o.Signature.Len()
	}
	if len(b)+len(head) > limit {
		return b, false
	}
	form := p.form
	packed, fits := p.appendPayload(append(b, head...), limit, o.Payload, how.Code)
	if !fits {
		return b, false
	}
	packed[len(b)+firstAt] |= flag(p.form != form, factNewForm)
	if o.Signature.Present() {
		packed = o.Signature.Append(packed)
	}
	if how.Link.Held() {
		p.check, p.checked = p.check.With(how.Link.Prefix), true
		packed[p.itemAt] |= flagA
		binary.LittleEndian.PutUint32(packed[p.checkAt:], uint32(p.check))
	}
	p.Rebase(o.Topic, o.Payload)
	return packed, true
}

// appendHead appends all that comes before the check and the payload.
func (p *Packer) appendHead(b []byte, o *wire.Observation, how *Packing) []byte {
	name, firstAt := NameOf(&o.Observer, wire.Lane(o.Seq)), len(b)
	newName := !p.started || name != p.name
	extras := flag(o.HasObservedAt, extraObservedAt) | flag(o.Signature.Present(), extraSignature) |
		flag(how.Doubt != 0, extraUncertain) | p.extras&extraFullName
	if newName && how.Link.Kind != Anchor {
		extras = extras&^extraFullName | flag(how.FullName, extraFullName)
	}
	newExtras := extras != p.extras || how.Doubt != p.doubt
	b = append(b, 0)
	if newExtras {
		b = how.Doubt.append(append(b, extras))
	}
	p.started, p.name, p.extras, p.doubt = true, name, extras, how.Doubt

	b, seqBits := p.appendSeq(b, o, how, newName)
	b, topicBits := p.appendTopic(b, o.Topic, &how.Link)
	first := flag(newExtras, factNewExtras) | seqBits | topicBits
	b, ageBits := p.appendTimes(b, o, first, how.Coarse)
	b[firstAt] = first | ageBits
	return b
}

func (p *Packer) appendSeq(b []byte, o *wire.Observation, how *Packing, newName bool) ([]byte, byte) {
	before := p.pos
	p.pos = wire.Pos(o.Seq)
	switch {
	case how.Link.Kind == Anchor:
		return binary.AppendVarint(appendFixed(b, how.Link.Prefix, shortPrefix), int64(how.Link.Pos-p.pos)), factAnchored
	case newName && how.FullName:
		return appendPos(appendFixed(append(b, o.Observer[:]...), uint64(wire.Lane(o.Seq)), 2), p.pos), factNewName
	case newName:
		return appendPos(appendFixed(b, uint64(p.name), nameLen), p.pos), factNewName
	case p.pos != before-1:
		return binary.AppendVarint(b, int64(before-p.pos)), factJump
	}
	return b, 0
}

func (p *Packer) appendTopic(b, topic []byte, link *Link) ([]byte, byte) {
	switch link.Kind {
	case Recent:
		return append(b, link.Back), factLinkedTopic
	case Far:
		return appendFixed(append(b, linkFar), link.Prefix, shortPrefix), factLinkedTopic
	case Near:
		distance := int64(link.Pos - p.pos)
		return binary.AppendUvarint(b, linkNear+uint64(distance<<1^distance>>63)), factLinkedTopic
	}
	return p.spellTopic(b, topic)
}

// SpeltLen returns the bytes that the next fact's topic would take with no link.
func (p *Packer) SpeltLen(topic []byte) int {
	spelt, _ := p.spellTopic(p.head[:0], topic)
	return len(spelt)
}

// spellTopic appends a topic in its shortest form, and returns that form's code.
func (p *Packer) spellTopic(b, topic []byte) ([]byte, byte) {
	var mask uint64
	shared, changed := 0, 0
	for i := range min(len(topic), p.topicLen) {
		if topic[i] != p.topic[i] {
			mask |= 1 << i
			changed++
		} else if changed == 0 {
			shared++
		}
	}
	suffix := topic[shared:]
	switch sameLen := len(topic) == p.topicLen; {
	case sameLen && len(suffix) < factLinkedTopic:
		return append(b, suffix...), byte(len(suffix))
	case sameLen && wire.UvarintLen(mask)+changed <= min(len(topic), 1+len(suffix)):
		b = binary.AppendUvarint(b, mask)
		for i, c := range topic {
			if c != p.topic[i] {
				b = append(b, c)
			}
		}
		return b, factEditedTopic
	case shared <= 1:
		return append(append(b, byte(len(topic))), topic...), factWholeTopic
	}
	return append(append(b, byte(shared), byte(len(suffix))), suffix...), factAnyTopic
}

func (p *Packer) appendTimes(b []byte, o *wire.Observation, first byte, coarse bool) ([]byte, byte) {
	age := o.AgeMS
	older := int64(age - p.likelyAge(first))
	inSeconds := coarse && age >= 1000 && max(age, p.likelyAge(first)) < math.MaxInt64 && (older < -63 || older > 63)
	if inSeconds {
		rest := (older%1000 + 1000) % 1000
		older, age = (older-rest)/1000, age-uint64(rest)
	}
	b = binary.AppendVarint(b, older)
	p.setAge(first, age)
	if o.HasObservedAt {
		b = binary.AppendVarint(b, int64(o.ObservedAt+age-p.observedAt))
		p.observedAt = o.ObservedAt + age
	}
	return b, flag(inSeconds, factSeconds)
}

// appendPayload appends a payload in its shorter form, and that form if it is not the last one's.
func (p *Packer) appendPayload(b []byte, limit int, payload []byte, code bool) ([]byte, bool) {
	plain := 1 + len(payload)
	plainEnd := len(b) + len(payload)
	if p.form != plain {
		plainEnd += wire.UvarintLen(uint64(plain))
	}
	if code && len(b) < limit {
		coded, shorter := p.Coder.Append(p.appendForm(b, formCoded), min(limit, plainEnd-1), payload)
		if shorter {
			p.form = formCoded
			return coded, true
		}
	}
	if plainEnd > limit {
		return b, false
	}
	b = append(p.appendForm(b, plain), payload...)
	p.form = plain
	return b, true
}

func (p *Packer) appendForm(b []byte, form int) []byte {
	if form == p.form {
		return b
	}
	return binary.AppendUvarint(b, uint64(form))
}
