// Package logstore is a store.Store in one append-only file.
//
// It survives power cuts and damage, compacts itself in the background, counts
// boots so that no seq is used twice, and measures how long it was closed. Only
// a small directory and a cache are kept in memory.
package logstore

import (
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
	ErrDamaged  = errors.New("the log is damaged")
)

// Log is an open log. Its methods may be called at once from several goroutines,
// and a Sync holds up no other call. Only one goroutine may use Get's result.
type Log struct {
	path     string
	disk     Disk
	diskSize int64
	start    func(task func())
	clock    Clock
	report   Report
	opening  opening

	rewriting  sync.Mutex     // taken before syncing; held while a compaction runs
	syncing    sync.Mutex     // taken before mu; held while the file is synced or replaced
	compaction sync.WaitGroup // the log's own goroutines

	mu      sync.Mutex
	header  header
	file    *appender
	dir     directory
	lastKey store.Key
	marker  marker // the latest
	refusal error  // set if the log takes no changes: it is read-only or closed
	scratch [maxRecord]byte
	stats   Stats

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
	// Fault is why the log refuses new records, or else why it cannot compact.
	Fault error
}

// Stats returns the current figures.
func (l *Log) Stats() Stats {
	l.mu.Lock()
	defer l.mu.Unlock()
	s := l.stats
	s.Records, s.LiveBytes = l.dir.live, l.dir.liveBytes
	s.FileBytes, s.Unsynced = l.file.end(), len(l.file.tail)
	s.BytesWritten += l.file.bytesWritten
	if l.file.fault != nil {
		s.Fault = l.file.fault
	} else if l.file.noRoom != nil {
		s.Fault = l.file.noRoom
	}
	return s
}

// Report returns what Open found.
func (l *Log) Report() Report { return l.report }

// DiskSize returns the size of the file system that holds the log, or 0 if that is unknown.
func (l *Log) DiskSize() int64 { return l.diskSize }

// FirstSeq returns the first seq of this run, which no earlier run has used.
func (l *Log) FirstSeq() uint64 { return wire.FirstSeq(l.report.Incarnation, l.report.Boots) }

// Issued reports whether key can have come from this log, and not, say, from
// the one that a robot had before it was re-imaged.
func (l *Log) Issued(key store.Key) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.header.base() < key && uint64(key-l.header.base())>>wire.BootShift <= uint64(l.header.boot)
}

// Durable reports whether a record is held, and would survive a power cut.
func (l *Log) Durable(key store.Key) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	s := l.dir.find(key)
	return s != nil && s.place.offset() < l.file.synced && l.file.syncName == nil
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
	l.dir.add(slot{key: l.lastKey, marks: c.marks, place: l.file.add(l.header, r.Obs.Append(c.append(l.file.tail)))})
	return l.lastKey, nil
}

// makeRoom readies the log for one more record. It may let go of mu meanwhile.
func (l *Log) makeRoom() error {
	if l.refusal != nil {
		return l.refusal
	}
	// A run that uses up its 2³² keys, and so perhaps its seqs, counts as two boots.
	outOfKeys := uint32(l.lastKey+1) == 0
	if outOfKeys || l.file.fault != nil || len(l.file.tail) > maxUnsynced {
		l.mu.Unlock()
		err := l.commit(outOfKeys)
		l.mu.Lock()
		if err != nil {
			return err
		}
	}
	return l.file.reserve()
}

// Get implements store.Store.
func (l *Log) Get(key store.Key, r *store.Record) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	s := l.dir.find(key)
	if s == nil {
		return store.ErrNotFound
	}
	record := l.scratch[:s.place.size()]
	if err := l.file.read(record, s.place.offset()); err != nil {
		return err
	}
	var c change
	if l.header.recordAt(record, s.place.offset()) == nil || !c.parse(record) || r.Obs.Parse(c.obs) != nil {
		return fmt.Errorf("%s: %w at byte %d", l.path, ErrDamaged, s.place.offset())
	}
	r.Marks = s.marks
	r.Marks.At -= l.opening.origin
	return nil
}

// Marks implements store.MarkReader.
func (l *Log) Marks(key store.Key) (m store.Marks) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if s := l.dir.find(key); s != nil {
		m = s.marks
		m.At -= l.opening.origin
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
	case s == nil:
		return store.ErrNotFound
	case l.refusal != nil:
		return l.refusal
	case l.file.fault != nil && len(l.file.tail) > 2*maxUnsynced:
		return l.file.fault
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
		s.marks = c.marks
	}
}

func (l *Log) toLogTime(m store.Marks) store.Marks {
	m.At += l.opening.origin
	return m
}

// Next implements store.Store.
func (l *Log) Next(after store.Key) (store.Key, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if s := l.dir.after(after); s != nil {
		return s.key, true
	}
	return 0, false
}

// Flush hands every change to the kernel, where it outlives this process but
// not a power cut.
func (l *Log) Flush() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.file.flush()
}

// Sync implements store.Store. It also records the time, so that ages carry on
// in the next run. After a failure, the next Sync writes everything again.
func (l *Log) Sync(now wire.Tick) error {
	m := l.readClocks(now)
	l.mu.Lock()
	if err := l.refusal; err != nil {
		l.mu.Unlock()
		return err
	}
	m.boot, m.time = l.header.boot, max(m.time, l.marker.time)
	// A node syncs before each step that must be durable, often with nothing new.
	// On a full disk, the passing of time alone must not use up the headroom.
	stale := m.time-l.marker.time >= 1000 && l.file.noRoom == nil
	news := len(l.file.tail) > 0 || m.boot != l.marker.boot || stale || (m.wall == 0) != (l.marker.wall == 0)
	// A node that has had no room to note an unknown gap must be told of it again.
	unnoted := !l.opening.known && uint32(l.lastKey) == 0 && l.file.noRoom != nil
	if news && !unnoted && l.file.fault == nil {
		l.mark(m)
	}
	l.mu.Unlock()
	l.compactIfDue(now)
	return l.commit(false)
}

func (l *Log) mark(m marker) {
	l.marker = m
	l.file.add(l.header, m.append(l.file.tail))
}

// commit makes what has been appended durable.
func (l *Log) commit(countBoot bool) error {
	l.syncing.Lock()
	defer l.syncing.Unlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	if countBoot {
		if err := l.countBoot(0); err != nil {
			return err
		}
	}
	f := l.file
	if len(f.tail) == 0 && f.fault == nil {
		return nil
	}
	if err := f.flush(); err != nil {
		return err
	}
	end := f.end()
	l.mu.Unlock()
	err := f.sync()
	l.mu.Lock()
	l.stats.Syncs++
	return f.settle(end, err)
}

// Close syncs and closes the log. Call the node's Sync first, to record the time.
func (l *Log) Close() error {
	l.mu.Lock()
	l.refusal = errClosed
	l.mu.Unlock()
	l.compaction.Wait()
	l.rewriting.Lock()
	defer l.rewriting.Unlock()
	return errors.Join(l.commit(false), l.file.Close())
}

var errClosed = errors.New("the log is closed")
