package packet

import (
	"math/bits"

	"github.com/tines/tines/internal/delta"
	"github.com/tines/tines/wire"
)

// Naming says how a packed fact gives its source.
type Naming uint8

// The namings.
const (
	SameSource Naming = iota // that of the fact before
	ShortName                // Unpacker.Name
	FullName                 // the observer and lane are in Unpacker.Obs
	Anchored                 // that of the base
)

// Unpacker reads a Facts item. Next parses a fact, which takes nothing but the item. The
// caller then finds its source and its base, and Expand completes it.
type Unpacker struct {
	// Coder must be set for Expand, and is the unpacker's from Reset to the item's last fact.
	Coder *delta.Coder

	// Obs is the current fact. Its observer and lane are those last spelt out or given to SetSource.
	Obs    wire.Observation
	Doubt  Doubt
	Naming Naming
	Name   Name
	// Link has only the low half of a prefix, and no position for an Anchor.
	Link Link

	r wire.Reader
	previous
	// first, mask, shared and spelt are the fact's topic as it was sent.
	first  byte
	mask   uint64
	shared int
	spelt  []byte
	// base is the payload that the Coder is yet to be given.
	base []byte
}

// Reset starts on an item.
func (u *Unpacker) Reset(facts Facts) {
	u.r, u.base = wire.NewReader(facts.Bytes), nil
	u.reset()
}

// Check returns the check of the item's held bases, once one has been read.
func (u *Unpacker) Check() LinkCheck { return u.check }

// Coded reports whether the current fact needs its base's payload.
func (u *Unpacker) Coded() bool { return u.form == formCoded }

// Next moves to the next fact.
func (u *Unpacker) Next() bool {
	r, o := &u.r, &u.Obs
	if r.Len() == 0 {
		return false
	}
	u.first, u.Link = r.Byte(), Link{}
	if u.first == extrasMark {
		u.extras = r.Byte()
		r.Require(u.extras < extraFullName<<1)
		u.doubt = readDoubt(r, u.extras&extraUncertain != 0)
		u.first = r.Byte()
	}
	sent := u.first
	if sent&factBrief != 0 {
		u.first = sent&factSeconds | factLinkedTopic
	}
	u.Doubt = u.doubt
	u.readSeq()
	u.readTopic()
	u.readTimes()
	if u.first&factTopic == factLinkedTopic {
		u.readLink(sent)
	}
	if u.Link.Held() && !u.checked {
		u.check, u.checked = LinkCheck(r.Fixed(checkLen)), true
	}
	if u.first&factNewForm != 0 {
		u.form = int(r.Upto(1 + wire.MaxPayload))
	}
	if u.Coded() {
		o.Payload = delta.Take(r)
	} else {
		o.Payload = r.Take(u.form - 1)
	}
	o.Signature = wire.Signature{}
	if u.extras&extraSignature != 0 {
		o.Signature.Read(r)
	}
	return r.OK()
}

func (u *Unpacker) readSeq() {
	r := &u.r
	u.Naming = SameSource
	switch form := u.first & factAnchored; {
	case form == factAnchored:
		u.Naming, u.Link = Anchored, Link{Kind: Anchor, Prefix: r.Fixed(shortPrefix)}
		u.pos = -uint64(r.Varint())
	case form == factNewName && u.extras&extraFullName != 0:
		u.Naming = FullName
		u.Obs.Observer = r.ID()
		u.Obs.Seq = r.Fixed(2) << wire.LaneShift
		u.Name, u.pos = NameOf(&u.Obs.Observer, wire.Lane(u.Obs.Seq)), readPos(r)
	case form == factNewName:
		u.Naming, u.Name = ShortName, Name(r.Fixed(nameLen))
		u.pos = readPos(r)
	case form == factJump:
		u.pos -= uint64(r.Varint())
	default:
		u.pos--
	}
	u.started = u.started || u.Naming != SameSource
	r.Require(u.started)
}

func (u *Unpacker) readTopic() {
	r, count := &u.r, int(u.first&factTopic)
	switch count {
	case factLinkedTopic:
		r.Require(u.Naming != Anchored)
		count = 0
	case factEditedTopic:
		u.mask = r.Uvarint()
		count = bits.OnesCount64(u.mask)
	case factWholeTopic:
		u.shared, count = 0, int(r.Byte())
	case factAnyTopic:
		u.shared = int(r.Byte())
		count = int(r.Byte())
	}
	u.spelt = r.Take(count)
}

func (u *Unpacker) readLink(first byte) {
	if first&factBrief != 0 {
		n := first % briefLinks
		u.Link = Link{Kind: Recent, Back: n + 1}
		if n >= briefNear {
			u.Link = Link{Kind: Near, Pos: u.pos + uint64(n-briefNear+1)}
		}
		return
	}
	switch n := u.r.Uvarint(); {
	case n == linkFar:
		u.Link = Link{Kind: Far, Prefix: u.r.Fixed(shortPrefix)}
	case n < linkNear:
		u.Link = Link{Kind: Recent, Back: uint8(n)}
	default:
		zigzag := n - linkNear
		u.Link = Link{Kind: Near, Pos: u.pos + (zigzag>>1 ^ -(zigzag & 1))}
	}
}

func (u *Unpacker) readTimes() {
	older := u.r.Varint()
	if u.first&factSeconds != 0 {
		older *= 1000
	}
	u.setAge(u.first, u.likelyAge(u.first)+uint64(older))
	o := &u.Obs
	o.AgeMS, o.HasObservedAt, o.ObservedAt = u.age, u.extras&extraObservedAt != 0, 0
	if o.HasObservedAt {
		u.observedAt += uint64(u.r.Varint())
		o.ObservedAt = u.observedAt - u.age
	}
}

// SetSource completes a short name or an anchor. anchorPos is the anchor's position, or else 0.
func (u *Unpacker) SetSource(observer *wire.NodeID, lane uint16, anchorPos uint64) {
	u.Obs.Observer, u.Obs.Seq, u.Name = *observer, uint64(lane)<<wire.LaneShift, NameOf(observer, lane)
	u.pos += anchorPos
}

// Rebase gives the base that the fact's link names. The payload matters only if Coded, and
// must stay as it is until Expand.
func (u *Unpacker) Rebase(topic, payload []byte) {
	u.topicLen, u.base = copy(u.topic[:], topic), payload
}

// Expand fills in the seq, topic and payload of Obs, and reports whether they are within their
// limits. If it is called for one fact, it must have been for each before.
func (u *Unpacker) Expand() bool {
	o, ok := &u.Obs, u.pos <= wire.MaxPos && u.expandTopic()
	if ok && u.Coded() {
		u.Coder.SetBase(u.base)
		o.Payload, ok = u.Coder.Decode(o.Payload)
	}
	o.Seq, o.Topic, u.base = o.Seq&^wire.MaxPos|u.pos, u.topic[:u.topicLen], o.Payload
	return ok
}

func (u *Unpacker) expandTopic() bool {
	switch u.first & factTopic {
	case factEditedTopic:
		for mask, i := u.mask, 0; mask != 0; mask, i = mask&(mask-1), i+1 {
			u.topic[bits.TrailingZeros64(mask)] = u.spelt[i]
		}
		return bits.Len64(u.mask) <= u.topicLen
	case factWholeTopic, factAnyTopic:
	default:
		u.shared = u.topicLen - len(u.spelt)
	}
	if u.shared < 0 || u.shared > u.topicLen || u.shared+len(u.spelt) > wire.MaxTopic {
		return false
	}
	u.topicLen = u.shared + copy(u.topic[u.shared:], u.spelt)
	return true
}
