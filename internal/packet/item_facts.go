package packet

import (
	"encoding/binary"
	"math"

	"github.com/tines/tines/wire"
)

// Each packed fact starts with a byte that says how it differs from the one
// before it in the item.
const (
	factSuffix      = 0x07 // bytes at the end of a topic of the same length, or one of:
	factEditedTopic = 0x05 // a mask, then the bytes that it marks as changed
	factNewTopic    = 0x06 // all of a topic of the same length
	factAnyTopic    = 0x07 // the bytes shared and the bytes added follow
	factNewName     = 0x08
	factJump        = 0x10 // the position is not one less
	factNewLength   = 0x20
	factNewExtras   = 0x40
	factSeconds     = 0x80 // the age difference is in seconds
)

// The extras byte, and the doubt that follows it, hold until they are next given.
const (
	extraObservedAt = 1 << iota
	extraSignature
	extraUncertain
	extraFullName
)

// MaxItem is the length of the longest item, one fact or message, with a stamp.
const MaxItem = StampLen + wire.MaxObservation + maxMailOverhead

// previous is what a packed fact is coded against.
type previous struct {
	name       Name
	pos, age   uint64
	observedAt uint64
	payloadLen int
	topic      [wire.MaxTopic]byte
	topicLen   int
	extras     byte
	doubt      Doubt
	started    bool
}

// Packing is how one fact should be packed.
type Packing struct {
	// FullName spells out the observer, for a receiver that may not know it.
	FullName bool
	Doubt    Doubt
	// Coarse lets the age be rounded down by less than a second.
	Coarse bool
}

// Packer builds a Facts item, which ends its packet. The zero value starts one.
type Packer struct {
	previous
	head [60 + wire.MaxTopic]byte
}

// Reset starts another item.
func (p *Packer) Reset() { p.previous = previous{} }

// Append adds the broadcast o to b, unless b would then be longer than limit.
func (p *Packer) Append(b []byte, limit int, o *wire.Observation, how Packing) ([]byte, bool) {
	name, pos := NameOf(&o.Observer, wire.Lane(o.Seq)), wire.Pos(o.Seq)
	newName := !p.started || name != p.name
	extras := flag(o.HasObservedAt, extraObservedAt) | flag(o.Signature.Present(), extraSignature) |
		flag(how.Doubt != 0, extraUncertain) | p.extras&extraFullName
	if newName {
		extras = extras&^extraFullName | flag(how.FullName, extraFullName)
	}
	newExtras := extras != p.extras || how.Doubt != p.doubt
	first := flag(newName, factNewName) | flag(newExtras, factNewExtras) |
		flag(len(o.Payload) != p.payloadLen, factNewLength)

	head := append(p.head[:0], 0)
	if newExtras {
		head = how.Doubt.append(append(head, extras))
	}
	switch {
	case newName && how.FullName:
		head = appendPos(appendFixed(append(head, o.Observer[:]...), uint64(wire.Lane(o.Seq)), 2), pos)
	case newName:
		head = appendPos(appendFixed(head, uint64(name), nameLen), pos)
	case pos != p.pos-1:
		first |= factJump
		head = binary.AppendVarint(head, int64(p.pos-pos))
	}

	older, age := int64(o.AgeMS-p.age), o.AgeMS
	if how.Coarse && age >= 1000 && max(age, p.age) < math.MaxInt64 && (older < -63 || older > 63) {
		first |= factSeconds
		rest := (older%1000 + 1000) % 1000
		older, age = (older-rest)/1000, age-uint64(rest)
	}
	head = binary.AppendVarint(head, older)
	if o.HasObservedAt {
		head = binary.AppendVarint(head, int64(o.ObservedAt+age-p.observedAt))
	}

	head, code := p.appendTopic(head, o.Topic)
	first |= code
	if len(o.Payload) != p.payloadLen {
		head = binary.AppendUvarint(head, uint64(len(o.Payload)))
	}
	head[0] = first

	size := len(head) + len(o.Payload)
	if o.Signature.Present() {
		size += o.Signature.Len()
	}
	if !p.started {
		size++
	}
	if len(b)+size > limit {
		return b, false
	}
	if !p.started {
		b = append(b, byte(KindFacts))
	}
	b = append(append(b, head...), o.Payload...)
	if o.Signature.Present() {
		b = o.Signature.Append(b)
	}
	if o.HasObservedAt {
		p.observedAt = o.ObservedAt + age
	}
	p.started, p.name, p.pos, p.age, p.extras, p.doubt = true, name, pos, age, extras, how.Doubt
	p.payloadLen, p.topicLen = len(o.Payload), copy(p.topic[:], o.Topic)
	return b, true
}

// appendTopic appends a topic in its shortest form, and returns that form's code.
func (p *previous) appendTopic(b, topic []byte) ([]byte, byte) {
	shared, changed := 0, 0
	for i := range min(len(topic), p.topicLen) {
		if topic[i] != p.topic[i] {
			changed++
		} else if changed == 0 {
			shared++
		}
	}
	suffix, maskLen := topic[shared:], (len(topic)+7)/8
	switch sameLen := len(topic) == p.topicLen; {
	case sameLen && len(suffix) < factEditedTopic:
		return append(b, suffix...), byte(len(suffix))
	case sameLen && maskLen+changed < min(len(topic), 2+len(suffix)):
		mask := len(b)
		b = appendFixed(b, 0, maskLen)
		for i, c := range topic {
			if c != p.topic[i] {
				b[mask+i/8] |= 1 << (i % 8)
				b = append(b, c)
			}
		}
		return b, factEditedTopic
	case sameLen && shared <= 2:
		return append(b, topic...), factNewTopic
	}
	return append(append(b, byte(shared), byte(len(suffix))), suffix...), factAnyTopic
}

func (p *previous) readTopic(r *wire.Reader, code byte) {
	shared, suffix := p.topicLen-int(code), int(code)
	switch code {
	case factEditedTopic:
		mask := r.Fixed((p.topicLen + 7) / 8)
		for i := range p.topicLen {
			if mask>>i&1 == 1 {
				p.topic[i] = r.Byte()
			}
		}
		return
	case factNewTopic:
		shared, suffix = 0, p.topicLen
	case factAnyTopic:
		shared, suffix = int(r.Byte()), int(r.Byte())
	}
	r.Require(shared >= 0 && shared <= p.topicLen && shared+suffix <= wire.MaxTopic)
	if r.OK() {
		p.topicLen = shared + copy(p.topic[shared:], r.Take(suffix))
	}
}

// Unpacker reads a Facts item.
type Unpacker struct {
	// Obs is the current fact. Unless Named, it lacks its observer and the lane of
	// its seq, which the caller finds from Name.
	Obs   wire.Observation
	Name  Name
	Named bool
	Doubt Doubt

	r        wire.Reader
	prev     previous
	observer wire.NodeID
	lane     uint16
}

// Reset starts on an item.
func (u *Unpacker) Reset(facts []byte) { u.r, u.prev = wire.NewReader(facts), previous{} }

// Next moves to the next fact.
func (u *Unpacker) Next() bool {
	r, p := &u.r, &u.prev
	if r.Len() == 0 {
		return false
	}
	first := r.Byte()
	if first&factNewExtras != 0 {
		p.extras = r.Byte()
		r.Require(p.extras < extraFullName<<1)
		p.doubt = readDoubt(r, p.extras&extraUncertain != 0)
	}
	u.readSeq(first)
	older := r.Varint()
	if first&factSeconds != 0 {
		older *= 1000
	}
	p.age += uint64(older)
	u.Obs = wire.Observation{Observer: u.observer, Seq: uint64(u.lane)<<wire.LaneShift | p.pos, AgeMS: p.age}
	if p.extras&extraObservedAt != 0 {
		p.observedAt += uint64(r.Varint())
		u.Obs.HasObservedAt, u.Obs.ObservedAt = true, p.observedAt-p.age
	}

	p.readTopic(r, first&factSuffix)
	if first&factNewLength != 0 {
		p.payloadLen = int(r.Upto(wire.MaxPayload))
	}
	u.Obs.Topic, u.Obs.Payload = p.topic[:p.topicLen], r.Take(p.payloadLen)
	if p.extras&extraSignature != 0 {
		u.Obs.Signature.Read(r)
	}
	u.Doubt = p.doubt
	return r.OK()
}

func (u *Unpacker) readSeq(first byte) {
	r, p := &u.r, &u.prev
	switch {
	case first&factNewName != 0:
		u.Named = p.extras&extraFullName != 0
		if u.Named {
			u.observer, u.lane = r.ID(), uint16(r.Fixed(2))
			u.Name = NameOf(&u.observer, u.lane)
		} else {
			u.observer, u.lane, u.Name = wire.NodeID{}, 0, Name(r.Fixed(nameLen))
		}
		p.pos, p.started = readPos(r), true
	case first&factJump != 0:
		p.pos -= uint64(r.Varint())
	default:
		p.pos--
	}
	r.Require(p.started && p.pos <= wire.MaxPos)
}
