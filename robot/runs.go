package robot

import (
	"encoding/binary"
	"slices"

	"github.com/tines/tines"
	"github.com/tines/tines/store"
	"github.com/tines/tines/wire"
)

const (
	maxRuns = 32
	// lostKeys is more records than a power cut can take from the end of a run.
	lostKeys = 1 << 22
)

// runs is the log's last runs. Each starts its keys at random, so this tells a cursor that
// the log issued from one of another copy, as after the state folder alone was restored.
// Without it, every cursor from a boot so far passes for the log's own.
type runs struct {
	key  store.Key
	list []run // the last is this one
	// unsaved says that the meta record is out of date.
	unsaved bool
	// In this run, a reader has read, or has come with a cursor of another copy.
	read, copied bool
	// A default bound on bytes that is new to the log is raised to floor, so that it trims nothing.
	defaultBytes, floorBytes int64
}

type run struct {
	first, last tines.Cursor
	// read says that an application read the stream, and that nothing showed the log to be a copy.
	read bool
}

func bootOf(key tines.Cursor) uint64 { return wire.Pos(uint64(key)) >> wire.BootShift }

// beginRun returns the default bound on bytes.
func (r *Robot) beginRun() (maxBytes int64) {
	h, first := &r.runs, r.log.LastKey()
	if n := len(h.list); n > 0 && bootOf(h.list[n-1].first) == bootOf(r.log.LastKeyBefore()) {
		h.list[n-1].last = r.log.LastKeyBefore()
	}
	h.list, h.unsaved = append(h.list[max(len(h.list)+1-maxRuns, 0):], run{first: first, last: first}), true
	// The log and its spare then take up to three fifths of the disk.
	maxBytes = r.log.DiskSize() / 5
	if maxBytes != h.defaultBytes {
		h.defaultBytes, h.floorBytes = maxBytes, r.log.Stats().LiveBytes*5/4
	}
	if maxBytes == 0 {
		return 0
	}
	return max(maxBytes, h.floorBytes)
}

// noteRun keeps this run's entry up to date.
func (r *Robot) noteRun() {
	if r.inspecting {
		return
	}
	h := &r.runs
	this, read := &h.list[len(h.list)-1], h.read && !h.copied && r.node.Stats().Forks == 0
	h.unsaved = h.unsaved || this.read != read
	this.read = read
	r.saveRuns()
}

func (r *Robot) saveRuns() {
	h := &r.runs
	if !h.unsaved {
		return
	}
	b := binary.AppendUvarint(binary.AppendUvarint(nil, uint64(h.defaultBytes)), uint64(h.floorBytes))
	for _, run := range h.list {
		length := uint64(run.last-run.first) << 1
		if run.read {
			length++
		}
		b = binary.AppendUvarint(binary.AppendUvarint(b, uint64(run.first)), length)
	}
	if key, err := r.putMetaRecord(metaRuns, b); err == nil {
		r.dropMetaRecord(h.key)
		h.key, h.unsaved = key, false
	}
}

func parseRuns(key store.Key, payload []byte) runs {
	r := wire.NewReader(payload)
	h := runs{key: key, defaultBytes: int64(r.Uvarint()), floorBytes: int64(r.Uvarint())}
	for r.Len() > 0 {
		first, length := tines.Cursor(r.Uvarint()), r.Uvarint()
		h.list = append(h.list, run{first: first, last: first + tines.Cursor(length>>1), read: length&1 == 1})
	}
	return h
}

// issued reports whether this copy of the log can have given out a cursor of its incarnation.
func (r *Robot) issued(c tines.Cursor) bool {
	i := slices.IndexFunc(r.runs.list, func(run run) bool { return bootOf(run.first) == bootOf(c) })
	return c <= r.log.LastKey() && (i < 0 || c >= r.runs.list[i].first && (i == len(r.runs.list)-1 || c <= r.runs.list[i].last+lostKeys))
}

// forkPoint returns where this log's history left that of the copy which issued c. It was
// before c's boot, and after any run in which c's reader read here.
func (r *Robot) forkPoint(c tines.Cursor) tines.Cursor {
	list := r.runs.list
	if len(list) == 0 {
		return 0
	}
	for i := len(list) - 1; i > 0; i-- {
		if list[i-1].read && bootOf(list[i-1].first) < bootOf(c) {
			return list[i].first
		}
	}
	return list[0].first
}
