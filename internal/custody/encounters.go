package custody

import (
	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/internal/table"
	"github.com/tines/tines/wire"
)

// Encounters remembers when this node last met each other one. When it is full
// it forgets the one met longest ago.
type Encounters struct {
	list  []encounter
	limit int
}

type encounter struct {
	at   wire.Tick // Never while in range
	node uint32
}

// NewEncounters returns an empty list.
func NewEncounters(size table.Size) Encounters {
	return Encounters{list: make([]encounter, 0, size.Reserve()), limit: size.Max}
}

// Arrived notes that a node is in range.
func (e *Encounters) Arrived(id *wire.NodeID) { e.Left(wire.Never, id) }

// Left notes that a node went out of range.
func (e *Encounters) Left(now wire.Tick, id *wire.NodeID) {
	met, oldest := encounter{now, packet.RecipientOf(id)}, 0
	for i, other := range e.list {
		if other.node == met.node {
			e.list[i] = met
			return
		}
		if other.at < e.list[oldest].at {
			oldest = i
		}
	}
	if len(e.list) < e.limit {
		e.list = append(e.list, met)
	} else {
		e.list[oldest] = met
	}
}

// secondsSince returns how long ago a node was in range, or packet.NeverMet.
func (e *Encounters) secondsSince(now wire.Tick, node uint32) uint32 {
	for _, met := range e.list {
		if met.node == node && met.at == wire.Never {
			return 0
		} else if met.node == node {
			return uint32(min((now-min(met.at, now))/1000+1, wire.Tick(packet.NeverMet-1)))
		}
	}
	return packet.NeverMet
}
