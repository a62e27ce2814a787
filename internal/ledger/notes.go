package ledger

import (
	"encoding/binary"

	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/store"
	"github.com/tines/tines/wire"
)

// A note is a record that the node keeps for itself, so that any store carries it over a
// restart. Its topic is one of these bytes. Notes are built in the id buffer, which is
// idle between calls.
const (
	// noteEras has the table of eras, and replaces any earlier one.
	noteEras = 'e'
	// noteLane has the lane that FirstSeq gave, and the one that the node has moved to.
	noteLane = 'l'
	// noteTrimmed has runs of positions that were trimmed.
	noteTrimmed = 'r'
	// noteSeen is from the first release. It took all that was seen for trimmed, even
	// what was lost, so it is deleted.
	noteSeen = 't'
)

type notes struct {
	eras, lane           store.Key
	erasStale, laneStale bool
	// gapBefore is the era that this run began, if it followed an unknown gap.
	gapBefore uint32
	gapMarked bool
	trimmed   trimmedNotes
	// Working space.
	kind     [1]byte
	observer wire.NodeID
}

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
	case noteLane:
		l.supersede(&l.notes.lane, key)
	case noteTrimmed:
		l.openTrimmed(key, o.Payload)
	case noteSeen:
		l.discard(key)
	}
}

// notesLost has every note written again.
func (l *Ledger) notesLost() {
	n := &l.notes
	n.erasStale, n.laneStale, n.trimmed.sweepDue = l.Ages.eras.Current() != 0, n.lane != 0, true
}

func (l *Ledger) supersede(note *store.Key, key store.Key) {
	if *note != 0 {
		l.discard(*note)
	}
	*note = key
}

// saveNote takes a full store for no fault.
func (l *Ledger) saveNote(now wire.Tick, kind byte, payload []byte) (key store.Key, ok bool) {
	l.notes.kind[0] = kind
	l.saving.Obs = wire.Observation{Topic: l.notes.kind[:], Payload: payload}
	l.saving.Marks = store.Marks{At: int64(now), Era: l.Ages.eras.Current(), Flags: store.FlagNote}
	key, err := l.put()
	return key, causeOf(err) != store.ErrFull && l.check(err)
}

// saveEras reports whether the gap before this run is on record.
func (l *Ledger) saveEras(now wire.Tick) bool {
	if !l.notes.erasStale {
		return true
	}
	if key, ok := l.saveNote(now, noteEras, l.Ages.eras.Append(l.idBuffer[:0])); ok {
		l.supersede(&l.notes.eras, key)
		l.notes.erasStale = false
		return true
	}
	// With no room for the note, one record of the new era will do: the next run
	// then finds the table out of date, and doubts every age.
	if s := l.index.Oldest(); !l.notes.gapMarked && s != 0 {
		l.notes.gapMarked = l.Ages.restamp(s, l.index.Born(l.index.At(s)), packet.Unbounded)
		return l.notes.gapMarked
	}
	return true
}

func (l *Ledger) saveLane(now wire.Tick) {
	if !l.notes.laneStale {
		return
	}
	payload := binary.LittleEndian.AppendUint16(l.idBuffer[:0], wire.Lane(l.cfg.FirstSeq))
	if key, ok := l.saveNote(now, noteLane, binary.LittleEndian.AppendUint16(payload, wire.Lane(l.nextFact))); ok {
		l.supersede(&l.notes.lane, key)
		l.notes.laneStale = false
	}
}

func (l *Ledger) openLane(payload []byte) {
	r := wire.NewReader(payload)
	if from, to := uint16(r.Fixed(2)), uint16(r.Fixed(2)); r.OK() && from == wire.Lane(l.cfg.FirstSeq) {
		l.setLane(to)
	}
}

// Checkpoint stores the notes that are out of date, or some, and reports whether there are more.
func (l *Ledger) Checkpoint(now wire.Tick) (more bool) {
	l.saveEras(now)
	l.saveLane(now)
	return l.saveTrimmed(now)
}
