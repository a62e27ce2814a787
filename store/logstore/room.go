package logstore

import (
	"errors"
	"math"

	"github.com/tines/tines/store"
)

const (
	// headroom is the last of the reserve, kept for marks, deletions and clock records.
	headroom  = 64 << 10
	blockSize = 4096
)

// sizes is a number of bytes for each of the two files.
type sizes struct{ log, spare int64 }

func (s sizes) total() int64 { return s.log + s.spare }

// limits says how much of a disk to preallocate.
type limits struct {
	reserve int64 // what each file holds beyond its need
	floor   int64 // what is left free for other programs
}

func limitsFor(diskSize int64) limits {
	return limits{
		reserve: min(max(diskSize/16, 256<<10), 4<<20),
		floor:   max(min(diskSize/16, 1<<20), diskSize/100),
	}
}

// step is how far beyond the reserve an allocation goes, so that allocations are rare.
func (m limits) step() int64 { return m.reserve / 4 }

// excessive reports whether a file holds so much more than it needs that it should give some back.
func (m limits) excessive(held, need int64) bool { return held > need+need/8+m.reserve+2*m.step() }

// plan returns what the files should hold, out of budget. Each record takes room in
// both, so they share a short budget evenly. It takes from neither.
func (m limits) plan(held, need sizes, budget int64) sizes {
	full := m.reserve + m.step()
	grow := func(held, need, ahead, most int64) int64 {
		if held >= need+m.reserve {
			return held
		}
		return max(held, min(need+ahead, most)/blockSize*blockSize)
	}
	if budget < need.total() {
		// A spare too small to compact into would be of no use.
		return sizes{grow(held.log, need.log, full, budget-held.spare), held.spare}
	}
	log := grow(held.log, need.log, min(full, (budget-need.total())/2), budget-held.spare)
	return sizes{log, grow(held.spare, need.spare, full, budget-log)}
}

// Room returns how many bytes of records Put can take without allocating more of the
// disk. Tight says that it cannot allocate more, so that the log lives off its reserve.
// On a file system that cannot preallocate, the room is boundless until a write fails.
func (l *Log) Room() (bytes int64, tight bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if errors.Is(l.file.fault, store.ErrFull) {
		return 0, true
	}
	return l.room(), l.space.shortage != nil
}

func (l *Log) room() int64 {
	if l.space.unsupported {
		return math.MaxInt64
	}
	held, need := l.space.held, l.need()
	ahead := held.log - need.log
	// A spare that could not hold the records anyway is no reason to refuse more.
	if held.spare >= dataStart+l.dir.liveBytes {
		ahead = min(ahead, held.spare-need.spare)
	}
	return max(ahead-headroom, 0)
}

// need returns how far the log is filled, and how far a compaction would fill the spare.
func (l *Log) need() sizes {
	end := l.file.end()
	if w := l.rewrite; w != nil {
		return sizes{end, w.liveSize + end - w.from}
	}
	return sizes{end, dataStart + l.dir.liveBytes + l.dir.growth}
}

// short reports whether either file holds less than its reserve.
func (l *Log) short() bool {
	held, need := l.space.held, l.need()
	return !l.space.unsupported && min(held.log-need.log, held.spare-need.spare) < l.space.reserve
}
