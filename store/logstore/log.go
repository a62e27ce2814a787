// Package logstore is a store.Store in one append-only file.
//
// It survives power cuts and damage, compacts itself in the background, counts
// boots so that no seq is used twice, and measures how long it was closed. Only
// a small directory and a cache are kept in memory.
package logstore

import (
	"cmp"
	"errors"
	"fmt"
	"sync"

	"github.com/tines/tines/store"
	"github.com/tines/tines/wire"
)

// Errors that a Log returns, wrapped.
var (
	ErrNotALog  = errors.New("not a tines log")
	ErrFormat   = errors.New("the log is from a later version")
	ErrLocked   = errors.New("the log is in use by another process")
	ErrReadOnly = errors.New("the log is read-only")
	// ErrReplaced is the fault of a log whose path now names another file.
	ErrReplaced = errors.New("another file has taken the log's place, so nothing can be saved; restart to use that file, or move it away to keep the running log")
	// ErrBacklog is Put's answer under Options.NeverBlock when it needs a Sync first.
	ErrBacklog = errors.New("the disk is too far behind")
	// ErrDamaged is store.ErrDamaged.
	ErrDamaged error = store.ErrDamaged
)

// Log is an open log. Its methods may be called at once from several goroutines.
// Only Sync and Close wait for a sync, and Put unless Options.NeverBlock is set.
// Only one goroutine may use Get's result.
type Log struct {
	path       string
	disk       Disk
	diskSize   int64
	clock      Clock
	start      func(task func())
	neverBlock bool
	report     Report
	timeline   timeline
	foundKey   store.Key // the greatest that Open found
	startKey   store.Key // just below this run's first

	// The locks are taken in this order, and only the first two are held during a sync.
	// Replacing the file takes them all.
	rewriting  sync.Mutex // a compaction runs
	syncing    sync.Mutex // the file is synced
	allocating sync.Mutex // disk space is allocated or given back
	writing    sync.Mutex // the tail is written or shortened
	mu         sync.Mutex // guards what follows

	header      header
	file        *appender
	space       space
	dir         directory
	lastKey     store.Key
	durableKey  store.Key
	damaged     map[store.Key]bool // until deleted, even if a compaction has dropped the record
	clockRecord clockRecord        // the latest
	unwritable  error              // set if the log takes no changes: it is read-only or closed
	scratch     [maxRecord]byte
	stats       Stats

	compaction   sync.WaitGroup // the log's own goroutines
	rewrite      *rewrite
	compacting   bool
	compactAfter wire.Tick
}

var _ store.Store = (*Log)(nil)

// Stats describes a log. The counters start at 0 with each Open.
type Stats struct {
	Records int
	// FileBytes is the size of the file, and LiveBytes that of its current records.
	FileBytes, LiveBytes int64
	// Unsynced is the number of bytes that a power cut could lose.
	Unsynced                         int
	BytesWritten, Syncs, Compactions uint64
	// Damaged counts the records that Get or a compaction found damaged, each once.
	Damaged uint64
	// Fault is why the log refuses new records, or else why its room is tight, or
	// else why it cannot compact.
	Fault error
}

// Stats returns the current figures.
func (l *Log) Stats() Stats {
	l.mu.Lock()
	defer l.mu.Unlock()
	s := l.stats
	s.Records, s.LiveBytes = l.dir.live, l.dir.liveBytes
	s.FileBytes, s.Unsynced = l.file.end(), l.file.unsynced()
	s.Fault = cmp.Or(l.file.fault, l.space.shortage, s.Fault)
	return s
}

// Report returns what Open found.
func (l *Log) Report() Report { return l.report }

// DiskSize returns the size of the file system that holds the log, or 0 if that is unknown.
func (l *Log) DiskSize() int64 { return l.diskSize }

// FirstSeq returns the first seq of this run, which no earlier run has used. It is
// partly random, so that a copy of the log is most unlikely to use the same seqs.
func (l *Log) FirstSeq() uint64 {
	return wire.FirstSeq(l.report.Incarnation, l.report.Boots) + uint64(uint32(l.startKey))
}

// LastKey returns the last key handed out in this run, or else the run's start,
// which is above every earlier key and below every later one.
func (l *Log) LastKey() store.Key {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.lastKey
}

// LastKeyBefore returns the greatest key that Open found, deleted or not, or 0.
func (l *Log) LastKeyBefore() store.Key { return l.foundKey }

// Durable reports whether a record is held, and would survive a power cut.
func (l *Log) Durable(key store.Key) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return key <= l.durableKey && l.dir.find(key) != nil
}

// Cap implements store.Store.
func (l *Log) Cap() int { return 0 }

// Put implements store.Store. A full disk gives an error that wraps store.ErrFull.
func (l *Log) Put(r *store.Record) (store.Key, error) {
	if err := r.Obs.Check(); err != nil {
		return 0, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.makeRoom(); err != nil {
		return 0, err
	}
	l.lastKey++
	c := change{kind: kindPut, key: l.lastKey - l.header.base(), marks: l.toLogTime(r.Marks)}
	l.dir.add(slot{key: l.lastKey, marks: c.marks, extent: l.file.add(l.header, r.Obs.Append(c.append(l.file.tail)))})
	return l.lastKey, nil
}

// makeRoom readies the log for one more record. It may let go of mu meanwhile.
func (l *Log) makeRoom() error {
	if l.unwritable == nil && !l.neverBlock && l.awaitsSync() != nil {
		l.mu.Unlock()
		err := l.save()
		l.mu.Lock()
		if err != nil {
			return err
		}
	}
	if l.unwritable == nil && l.short() {
		l.allocateForPut()
	}
	switch {
	case l.unwritable != nil:
		return l.unwritable
	case l.neverBlock && l.awaitsSync() != nil:
		return l.awaitsSync()
	case l.room() == 0:
		return cmp.Or[error](l.space.shortage, store.ErrFull)
	}
	return nil
}

// awaitsSync returns the reason why no record can be added until a sync succeeds, if any.
func (l *Log) awaitsSync() error {
	switch {
	case l.file.fault != nil:
		return l.file.fault
	case len(l.file.tail) > maxUnsynced || l.bootOf(l.lastKey+1) > l.header.boot:
		return ErrBacklog
	}
	return nil
}

// allocateForPut lets go of mu to renew the allocations. While there is room it leaves that
// to whoever is at it, and after a failure to Sync.
func (l *Log) allocateForPut() {
	urgent := l.room() == 0
	if !urgent && (l.space.shortage != nil || !l.allocating.TryLock()) {
		return
	}
	l.mu.Unlock()
	defer l.mu.Lock()
	if urgent {
		l.allocateIfDue()
		return
	}
	defer l.allocating.Unlock()
	l.allocate()
}

// Get implements store.Store. A record that has rotted, or lies on a bad sector,
// gives an error that wraps ErrDamaged.
func (l *Log) Get(key store.Key, r *store.Record) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	s := l.dir.find(key)
	switch {
	case s == nil && l.damaged[key]:
		return fmt.Errorf("%s: %w", l.path, ErrDamaged)
	case s == nil:
		return store.ErrNotFound
	}
	record := l.scratch[:s.extent.size()]
	if err := l.file.read(record, s.extent.offset()); err != nil {
		return err
	}
	var c change
	if l.header.recordAt(record, s.extent.offset()) == nil || !c.parse(record) || l.header.base()+c.key != key || r.Obs.Parse(c.obs) != nil {
		l.noteDamage(key)
		return fmt.Errorf("%s: %w at byte %d", l.path, ErrDamaged, s.extent.offset())
	}
	r.Marks = s.marks
	r.Marks.At -= l.timeline.origin
	return nil
}

func (l *Log) noteDamage(key store.Key) {
	if !l.damaged[key] {
		l.damaged[key] = true
		l.stats.Damaged++
	}
}

// Marks implements store.MarkReader.
func (l *Log) Marks(key store.Key) (m store.Marks) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if s := l.dir.find(key); s != nil {
		m = s.marks
		m.At -= l.timeline.origin
	}
	return m
}

// Mark implements store.Store.
func (l *Log) Mark(key store.Key, m store.Marks) error {
	return l.amend(change{kind: kindMark, key: key, marks: l.toLogTime(m)})
}

// Delete implements store.Store.
func (l *Log) Delete(key store.Key) error { return l.amend(change{kind: kindDelete, key: key}) }

// amend works on a full disk too, since deleting is how room is made.
func (l *Log) amend(c change) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	s := l.dir.find(c.key)
	switch {
	case s == nil && !l.damaged[c.key]:
		return store.ErrNotFound
	case l.unwritable != nil:
		return l.unwritable
	case l.file.fault != nil && len(l.file.tail) > 2*maxUnsynced:
		return l.file.fault
	}
	if c.kind == kindDelete {
		delete(l.damaged, c.key)
	}
	if s == nil {
		return nil
	}
	l.apply(&c, s)
	c.key -= l.header.base()
	l.file.add(l.header, c.append(l.file.tail))
	return nil
}

func (l *Log) apply(c *change, s *slot) {
	if c.kind == kindDelete {
		l.dir.remove(s)
	} else {
		l.dir.mark(s, c.marks)
	}
}

func (l *Log) toLogTime(m store.Marks) store.Marks {
	m.At += l.timeline.origin
	return m
}

// Next implements store.Store.
func (l *Log) Next(after store.Key) (store.Key, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var next store.Key
	if s := l.dir.after(after); s != nil {
		next = s.key
	}
	// A record that a compaction dropped is still there for its owner to find damaged.
	for key := range l.damaged {
		if key > after && (next == 0 || key < next) {
			next = key
		}
	}
	return next, next != 0
}
