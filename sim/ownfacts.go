package sim

import (
	"sort"

	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/robot"
	"github.com/tines/tines/wire"
)

// ownFacts finds in frames the facts that robots write about themselves.
type ownFacts struct {
	item     packet.Item
	unpacker packet.Unpacker
}

// share returns how much of a frame's items such facts make up, from 0 to 1. It does
// not see a fact that is cut into pieces.
func (o *ownFacts) share(frame []byte) float64 {
	r := wire.NewReader(frame[wire.HeaderLen:])
	var header packet.Header
	header.Read(&r)
	items := r.Len()
	for o.item.Read(&r) {
		if o.item.Kind == packet.KindFacts {
			return float64(o.packedLen(o.item.Facts)) / float64(items)
		}
	}
	return 0
}

// packedLen returns the bytes that they take of a Facts item.
func (o *ownFacts) packedLen(facts []byte) (total int) {
	own := o.unpack(facts)
	// The first n facts end with the shortest prefix that holds them.
	end := func(n int) int {
		if n == len(own) {
			return len(facts)
		}
		return sort.Search(len(facts), func(size int) bool { return len(o.unpack(facts[:size])) >= n })
	}
	for i := range own {
		if own[i] && (i == 0 || !own[i-1]) {
			total -= end(i)
		}
		if own[i] && (i == len(own)-1 || !own[i+1]) {
			total += end(i + 1)
		}
	}
	return total
}

// unpack says of each whole fact in a Facts item whether it is a robot's own.
func (o *ownFacts) unpack(facts []byte) (own []bool) {
	for o.unpacker.Reset(facts); o.unpacker.Next(); {
		own = append(own, robot.IsOwn(o.unpacker.Obs.Topic))
	}
	return own
}
