package fast

import (
	"github.com/tines/tines/internal/delta"
	"github.com/tines/tines/internal/index"
	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/internal/table"
	"github.com/tines/tines/wire"
)

// recentFacts is the last facts of the item that is being packed or unpacked.
type recentFacts struct {
	entries [packet.MaxBack]index.Ref
	count   int
}

// add takes an entry, or 0 for a fact that was not stored.
func (r *recentFacts) add(x *index.View, entry Slot) {
	r.entries[r.count%packet.MaxBack] = index.Ref{}
	if entry != 0 {
		r.entries[r.count%packet.MaxBack] = x.Ref(entry)
	}
	r.count++
}

// back returns the nth fact from the end, from 1, or 0 if that is not held.
func (r *recentFacts) back(x *index.View, n int) Slot {
	if n > r.count || !x.Live(r.entries[(r.count-n)%packet.MaxBack]) {
		return 0
	}
	return r.entries[(r.count-n)%packet.MaxBack].Slot
}

// reliance is how much a packed fact may take for granted of what the peer holds.
type reliance uint8

const (
	standAlone reliance = iota // nothing, so it cannot fail
	onLatest                   // the latest facts, which even a peer that is short of room keeps
	onHistory                  // any fact that it has had, even one of the same packet
)

// A packet that the peer cannot make out is wasted. Each adds missCost to a count for its reliance,
// from which every other packet takes one. Above missLimit, the sender relies on less.
const missCost, missLimit, maxMisses = 16, 32, 4096

// holdings is what the peer is believed to hold, as far as that helps to pack facts. A belief
// that is wrong costs a packet: see factSender.onAcked.
type holdings struct {
	index *index.View
	// ends is how far the peer has got with each source. It knows the short name of those above 0.
	ends table.Column[uint64]
	// crossed has, by a hash of topic and source, a fact that went either way in this contact.
	// It has one by the topic alone too.
	crossed []index.Ref
	misses  [onHistory + 1]uint16
}

func newHoldings(x *index.View, sources table.Size) holdings {
	places := 2048
	switch {
	case !delta.Encodes:
		places = 0
	case sources.Fixed:
		places = 8
	}
	return holdings{index: x, ends: table.NewColumn[uint64](sources), crossed: make([]index.Ref, places)}
}

func (h *holdings) reset() {
	clear(h.ends)
	clear(h.crossed)
	clear(h.misses[:])
}

// seen is reconcile.Peer.Seen.
func (h *holdings) seen(source Slot, end uint64) { *h.ends.At(source) = max(*h.ends.At(source), end) }

func (h *holdings) knowsName(source Slot) bool { return *h.ends.At(source) != 0 }

func (h *holdings) place(topic, source Slot) *index.Ref {
	return &h.crossed[wire.Mix(uint64(topic)<<32|uint64(source))&uint64(len(h.crossed)-1)]
}

// add notes a fact that the peer has stored or sent. The last to cross is most like the next.
func (h *holdings) add(entry Slot) {
	e, ref := h.index.At(entry), h.index.Ref(entry)
	h.seen(e.Source, e.Pos()+1)
	if delta.Encodes {
		*h.place(e.Topic, 0) = ref
		*h.place(e.Topic, e.Source) = ref
	}
}

// crossedOn returns a fact on a topic that has crossed, or 0. A source of 0 stands for any.
func (h *holdings) crossedOn(topic, source Slot) Slot {
	ref := *h.place(topic, source)
	if !h.index.Live(ref) {
		return 0
	}
	if e := h.index.At(ref.Slot); e.Topic != topic || source != 0 && e.Source != source {
		return 0
	}
	return ref.Slot
}

func (h *holdings) onResolved() {
	for i, misses := range &h.misses {
		h.misses[i] = max(misses, 1) - 1
	}
}

func (h *holdings) onUnresolved(r reliance) {
	clear(h.crossed)
	h.misses[r] = min(h.misses[r]+missCost, maxMisses)
}

// trust returns how much the peer can be relied on.
func (h *holdings) trust() reliance {
	switch {
	case h.misses[onLatest] > missLimit:
		return standAlone
	case h.misses[onHistory] > missLimit:
		return onLatest
	}
	return onHistory
}

// likelyLatest guesses at the peer's latest fact in the series of e, or returns 0. It has probably
// got that one, since latest facts travel first and are trimmed last.
func (h *holdings) likelyLatest(e *index.Entry) Slot {
	end := *h.ends.At(e.Source)
	latest := h.index.LastBelow(e, end)
	if latest == 0 {
		return 0
	}
	// The peer's latest could be in a stretch that this node lacks.
	if run, _ := h.index.NextSeen(e.Source, h.index.At(latest).Pos()); run.End < end {
		return 0
	}
	return latest
}

// likelyLast returns the last fact of a source that the peer has seen, or 0. It may not have kept it.
func (h *holdings) likelyLast(source Slot) Slot {
	if !h.knowsName(source) {
		return 0
	}
	return h.index.Only(source, *h.ends.At(source)-1)
}
