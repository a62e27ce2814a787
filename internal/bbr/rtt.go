package bbr

import "github.com/tines/tines/wire"

// minRTTFilter keeps the least recent round trip. A host that is held up between reading its
// clock and taking an ack sees one that is too short, so a sample counts only as far as one
// from another tick bears it out.
type minRTTFilter struct {
	least, leastAt wire.Tick
	// latest is the last sample, taken at latestAt, and earlier the last of the tick before.
	latest, latestAt, earlier wire.Tick
	// samples counts the ticks that have had one, up to two.
	samples uint8
}

// sample takes a round trip, and reports whether the least had grown too old.
func (f *minRTTFilter) sample(now, rtt wire.Tick) (expired bool) {
	unconfirmed := f.samples < 2
	if f.samples == 0 || now != f.latestAt {
		f.earlier, f.samples = f.latest, min(f.samples+1, 2)
	}
	f.latest, f.latestAt = rtt, now
	expired = !unconfirmed && now > f.leastAt+rttLifetime
	if confirmed := max(rtt, f.earlier); confirmed <= f.least || unconfirmed || expired {
		f.least, f.leastAt = confirmed, now
	}
	return expired
}
