package logstore

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"syscall"

	"github.com/tines/tines/store"
	"github.com/tines/tines/wire"
)

const (
	minGarbage   = 256 << 10
	compactRetry = 10_000 // ticks
)

func (l *Log) compactIfDue(now wire.Tick) {
	l.mu.Lock()
	need := l.need()
	due := !l.compacting && l.unwritable == nil && now >= l.compactAfter && need.log-need.spare >= l.worthCompacting()
	l.compacting = l.compacting || due
	l.mu.Unlock()
	if due {
		l.start(func() {
			l.runCompaction(now)
			l.compactIfDue(now) // much may have been deleted meanwhile
		})
	}
}

// worthCompacting returns how many dead bytes pay for a compaction: the less room, the fewer.
func (l *Log) worthCompacting() int64 {
	usual := max(l.dir.liveBytes*7/8, minGarbage)
	switch {
	case errors.Is(l.file.fault, store.ErrFull):
		return headroom / 2
	case l.space.shortage != nil:
		return min(max(l.room(), l.dir.liveBytes/64, headroom/2), l.space.step(), usual)
	}
	return usual
}

// runCompaction does nothing if the log was closed while it waited for its turn.
func (l *Log) runCompaction(now wire.Tick) {
	l.rewriting.Lock()
	defer l.rewriting.Unlock()
	l.mu.Lock()
	closed := l.unwritable != nil
	l.mu.Unlock()
	if closed {
		return
	}
	err := l.compact()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.compacting, l.stats.Fault = false, nil
	if err != nil {
		l.compactAfter, l.stats.Fault = now+compactRetry, fmt.Errorf("cannot compact the log: %w", explain(err))
	}
}

// compact rewrites the log into the spare, which then takes its name.
func (l *Log) compact() error {
	w, err := l.beginRewrite()
	if err != nil {
		return err
	}
	if err := w.run(); err != nil {
		l.abandonRewrite()
		return err
	}
	_ = l.commit() // a failure stands as the log's fault, and the next sync tries again
	l.allocateIfDue()
	return nil
}

func (l *Log) beginRewrite() (*rewrite, error) {
	l.syncing.Lock()
	defer l.syncing.Unlock()
	if err := l.checkPath(); err != nil && !errors.Is(err, errGone) {
		return nil, err
	}
	if l.file.renamed { // the spare may still be the log after a power cut
		if err := l.disk.SyncDir(l.path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	if err := l.ensureSpare(); err != nil {
		return nil, err
	}
	holesErr := l.makeRoomToCompact()
	l.allocating.Lock()
	defer l.allocating.Unlock()
	size, err := l.file.Size()
	if err != nil {
		return nil, err
	}
	s := &l.space
	l.mu.Lock()
	held, liveSize := s.held.spare, l.need().spare
	l.mu.Unlock()
	// With too small a spare it may borrow the last of the disk, as it gives back more.
	if liveSize > held+l.free() {
		return nil, cmp.Or[error](holesErr, syscall.ENOSPC)
	}

	l.mu.Lock()
	w := &rewrite{
		log: l, old: l.file, in: &reader{file: l.file, size: size}, new: &appender{File: s.spare, synced: dataStart},
		header: l.header, clockRecord: l.clockRecord, records: l.dir.live, liveSize: l.need().spare, growth: l.dir.growth,
		from: l.file.end(), copied: l.file.end(), borrows: liveSize > held,
	}
	l.rewrite = w
	tail := l.file.tail
	l.mu.Unlock()
	w.unsynced = bytes.Clone(tail)
	return w, nil
}

func (l *Log) abandonRewrite() {
	l.allocating.Lock()
	defer l.allocating.Unlock()
	l.mu.Lock()
	l.rewrite = nil
	l.mu.Unlock()
	l.space.spareDirty = true
	l.allocate()
}
