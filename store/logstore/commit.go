package logstore

import (
	"errors"

	"github.com/tines/tines/store"
	"github.com/tines/tines/wire"
)

// keysAhead is more keys than can be handed out between two syncs.
const keysAhead = maxUnsynced

// Flush hands every change to the kernel, where it outlives this process but
// not a power cut. It waits for no sync, and is free if there is no change.
func (l *Log) Flush() error {
	l.mu.Lock()
	idle := l.file.flushed == len(l.file.tail)
	l.mu.Unlock()
	if idle {
		return nil
	}
	_, _, err := l.flush()
	return err
}

// flush returns how far the kernel has the file, and the last key in that.
func (l *Log) flush() (end int64, last store.Key, err error) {
	l.writing.Lock()
	defer l.writing.Unlock()
	l.mu.Lock()
	f := l.file
	b := f.tail[f.flushed:]
	end, last = f.end(), l.lastKey
	l.mu.Unlock()
	if len(b) == 0 {
		return end, last, nil
	}
	n, err := f.WriteAt(b, end-int64(len(b)))
	l.mu.Lock()
	defer l.mu.Unlock()
	l.stats.BytesWritten += uint64(n)
	if err != nil {
		f.fault = explain(err)
		return 0, 0, f.fault
	}
	f.flushed += n
	return end, last, nil
}

// Sync implements store.Store. It also records the time, so that ages carry on
// in the next run. After a failure, the next Sync writes everything again.
func (l *Log) Sync(now wire.Tick) error {
	m := l.readClocks(now)
	l.allocateIfDue()
	l.mu.Lock()
	if err := l.unwritable; err != nil {
		l.mu.Unlock()
		return err
	}
	m.boot, m.time = l.header.boot, max(m.time, l.clockRecord.time)
	// A node syncs before each step that must be durable, often with nothing new.
	// On a full disk, the passing of time alone must not use up the headroom.
	stale := m.time-l.clockRecord.time >= 1000 && l.room() > 0
	news := len(l.file.tail) > 0 || m.boot != l.clockRecord.boot || stale || (m.wall == 0) != (l.clockRecord.wall == 0)
	// A node that has had no room to note an unknown gap must be told of it again.
	unnoted := !l.timeline.known && l.lastKey == l.startKey && l.space.shortage != nil
	if news && !unnoted && l.file.fault == nil {
		l.appendClock(m)
	}
	l.mu.Unlock()
	err := l.save()
	l.compactIfDue(now)
	return err
}

func (l *Log) appendClock(m clockRecord) {
	l.clockRecord = m
	l.file.add(l.header, m.append(l.file.tail))
}

// commit makes what has been appended durable, and the allocations too.
func (l *Log) commit() error {
	l.syncing.Lock()
	defer l.syncing.Unlock()
	l.mu.Lock()
	f := l.file
	// A run that uses up its keys, and so perhaps its seqs, counts as two boots.
	lowOnKeys := l.unwritable == nil && l.bootOf(l.lastKey+keysAhead) > l.header.boot
	idle := len(f.tail) == 0 && f.fault == nil && !f.renamed && !l.space.logUnsynced
	l.space.logUnsynced = false
	l.mu.Unlock()
	if lowOnKeys {
		if err := l.countBoot(0); err != nil {
			return err
		}
	}
	step := l.syncTail
	if idle {
		step = l.confirmPath
	}
	if err := step(); err != nil {
		return err
	}
	l.syncSpare()
	return nil
}

// syncTail needs syncing held.
func (l *Log) syncTail() error {
	end, last, err := l.flush()
	if err != nil {
		return err
	}
	if err := l.file.Sync(); err != nil {
		return l.finishSync(0, 0, err)
	}
	if err := l.confirmPath(); err != nil {
		return err
	}
	if l.file.renamed {
		err = l.disk.SyncDir(l.path)
	}
	return l.finishSync(end, last, err)
}

// finishSync takes the outcome of a sync of the file up to end, and so up to the key last.
func (l *Log) finishSync(end int64, last store.Key, err error) error {
	l.writing.Lock()
	defer l.writing.Unlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.stats.Syncs++
	l.file.fault = explain(err)
	if err != nil {
		l.file.flushed = 0
		return l.file.fault
	}
	l.file.release(end)
	l.durableKey = last
	return nil
}

// countBoot raises the boot count in each copy of the header in turn, so that one
// is always whole and either alone is enough. No cut can take the count back.
// It needs syncing held.
func (l *Log) countBoot(first int) error {
	h := l.header
	h.boot++
	for i := range 2 {
		if _, err := l.file.WriteAt(h.page(), int64((first+i)%2)*headerStride); err != nil {
			return err
		}
		if err := l.file.Sync(); err != nil {
			return l.finishSync(0, 0, err)
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.header.boot = h.boot
	return nil
}

// Close syncs and closes the log. Call the node's Sync first, to record the time.
func (l *Log) Close() error {
	l.mu.Lock()
	writable := l.unwritable == nil
	l.unwritable = errClosed
	l.mu.Unlock()
	l.compaction.Wait()
	l.rewriting.Lock()
	defer l.rewriting.Unlock()
	if !writable {
		return l.closeFiles()
	}
	return errors.Join(l.commitOrRestore(), l.closeFiles())
}

func (l *Log) closeFiles() error {
	l.allocating.Lock()
	defer l.allocating.Unlock()
	if l.space.spare != nil {
		l.space.spare.Close()
	}
	return l.file.Close()
}

var errClosed = errors.New("the log is closed")
