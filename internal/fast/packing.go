package fast

import (
	"github.com/tines/tines/internal/delta"
	"github.com/tines/tines/internal/index"
	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/internal/table"
	"github.com/tines/tines/wire"
)

const (
	// On a small radio, an age above coarseAbove is sent to the second.
	coarseAbove = 600_000
	// What a Near and a Far link take, in bytes.
	nearCost, farCost = 2, 5
)

// packing is how a fact is packed, and against what.
type packing struct {
	packet.Packing
	// base is what the link names.
	base   index.Ref
	relies reliance
}

// plan chooses how to pack the next fact of an item, which may rely on so much at most.
func (f *factSender) plan(entry Slot, most reliance) (how packing) {
	x := f.Ledger.Index
	e := x.At(entry)
	// Two observers may share a source, and only the first is known by it. And a peer that seldom
	// misses a base is not short of room, so the guess at its latest facts is what failed.
	if x.Source(e.Source).Name != e.Name() || most == onLatest && f.holdings.trust() == onHistory {
		most = standAlone
	}
	how.Doubt, how.Code = f.Ledger.Ages.Doubt(entry), delta.Encodes && f.group.codings.worthTrying(e.Topic)
	how.FullName = most < onHistory || !f.holdings.knowsName(e.Source)
	how.Coarse = f.smallRadio() && int64(f.Now)-x.Born(e) > coarseAbove
	most = min(most, f.holdings.trust())
	switch {
	case !delta.Encodes:
	case most == onLatest:
		f.linkToLatest(entry, &how)
	case most == onHistory:
		f.linkToBest(entry, &how)
	}
	switch {
	case how.Link.Kind != packet.Unlinked:
		how.relies = most
	case !how.FullName:
		how.relies = onLatest
	}
	return how
}

func (f *factSender) linkToLatest(entry Slot, how *packing) {
	if held := f.guessInSeries(entry); held != 0 && f.baseOnTopic(entry, how) == 0 {
		how.link(f.Ledger.Index, held, f.heldLink(held), 0)
	}
}

func (f *factSender) linkToBest(entry Slot, how *packing) {
	base, kind, back := f.chooseBase(entry, how.Code)
	if kind != packet.Unlinked {
		how.link(f.Ledger.Index, base, kind, back)
	}
	if how.Code && f.smallRadio() {
		f.searchBase(entry, how)
	}
}

func (p *packing) link(x *index.View, base Slot, kind packet.LinkKind, back int) {
	p.base, p.Link = x.Ref(base), packet.Link{Kind: kind, Back: uint8(back), Prefix: x.At(base).ID.Prefix(), Pos: x.At(base).Pos()}
}

// baseOnTopic returns the base that has been planned for the next fact, if it is on that fact's topic, or else 0.
func (f *factSender) baseOnTopic(entry Slot, how *packing) Slot {
	x, base := f.Ledger.Index, how.base.Slot
	if how.Link.Kind == packet.Unlinked {
		base = f.group.recent.back(x, 1)
	}
	if base == 0 || x.At(base).Topic != x.At(entry).Topic {
		return 0
	}
	return base
}

// chooseBase prefers a base in the same series, then one on the same topic, and among those one
// in the same packet.
func (f *factSender) chooseBase(entry Slot, code bool) (base Slot, kind packet.LinkKind, back int) {
	x, recent := f.Ledger.Index, &f.group.recent
	e, before := x.At(entry), recent.back(x, 1)
	sameSource := before != 0 && x.At(before).Name() == e.Name()
	// A link to a payload that will not be coded saves only the topic.
	worth := wire.MaxPayload
	if !code {
		worth = f.group.packer.SpeltLen(x.Topic(e.Topic).Name)
	}
	if sameSource && (x.At(before).Topic == e.Topic || worth <= nearCost) {
		return 0, packet.Unlinked, 0
	}

	back, inSeries := recent.onTopicOf(x, e)
	if !inSeries {
		if held := f.heldInSeries(entry); held != 0 {
			return held, f.heldLink(held), 0
		}
	}
	if back == 1 {
		return 0, packet.Unlinked, 0
	}
	if back > 1 {
		return recent.back(x, back), packet.Recent, back
	}
	if held := f.holdings.crossedOn(e.Topic, 0); worth > farCost && f.mayBeBase(held) {
		return held, packet.Far, 0
	}
	if sameSource || x.Topic(e.Topic).Priority > 0 || x.Rare(e.Topic) {
		return 0, packet.Unlinked, 0
	}
	if held := f.ifBaseFor(e, f.holdings.likelyLast(e.Source)); held != 0 {
		return held, packet.Anchor, 0
	}
	return 0, packet.Unlinked, 0
}

// heldInSeries returns a base that the peer holds in the series of an entry, or 0.
func (f *factSender) heldInSeries(entry Slot) Slot {
	e := f.Ledger.Index.At(entry)
	if held := f.holdings.crossedOn(e.Topic, e.Source); held != 0 {
		return f.ifBaseFor(e, held)
	}
	return f.guessInSeries(entry)
}

// guessInSeries makes no guess for a raised priority, since a wrong one costs a round trip.
func (f *factSender) guessInSeries(entry Slot) Slot {
	x := f.Ledger.Index
	e := x.At(entry)
	if x.Topic(e.Topic).Priority > 0 {
		return 0
	}
	return f.ifBaseFor(e, f.holdings.likelyLatest(e))
}

// ifBaseFor returns held if it can be a base of the same source for e, or else 0.
func (f *factSender) ifBaseFor(e *index.Entry, held Slot) Slot {
	if !f.mayBeBase(held) || f.Ledger.Index.At(held).Name() != e.Name() {
		return 0
	}
	return held
}

// heldLink returns the shortest kind of link to a held base in the next fact's series.
func (f *factSender) heldLink(held Slot) packet.LinkKind {
	x := f.Ledger.Index
	e, before := x.At(held), f.group.recent.back(x, 1)
	if before != 0 && x.At(before).Name() == e.Name() && x.Only(e.Source, e.Pos()) == held {
		return packet.Near
	}
	return packet.Anchor
}

func (f *factSender) mayBeBase(held Slot) bool {
	return held != 0 && !f.queue.pending.Has(held) && f.Carries(f.Ledger.Index.At(held))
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

// backoff spares the time of trying what has lately been in vain on a topic.
type backoff struct {
	// failures counts those in a row, and then the turns that have been passed over.
	failures table.Column[uint8]
	// rest is how many turns are passed over.
	rest uint8
}

const maxFailures = 6

func (b *backoff) worthTrying(topic Slot) bool {
	failures := b.failures.At(topic)
	if *failures < maxFailures {
		return true
	}
	*failures++
	if *failures == maxFailures+b.rest {
		*failures = maxFailures - 1
	}
	return false
}

// note follows a try.
func (b *backoff) note(topic Slot, helped bool) {
	*b.failures.At(topic)++
	if helped {
		*b.failures.At(topic) = 0
	}
}
