package logstore

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"syscall"

	"github.com/tines/tines/store"
)

const spareSuffix = ".spare"

// space is what the log has preallocated of the disk, so that it can write and compact
// after another program has filled that: a reserve past the end of the log, and a
// spare file with room for the live records and a reserve.
//
// While the disk is low, the log lets go of nothing that it needs, because it may
// not get it back: another writer can be quicker, and ext4 first refills the blocks
// that it keeps for root. So files are then reused, and zeroed instead of cut.
type space struct {
	limits
	unsupported bool // the file system cannot preallocate

	// These need Log.allocating.
	lastHeld   int64 // what the log last held, and may take back even from below the floor
	spareDirty bool  // the spare is not empty

	// These change under both Log.allocating and Log.mu.
	spare    File
	held     sizes
	shortage error // why the allocations could not be renewed

	// These need Log.mu. They say what a power cut could take back.
	logUnsynced, spareUnsynced, spareUnnamed bool
}

// findAllocations takes over what the last run held.
func (l *Log) findAllocations() {
	s := &l.space
	s.limits = limitsFor(l.diskSize)
	s.unsupported = errors.Is(l.file.Reserve(0, dataStart), errors.ErrUnsupported)
	if s.unsupported {
		l.disk.Remove(l.path + spareSuffix)
		return
	}
	s.held.log, _ = l.file.Allocated() // if unknown, it is allocated afresh
	_ = l.openSpare()                  // the first allocation tries again, and reports
	s.lastHeld = s.held.total()
}

// cutTornTail leaves nothing but zeros after the last whole record.
func (l *Log) cutTornTail() error {
	if l.low() && zeroFrom(l.file, l.file.synced) == nil {
		return nil
	}
	l.space.held.log = 0
	return l.file.Truncate(l.file.synced)
}

func zeroFrom(f File, offset int64) error {
	size, err := f.Size()
	zeros := make([]byte, min(max(size-offset, 0), 256<<10))
	for ; err == nil && offset < size; offset += int64(len(zeros)) {
		_, err = f.WriteAt(zeros[:min(int64(len(zeros)), size-offset)], offset)
	}
	return err
}

// openSpare needs allocating held.
func (l *Log) openSpare() error {
	path := l.path + spareSuffix
	f, err := l.disk.Open(path, false)
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.ELOOP) {
		l.disk.Remove(path)
		f, err = l.disk.Open(path, false)
	}
	if err != nil {
		return err
	}
	size, sizeErr := f.Size()
	allocated, allocatedErr := f.Allocated()
	if err := errors.Join(sizeErr, allocatedErr, l.copyOwner()); err != nil {
		f.Close()
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	s := &l.space
	s.spare, s.spareDirty, s.spareUnnamed = f, size > 0, true
	s.held.spare = max(s.held.spare, allocated)
	return nil
}

// readySpare opens the spare, and empties it unless the disk is low. It returns how
// much the spare holds, given that it held so much before.
func (l *Log) readySpare(held int64) (int64, error) {
	s := &l.space
	if s.spare == nil {
		if err := l.openSpare(); err != nil {
			return 0, err
		}
		held, _ = s.spare.Allocated()
	}
	if !s.spareDirty || l.low() {
		return held, nil
	}
	if err := s.spare.Truncate(0); err != nil {
		return held, err
	}
	s.spareDirty = false
	return 0, nil
}

// allocateIfDue renews the allocations if they are due.
func (l *Log) allocateIfDue() {
	l.allocating.Lock()
	defer l.allocating.Unlock()
	l.mu.Lock()
	s := &l.space
	need := l.need()
	excess := s.excessive(s.held.log, need.log) || s.excessive(s.held.spare, need.spare)
	due := l.unwritable == nil && (l.short() || s.shortage != nil || excess)
	l.mu.Unlock()
	if due {
		l.allocate()
	}
}

// allocate needs allocating held. The room changes only once it is done.
func (l *Log) allocate() {
	s := &l.space
	if s.unsupported {
		if s.spareDirty {
			_, _ = l.readySpare(0) // the next compaction tries again, and reports
		}
		return
	}
	l.mu.Lock()
	held, need := s.held, l.need()
	// Until an exchange of names is durable, a power cut can make the spare the log again.
	spareInUse := l.rewrite != nil || l.file.renamed && s.spare != nil
	held.log = max(held.log, l.file.synced)
	l.mu.Unlock()

	var spareErr error
	if !spareInUse {
		held.spare, spareErr = l.readySpare(held.spare)
		held = l.giveBack(held, need)
	}
	budget := max(held.total()+l.free()-s.floor, s.lastHeld)
	held, err := l.extend(held, need, budget)
	if errors.Is(explain(err), store.ErrFull) {
		// Another program was quicker to take what the log let go.
		held, err = l.extend(held, need, min(budget, held.total()+l.free()))
	}
	err = cmp.Or(spareErr, err)
	if err == nil || errors.Is(explain(err), store.ErrFull) {
		s.lastHeld = held.total()
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	s.held, s.shortage = held, nil
	if min(held.log-need.log, held.spare-need.spare) < s.reserve {
		s.shortage = fmt.Errorf("%w: cannot allocate room for %s: %w", store.ErrFull, l.path, cmp.Or[error](err, syscall.ENOSPC))
	}
}

// free returns the disk's free bytes, or plenty if that is unknown.
func (l *Log) free() int64 {
	size, free, err := l.disk.Space(l.path)
	if err != nil || size == 0 {
		return math.MaxInt64 / 2
	}
	return free
}

// low reports whether the disk is too full to be sure of allocating anything again.
func (l *Log) low() bool { return !l.space.unsupported && l.free() < l.space.floor }

// giveBack lowers the allocations that are far too large.
func (l *Log) giveBack(held, need sizes) sizes {
	s := &l.space
	if s.spare != nil && s.excessive(held.spare, need.spare) {
		held.spare = l.shrink(s.spare, held.spare, 0, need.spare)
		s.spareDirty = s.spareDirty || held.spare > 0
	}
	if s.excessive(held.log, need.log) {
		l.writing.Lock()
		defer l.writing.Unlock()
		l.mu.Lock()
		written := l.file.synced + int64(l.file.flushed)
		l.mu.Unlock()
		held.log = l.shrink(l.file, held.log, written, need.log)
	}
	return held
}

// shrink cuts f to size, or on a low disk to its need and a reserve, and returns what it then holds.
func (l *Log) shrink(f File, held, size, need int64) int64 {
	if l.low() {
		size = max(size, (need+l.space.reserve+l.space.step())/blockSize*blockSize)
	}
	// If the first call makes the file longer, only the second drops the allocation beyond it.
	for range 2 {
		if f.Truncate(size) != nil {
			return held
		}
	}
	return size
}

// extend allocates what the budget allows, and returns what is then held.
func (l *Log) extend(held, need sizes, budget int64) (sizes, error) {
	s := &l.space
	want := s.plan(held, need, budget)
	was := held
	var logErr, spareErr error
	if s.spare != nil {
		held.spare, spareErr = reserve(s.spare, held.spare, want.spare)
	}
	held.log, logErr = reserve(l.file, held.log, want.log)
	l.mu.Lock()
	defer l.mu.Unlock()
	s.logUnsynced = s.logUnsynced || held.log > was.log
	s.spareUnsynced = s.spareUnsynced || held.spare > was.spare
	return held, cmp.Or(logErr, spareErr)
}

// reserve raises a file's allocation from held to want, and returns how far it got.
func reserve(f File, held, want int64) (int64, error) {
	if want <= held {
		return held, nil
	}
	// What a file is said to hold may include the file system's own blocks.
	from := max(held-headroom, 0)
	err := f.Reserve(from, want-from)
	if err == nil {
		return want, nil
	}
	allocated, _ := f.Allocated()
	return min(max(held, allocated), want), err
}

// syncSpare needs syncing held. It leaves a spare that is being written alone, since
// the kernel reports a lost write to one sync only.
func (l *Log) syncSpare() {
	s := &l.space
	l.mu.Lock()
	spare, unnamed := s.spare, s.spareUnnamed
	due := s.spareUnsynced && spare != nil && l.rewrite == nil
	if due {
		s.spareUnsynced, s.spareUnnamed = false, false
	}
	l.mu.Unlock()
	if !due {
		return
	}
	err := spare.Sync()
	if err == nil && unnamed {
		err = l.disk.SyncDir(l.path)
	}
	if err != nil { // no record depends on it, so it only waits for the next sync
		l.mu.Lock()
		defer l.mu.Unlock()
		s.spareUnsynced, s.spareUnnamed = true, unnamed
	}
}
