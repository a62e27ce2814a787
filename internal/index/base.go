package index

import "github.com/tines/tines/wire"

// These find the facts that others are coded against.

// FindBroadcast returns a broadcast whose id starts with these four bytes, or 0.
func (x *View) FindBroadcast(prefix uint32) Slot {
	at := x.byID.Probe(prefix)
	for at.Next() {
		if e := x.At(at.Slot); uint32(e.ID.Prefix()) == prefix && e.Source != 0 {
			return at.Slot
		}
	}
	return 0
}

// Only returns the fact of a source at a position, or 0 if there are none or several.
// The source may be 0.
func (x *View) Only(source Slot, pos uint64) Slot {
	if source == 0 {
		return 0
	}
	found := x.topmostAt(Slot(x.Source(source).facts), pos)
	if found == 0 || x.topmostAt(x.At(found).bySource.Left, pos)|x.topmostAt(x.At(found).bySource.Right, pos) != 0 {
		return 0
	}
	return found
}

func (x *View) topmostAt(s Slot, pos uint64) Slot {
	for s != 0 && x.At(s).Pos() != pos {
		if e := x.At(s); e.Pos() < pos {
			s = e.bySource.Right
		} else {
			s = e.bySource.Left
		}
	}
	return s
}

// LastBelow returns the last write below a position in the series of e, or 0.
func (x *View) LastBelow(e *Entry, pos uint64) Slot {
	probe := x.At(x.probe)
	probe.name, probe.order = e.name, e.order&^wire.MaxPos|min(pos, wire.MaxPos)
	return x.Earlier(x.Topic(e.Topic).Facts.Tree, x.probe)
}

// Beside returns the write after s in its series, or else the one before it, or 0.
func (x *View) Beside(s Slot, later bool) Slot {
	beside, after := x.Topic(x.At(s).Topic).Facts.Tree.Around(topicOrder{x}, s)
	if later {
		beside = after
	}
	if !x.sameSeries(s, beside) {
		return 0
	}
	return beside
}
