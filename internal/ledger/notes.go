package ledger

import (
	"encoding/binary"

	"github.com/tines/tines/internal/table"
	"github.com/tines/tines/store"
	"github.com/tines/tines/wire"
)

// A note is a record that the node keeps for itself, so that any store carries
// it over a restart. Its topic is one of these bytes; a later note replaces an
// earlier one.
const (
	// noteEras has the table of eras as its payload.
	noteEras = 'e'
	// noteTrimmed has the observer and lane of a source. Its payload is the runs
	// seen up to the last position trimmed: a gap and a length for each.
	noteTrimmed = 't'
)

type notes struct {
	eras      store.Key
	erasStale bool
	// gapBefore is the era that this run began, if it followed an unknown gap.
	gapBefore uint32
	gapMarked bool
	trimmed   table.Column[store.Key]
	stale     table.Set // sources
	kind      [1]byte
}

func newNotes(sources table.Size) notes {
	return notes{trimmed: table.NewColumn[store.Key](sources), stale: table.NewSet(sources)}
}

// IsNote reports whether a record is a note, and no observation.
func IsNote(m store.Marks) bool { return m.Flags&flagNote != 0 }

func noteKind(o *wire.Observation) byte {
	if len(o.Topic) != 1 {
		return 0
	}
	return o.Topic[0]
}

func (l *Ledger) openNote(key store.Key, o *wire.Observation) {
	switch noteKind(o) {
	case noteEras:
		l.supersede(&l.notes.eras, key)
	case noteTrimmed:
		var source Slot
		r := wire.NewReader(o.Payload)
		for end := uint64(0); r.Len() > 0; {
			lo := end + r.Upto(wire.MaxPos)
			if end = lo + r.Upto(wire.MaxPos) + 1; r.OK() && end <= wire.MaxPos+1 {
				source = l.AddTrimmed(&o.Observer, wire.Lane(o.Seq), wire.Range{Lo: lo, End: end})
			}
		}
		l.supersede(l.notes.trimmed.At(source), key)
	}
}

func (l *Ledger) supersede(note *store.Key, key store.Key) {
	if *note != 0 {
		l.check(l.Store.Delete(*note))
	}
	*note = key
}

func (l *Ledger) saveNote(now wire.Tick, note *store.Key, kind byte, o wire.Observation) error {
	l.notes.kind[0] = kind
	o.Topic = l.notes.kind[:]
	l.saving = store.Record{Obs: o, Marks: store.Marks{At: int64(now), Era: l.eras.Current(), Flags: flagNote}}
	key, err := l.put()
	if err == nil {
		l.supersede(note, key)
	}
	return err
}

// saveEras reports whether the gap before this run is on record. Notes are built
// in the id buffer, which is idle between calls.
func (l *Ledger) saveEras(now wire.Tick) bool {
	if !l.notes.erasStale {
		return true
	}
	err := l.saveNote(now, &l.notes.eras, noteEras, wire.Observation{Payload: l.eras.Append(l.idBuffer[:0])})
	if l.notes.erasStale = err != nil; !isFull(err) {
		return l.check(err)
	}
	// With no room for the note, one record of the new era will do: the next run
	// then finds the table out of date, and doubts every age.
	if s := l.Oldest(); !l.notes.gapMarked && s != 0 {
		l.notes.gapMarked = l.restamp(s, l.At(s).Born, l.Uncertain(s))
		return l.notes.gapMarked
	}
	return true
}

// Checkpoint stores the notes that are out of date.
func (l *Ledger) Checkpoint(now wire.Tick) {
	l.saveEras(now)
	for s := l.notes.stale.After(0); s != 0; s = l.notes.stale.After(s) {
		src := l.Source(s)
		payload, end := l.idBuffer[:0], uint64(0)
		for len(payload) <= wire.MaxPayload-2*binary.MaxVarintLen64 {
			run, ok := l.NextSeen(s, end)
			if !ok || run.Lo >= src.TrimmedEnd {
				break
			}
			payload = binary.AppendUvarint(payload, run.Lo-end)
			payload = binary.AppendUvarint(payload, min(run.End, src.TrimmedEnd)-run.Lo-1)
			end = run.End
		}
		note := wire.Observation{Observer: src.Observer, Seq: uint64(src.Lane) << wire.LaneShift, Payload: payload}
		// Without this note the node only fetches some trimmed facts again.
		if err := l.saveNote(now, l.notes.trimmed.At(s), noteTrimmed, note); isFull(err) || !l.check(err) {
			return
		}
		l.notes.stale.Remove(s)
	}
}
