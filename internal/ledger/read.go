package ledger

import (
	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/store"
	"github.com/tines/tines/wire"
)

// fetch reads an entry's record into l.loaded. One that is gone for good is dropped at
// the next Advance, and then counts as missing.
func (l *Ledger) fetch(s Slot) bool {
	err := l.cfg.Store.Get(l.index.At(s).Key, &l.loaded)
	if isLost(err) {
		l.lost.Add(s)
	}
	return l.check(err)
}

func isLost(err error) bool {
	return causeOf(err) == store.ErrDamaged || causeOf(err) == store.ErrNotFound
}

func (l *Ledger) dropLost() {
	for s := l.lost.After(0); s != 0; s = l.lost.After(s) {
		source, pos := l.index.At(s).Source, l.index.At(s).Pos()
		l.remove(s)
		if source != 0 {
			l.index.Unsee(source, packet.Range{Lo: pos, End: pos + 1})
		}
		l.Counts.Damaged++
		l.Listener.Missing()
	}
}

// Load returns an entry's observation at its current age, or nil after a fault.
// It is valid until the next call that uses the store.
func (l *Ledger) Load(now wire.Tick, s Slot) *wire.Observation {
	if !l.fetch(s) {
		return nil
	}
	l.loaded.Obs.AgeMS = l.Ages.ofRecord(now, &l.loaded, l.index.At(s))
	return &l.loaded.Obs
}

// EntryAfter returns the first entry stored after key. It returns 0 at the end, and at a
// record that had to be read and could not be.
func (l *Ledger) EntryAfter(key store.Key) Slot {
	for {
		var more bool
		key, more = l.cfg.Store.Next(key)
		if !more {
			return 0
		}
		// Records that were stored in turn mostly have slots in turn, which saves a read and a hash.
		if l.index.Holds(l.lastFound+1, key) {
			l.lastFound++
			return l.lastFound
		}
		err := l.cfg.Store.Get(key, &l.loaded)
		if isLost(err) && !l.loseRecord(key) {
			continue
		}
		if !l.check(err) {
			return 0
		}
		if l.loaded.Marks.IsNote() {
			continue
		}
		id := l.IDOf(&l.loaded.Obs)
		if s := l.index.Find(&id); s != 0 && l.index.At(s).Key == key {
			l.lastFound = s
			return s
		}
	}
}

// loseRecord gives up a damaged record, and reports whether it was an observation.
func (l *Ledger) loseRecord(key store.Key) bool {
	for s := l.index.Next(0); s != 0; s = l.index.Next(s) {
		if l.index.At(s).Key == key {
			l.lost.Add(s)
			return true
		}
	}
	l.discard(key)
	l.notesLost()
	return false
}

// ownedObservation is an observation with bytes of its own.
type ownedObservation struct {
	obs              wire.Observation
	topic, nextTopic [wire.MaxTopic]byte
	payload          [wire.MaxPayload]byte
	signature        [wire.MaxSignature]byte
}

// Copy returns a copy of o that outlasts reads of the store. o may borrow from the last copy.
func (l *Ledger) Copy(o *wire.Observation) *wire.Observation {
	c := &l.spare
	topicLen := copy(c.nextTopic[:], o.Topic)
	c.obs = *o
	c.obs.Payload = c.payload[:copy(c.payload[:], c.obs.Payload)]
	c.obs.Signature.Bytes = c.signature[:copy(c.signature[:], c.obs.Signature.Bytes)]
	c.topic = c.nextTopic
	c.obs.Topic = c.topic[:topicLen]
	return &c.obs
}
