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
	// itemAt and checkAt are places in the frame. Until there is a check, checkAt is one in head.
	itemAt, checkAt int
	// head is all of a fact that comes before its payload, and first the byte at firstAt in it.
	head    [64 + wire.MaxTopic]byte
	first   byte
	firstAt int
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
	if !p.started {
		p.itemAt = len(b)
	}
	if o.Signature.Present() {
		limit -= o.Signature.Len()
	}
	start := p.startHead(o, how)
	form := 1 + len(o.Payload)
	plainEnd := len(b) + len(p.finishHead(start, &how.Link, form)) + len(o.Payload)

	packed, coded := b, false
	if head := p.finishHead(start, &how.Link, formCoded); delta.Encodes && how.Code && len(b)+len(head) < limit {
		packed, coded = p.Coder.Append(append(b, head...), min(limit, plainEnd-1), o.Payload)
	}
	switch {
	case coded:
		form = formCoded
	case plainEnd <= limit:
		packed = append(append(b, p.finishHead(start, &how.Link, form)...), o.Payload...)
	default:
		return b, false
	}
	if o.Signature.Present() {
		packed = o.Signature.Append(packed)
	}
	if how.Link.Held() {
		p.addToCheck(packed, len(b), how.Link.Prefix)
	}
	p.form = form
	p.Rebase(o.Topic, o.Payload)
	return packed, true
}

// addToCheck updates the item's check, for a fact that starts at factAt.
func (p *Packer) addToCheck(b []byte, factAt int, prefix uint64) {
	if !p.checked {
		p.checkAt += factAt
		b[p.itemAt] |= flagA
	}
	p.check, p.checked = p.check.With(prefix), true
	binary.LittleEndian.PutUint32(b[p.checkAt:], uint32(p.check))
}

// startHead returns all that comes before a fact's link.
func (p *Packer) startHead(o *wire.Observation, how *Packing) []byte {
	b, name := p.head[:0], NameOf(&o.Observer, wire.Lane(o.Seq))
	if !p.started {
		b = append(b, byte(KindFacts))
	}
	newName := !p.started || name != p.name
	extras := flag(o.HasObservedAt, extraObservedAt) | flag(o.Signature.Present(), extraSignature) |
		flag(how.Doubt != 0, extraUncertain) | p.extras&extraFullName
	if newName && how.Link.Kind != Anchor {
		extras = extras&^extraFullName | flag(how.FullName, extraFullName)
	}
	if extras != p.extras || how.Doubt != p.doubt {
		b = how.Doubt.append(append(b, extrasMark, extras))
	}
	p.started, p.name, p.extras, p.doubt, p.firstAt = true, name, extras, how.Doubt, len(b)

	b, seqBits := p.appendSeq(append(b, 0), o, how, newName)
	topicBits := byte(factLinkedTopic)
	if how.Link.Kind == Unlinked || how.Link.Kind == Anchor {
		b, topicBits = p.spellTopic(b, o.Topic)
	}
	b, ageBits := p.appendTimes(b, o, seqBits|topicBits, how.Coarse)
	p.first = seqBits | topicBits | ageBits
	return b
}

// finishHead adds the rest of what comes before a payload of that form.
func (p *Packer) finishHead(b []byte, link *Link, form int) []byte {
	first := p.first | flag(form != p.form, factNewForm)
	switch above := link.Pos - p.pos; {
	case first&^factSeconds != factLinkedTopic:
		b = p.appendLink(b, link)
	case link.Kind == Recent:
		first = first&factSeconds | factBrief | (link.Back - 1)
	case link.Kind == Near && above-1 < briefLinks-briefNear:
		first = first&factSeconds | factBrief | byte(briefNear+above-1)
	default:
		b = p.appendLink(b, link)
	}
	b[p.firstAt] = first
	if link.Held() && !p.checked {
		p.checkAt, b = len(b), appendFixed(b, 0, checkLen)
	}
	if form != p.form {
		b = binary.AppendUvarint(b, uint64(form))
	}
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

func (p *Packer) appendLink(b []byte, link *Link) []byte {
	switch link.Kind {
	case Recent:
		return append(b, link.Back)
	case Far:
		return appendFixed(append(b, linkFar), link.Prefix, shortPrefix)
	case Near:
		above := int64(link.Pos - p.pos)
		return binary.AppendUvarint(b, linkNear+uint64(above<<1^above>>63))
	}
	return b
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
