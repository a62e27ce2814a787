package fast

import (
	"github.com/tines/tines/internal/index"
	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/internal/table"
	"github.com/tines/tines/wire"
)

const (
	// On a link whose frames are smaller than coarseBelow, an age above coarseAbove
	// is sent to the second.
	coarseBelow = 512
	coarseAbove = 600_000
	// What a Near and a Far link take, in bytes.
	nearCost, farCost = 2, 5
)

// packing is how a fact is packed, and against what.
type packing struct {
	packet.Packing
	// base is what the link names.
	base index.Ref
}

// dependent reports whether the peer needs more than the item to make the fact out.
func (p *packing) dependent() bool { return !p.FullName || p.Link.Kind != packet.Unlinked }

// plan chooses how to pack the next fact of an item. One that must stand alone
// relies on nothing that the peer holds.
func (f *factSender) plan(entry Slot, alone bool) (how packing) {
	x := f.Ledger.Index
	e := x.At(entry)
	// Two observers may share a source, and only the first is known by it.
	alone = alone || x.Source(e.Source).Name != e.Name()
	how.Doubt, how.Code = f.Ledger.Ages.Doubt(entry), f.group.noise.worthCoding(e.Topic)
	how.FullName = alone || !f.holdings.knowsName(e.Source)
	how.Coarse = f.MTU < coarseBelow && int64(f.Now)-x.Born(e) > coarseAbove
	if alone {
		return how
	}
	base := f.chooseBase(entry, &how.Packing)
	if how.Link.Kind != packet.Unlinked {
		how.base = x.Ref(base)
		how.Link.Prefix, how.Link.Pos = x.At(base).ID.Prefix(), x.At(base).Pos()
	}
	return how
}

// chooseBase sets the kind of link. It prefers a base in the same series, then one on the
// same topic, and among those one in the same packet.
func (f *factSender) chooseBase(entry Slot, how *packet.Packing) (base Slot) {
	x, recent := f.Ledger.Index, &f.group.recent
	e, before := x.At(entry), recent.back(x, 1)
	sameSource := before != 0 && x.At(before).Name() == e.Name()
	if sameSource && x.At(before).Topic == e.Topic {
		return before
	}
	// A link to a payload that will not be coded saves only the topic.
	worth := wire.MaxPayload
	if !how.Code {
		worth = f.group.packer.SpeltLen(x.Topic(e.Topic).Name)
	}
	if sameSource && worth <= nearCost {
		return before
	}
	usable := func(held Slot) bool {
		return held != 0 && held != entry && f.holdings.trusted() && !f.queue.pending.Has(held) && f.Carries(x.At(held))
	}
	ofSource := func(held Slot) bool { return usable(held) && x.At(held).Name() == e.Name() }

	// A wrong guess at what the peer holds would cost an alarm a round trip.
	guess := x.Topic(e.Topic).Priority <= 0

	back, inSeries := recent.onTopicOf(x, e)
	if !inSeries {
		held := f.holdings.crossedOn(e.Topic, e.Source)
		if held == 0 && guess {
			held = f.holdings.likelyLatest(e)
		}
		switch {
		case !ofSource(held):
		case !sameSource:
			how.Link.Kind = packet.Anchor
			return held
		case x.Only(e.Source, x.At(held).Pos()) == held:
			how.Link.Kind = packet.Near
			return held
		}
	}
	if back == 1 {
		return before
	}
	if back > 0 {
		how.Link = packet.Link{Kind: packet.Recent, Back: uint8(back)}
		return recent.back(x, back)
	}
	if held := f.holdings.crossedOn(e.Topic, 0); worth > farCost && usable(held) {
		how.Link.Kind = packet.Far
		return held
	}
	if held := f.holdings.likelyLast(e.Source); guess && !sameSource && !x.Rare(e.Topic) && ofSource(held) {
		how.Link.Kind = packet.Anchor
		return held
	}
	return before
}

// onTopicOf returns how far back the last fact of the series of e is, or else the last on its topic, or 0.
func (r *recentFacts) onTopicOf(x *index.View, e *index.Entry) (back int, inSeries bool) {
	for n := 1; n <= min(r.count, packet.MaxBack); n++ {
		switch s := r.back(x, n); {
		case s == 0 || x.At(s).Topic != e.Topic:
		case x.At(s).Source == e.Source:
			return n, true
		case back == 0:
			back = n
		}
	}
	return back, false
}

// load gives the packer a fact's base, and returns the fact. It returns nil if either cannot be read.
func (f *factSender) load(entry Slot, how *packing) *wire.Observation {
	if how.Link.Kind != packet.Unlinked {
		topic, payload, ok := f.loadBase(how.base, how.Code)
		if !ok {
			return nil
		}
		f.group.packer.Rebase(topic, payload)
	}
	return f.Ledger.Load(f.Now, entry)
}

// loadBase returns the topic of a base and, if asked, its payload. That is valid as for Ledger.Load.
func (p *path) loadBase(base index.Ref, withPayload bool) (topic, payload []byte, ok bool) {
	x := p.Ledger.Index
	if !x.Live(base) {
		return nil, nil, false
	}
	if !withPayload {
		return x.Topic(x.At(base.Slot).Topic).Name, nil, true
	}
	o := p.Ledger.Load(p.Now, base.Slot)
	if o == nil {
		return nil, nil, false
	}
	return o.Topic, o.Payload, true
}

// noise counts, for each topic, the payloads in a row that coding has not made shorter.
// It spares the time of trying them all.
type noise struct{ runs table.Column[uint8] }

const noiseAfter, retryEvery = 4, 16

func (n *noise) worthCoding(topic Slot) bool {
	return codesPayloads && *n.runs.At(topic) < noiseAfter
}

func (n *noise) note(topic Slot, coded bool) {
	switch run := n.runs.At(topic); {
	case coded:
		*run = 0
	case *run == noiseAfter+retryEvery:
		*run = noiseAfter - 1
	default:
		*run++
	}
}
