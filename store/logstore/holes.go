package logstore

import (
	"errors"
	"fmt"
	"slices"
	"syscall"

	"github.com/tines/tines/store"
)

// blockClass says what the loss of a block of the file would cost after a power cut.
type blockClass uint8

const (
	deadBlock   blockClass = iota
	changeBlock            // it changes a deleted record, which could come back
	liveBlock              // it has a live record, the latest marks of one, or the last clock record
)

// blocks is the class of each block that is wholly synced.
type blocks []blockClass

func (b blocks) raise(p extent, w blockClass) {
	for i := p.offset() / blockSize; i < int64(len(b)) && i*blockSize < p.offset()+int64(p.size()); i++ {
		b[i] = max(b[i], w)
	}
}

func (b blocks) expendableBytes() (n int64) {
	for _, w := range b {
		if w != liveBlock {
			n += blockSize
		}
	}
	return n
}

// makeRoomToCompact moves space from dead records to the spare, if the live ones
// would not fit otherwise. It needs syncing held, and the spare open.
func (l *Log) makeRoomToCompact() error {
	free := l.free()
	l.mu.Lock()
	need, held := l.need().spare, l.space.held.spare
	l.mu.Unlock()
	if need+blockSize <= held+free { // the block is for a clock record
		return nil
	}
	want := need + headroom
	b, err := l.classifyBlocks(want - held - free)
	if err != nil {
		return err
	}

	// Neither an allocation nor a flush may take the space before the spare does.
	l.allocating.Lock()
	defer l.allocating.Unlock()
	l.writing.Lock()
	defer l.writing.Unlock()
	s := &l.space
	for _, w := range []blockClass{deadBlock, changeBlock} {
		if err := l.punch(b, w, want-s.held.spare); err != nil {
			return fmt.Errorf("%w, and dead records cannot be given back: %w", syscall.ENOSPC, err)
		}
	}
	held, err = reserve(s.spare, s.held.spare, want)
	l.mu.Lock()
	defer l.mu.Unlock()
	s.held.spare = held
	return err
}

// classifyBlocks finds the class of each block, and fails unless it can spare so many bytes.
func (l *Log) classifyBlocks(lacking int64) (blocks, error) {
	l.mu.Lock()
	b := make(blocks, l.file.synced/blockSize)
	live := directory{slots: slices.Clone(l.dir.slots)}
	l.mu.Unlock()
	b.raise(extentOf(0, dataStart), liveBlock)
	var newestLive store.Key
	for _, s := range live.slots {
		if s.extent != 0 {
			b.raise(s.extent, liveBlock)
			newestLive = s.key
		}
	}
	if b.expendableBytes() < lacking {
		return nil, syscall.ENOSPC
	}
	size, err := l.syncWhatFits()
	if err != nil {
		return nil, err
	}
	newestStored, err := l.classifyChanges(b, &live, size)
	if err != nil {
		return nil, err
	}
	// A record may be dead only because of a newer one, which must then be durable.
	if newestStored < newestLive || b.expendableBytes() < lacking {
		return nil, syscall.ENOSPC
	}
	return b, nil
}

// syncWhatFits makes as much of the tail durable as the disk takes, and returns the file's size.
func (l *Log) syncWhatFits() (int64, error) {
	if _, _, err := l.flush(); err != nil && !errors.Is(err, store.ErrFull) {
		return 0, err
	}
	size, err := l.file.Size()
	if err != nil {
		return 0, err
	}
	if err := l.file.Sync(); err != nil {
		return 0, l.finishSync(0, 0, err)
	}
	return size, nil
}

// classifyChanges reads the file for what the directory cannot tell: where the marks,
// deletions and clock records are. It returns the last key that is in the file.
func (l *Log) classifyChanges(b blocks, live *directory, size int64) (newest store.Key, err error) {
	var clock extent
	marks := map[store.Key]extent{}
	_, err = l.header.scan(&reader{file: l.file, size: size}, &Report{}, func(record []byte, offset int64) bool {
		at := extentOf(offset, len(record))
		if kind(record[4]) == kindClock {
			clock = at
			return true
		}
		var c change
		if !c.parse(record) {
			return false
		}
		switch key := l.header.base() + c.key; {
		case c.kind == kindPut:
			newest = key
		case c.kind == kindMark && live.find(key) != nil:
			marks[key] = at
		default:
			b.raise(at, changeBlock)
		}
		return true
	})
	b.raise(clock, liveBlock)
	for _, at := range marks {
		b.raise(at, liveBlock)
	}
	return newest, err
}

// punch gives back blocks of one class, oldest first, until the disk has so many bytes free.
func (l *Log) punch(b blocks, w blockClass, free int64) error {
	for start := 0; start < len(b); {
		if b[start] != w {
			start++
			continue
		}
		lacking := free - l.free()
		if lacking <= 0 {
			return nil
		}
		end := start + 1
		for end < len(b) && b[end] == w && int64(end-start)*blockSize < lacking {
			end++
		}
		l.file.holed = true
		if err := l.file.Punch(int64(start)*blockSize, int64(end-start)*blockSize); err != nil {
			return err
		}
		start = end
	}
	return nil
}
