package ledger

import (
	"encoding/binary"

	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/internal/table"
	"github.com/tines/tines/store"
	"github.com/tines/tines/wire"
)

// The notes of what was trimmed keep it from being fetched again after a restart. Anything
// else that is absent then is missing. Each note adds to the others, so losing one costs
// only air. Recent trims go in a small note at each checkpoint. Once those pile up, a sweep
// writes everything afresh, a few notes at a time, and the notes before it are deleted.
type trimmedNotes struct {
	recent []trimmedRun
	keys   []store.Key // oldest first
	limit  int         // of recent, and of keys
	// sweepDue says that the notes lack something that recent does not have.
	sweepDue bool
	// A sweep has got to next, and replaces the first replaced keys. The last one wrote swept notes.
	sweeping        bool
	next            trimmedRun
	replaced, swept int
}

type trimmedRun struct {
	source uint32
	packet.Range
}

// sweepStride is the most notes that a sweep writes at one checkpoint.
const sweepStride = 8

func newTrimmedNotes(size table.Size) trimmedNotes {
	return trimmedNotes{recent: make([]trimmedRun, 0, size.Reserve()), keys: make([]store.Key, 0, size.Reserve()), limit: size.Max}
}

func (t *trimmedNotes) add(source uint32, pos uint64) {
	const lookBack = 32
	for i := len(t.recent) - 1; i >= max(len(t.recent)-lookBack, 0); i-- {
		if r := &t.recent[i]; r.source == source && (r.End == pos || r.Lo == pos+1) {
			r.Lo, r.End = min(r.Lo, pos), max(r.End, pos+1)
			return
		}
	}
	if len(t.recent) == t.limit {
		t.sweepDue = true
		return
	}
	t.recent = append(t.recent, trimmedRun{source, packet.Range{Lo: pos, End: pos + 1}})
}

// runWriter builds a note: for each run, its distance from the one before, then its length.
// The distance is signed, and doubled. Its low bit says that the source has changed, and
// then the observer and lane come between the two.
type runWriter struct {
	bytes  []byte
	source Slot
	end    uint64
}

func (l *Ledger) appendRun(w *runWriter, source Slot, r packet.Range) (fits bool) {
	const longest = 2*binary.MaxVarintLen64 + len(wire.NodeID{}) + 2
	if len(w.bytes)+longest > wire.MaxPayload {
		return false
	}
	src := l.index.Source(source)
	if source != w.source {
		w.bytes = append(binary.AppendVarint(w.bytes, int64(r.Lo-w.end)<<1|1), src.Observer[:]...)
		w.bytes = binary.LittleEndian.AppendUint16(w.bytes, src.Lane)
	} else {
		w.bytes = binary.AppendVarint(w.bytes, int64(r.Lo-w.end)<<1)
	}
	w.bytes, w.source, w.end = binary.AppendUvarint(w.bytes, r.End-r.Lo-1), source, r.End
	return true
}

func (l *Ledger) openTrimmed(key store.Key, payload []byte) {
	observer, lane, end := &l.notes.observer, uint16(0), uint64(0)
	for r := wire.NewReader(payload); r.Len() > 0; {
		distance := r.Varint()
		if distance&1 == 1 {
			*observer, lane = r.ID(), uint16(r.Fixed(2))
		}
		lo := (end + uint64(distance>>1)) & wire.MaxPos
		end = lo + r.Upto(wire.MaxPos) + 1
		if r.OK() && end <= wire.MaxPos+1 {
			l.index.AddTrimmed(observer, lane, packet.Range{Lo: lo, End: end})
		}
	}
	l.keepTrimmedNote(key)
}

func (l *Ledger) keepTrimmedNote(key store.Key) {
	t := &l.notes.trimmed
	if len(t.keys) == t.limit {
		l.dropTrimmedNotes(1)
	}
	t.keys = append(t.keys, key)
}

func (l *Ledger) dropTrimmedNotes(n int) {
	t := &l.notes.trimmed
	for _, key := range t.keys[:n] {
		l.discard(key)
	}
	t.keys, t.replaced = t.keys[:copy(t.keys, t.keys[n:])], max(t.replaced-n, 0)
}

func (l *Ledger) saveRuns(now wire.Tick, w *runWriter) bool {
	if len(w.bytes) == 0 {
		return true
	}
	key, ok := l.saveNote(now, noteTrimmed, w.bytes)
	if ok {
		l.keepTrimmedNote(key)
	}
	return ok
}

// saveTrimmed reports whether it has more to do.
func (l *Ledger) saveTrimmed(now wire.Tick) (more bool) {
	t := &l.notes.trimmed
	if !t.sweeping && (t.sweepDue || len(t.recent) > 0 && len(t.keys) >= min(2*t.swept+t.limit/64, t.limit-t.swept)) {
		t.sweeping, t.sweepDue, t.next, t.replaced, t.recent = true, false, trimmedRun{}, len(t.keys), t.recent[:0]
	}
	for len(t.recent) > 0 {
		w, left := runWriter{bytes: l.idBuffer[:0]}, t.recent
		for ; len(left) > 0; left = left[1:] {
			if source := l.index.FindSource(left[0].source); source != 0 && !l.appendRun(&w, source, left[0].Range) {
				break
			}
		}
		if !l.saveRuns(now, &w) {
			return false
		}
		t.recent = t.recent[:copy(t.recent, left)]
	}
	for i := 0; i < sweepStride && t.sweeping; i++ {
		w := runWriter{bytes: l.idBuffer[:0]}
		next, done := l.sweep(&w, t.next)
		if !l.saveRuns(now, &w) {
			return false
		}
		t.next, t.sweeping = next, !done
		if done {
			l.dropTrimmedNotes(t.replaced)
			t.swept = len(t.keys)
		}
	}
	return t.sweeping || t.sweepDue
}

// sweep fills one note, from a place on, and returns where it stopped.
func (l *Ledger) sweep(w *runWriter, from trimmedRun) (next trimmedRun, done bool) {
	span := packet.AllSources()
	span.Lo = from.source
	for _, s := range l.index.Sources(span) {
		src, pos := l.index.Source(s), uint64(0)
		if src.Tag == from.source {
			pos = from.Lo
		}
		for run, ok := l.index.NextTrimmed(s, pos); ok; run, ok = l.index.NextTrimmed(s, run.End) {
			// What was refused is asked for again in the next run.
			if run.Lo >= src.Refused.Lo && run.Lo < src.Refused.End {
				run.End = src.Refused.End
				continue
			}
			if run.Lo < src.Refused.Lo {
				run.End = min(run.End, src.Refused.Lo)
			}
			if !l.appendRun(w, s, run) {
				return trimmedRun{src.Tag, run}, false
			}
		}
	}
	return trimmedRun{}, true
}
