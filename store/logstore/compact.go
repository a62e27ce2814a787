package logstore

import (
	"bufio"
	"errors"
	"fmt"
	"io"

	"github.com/tines/tines/store"
	"github.com/tines/tines/wire"
)

const (
	compactSuffix = ".compacting"
	minGarbage    = 256 << 10
	compactRetry  = 10_000 // ticks
	copyBatch     = 2048   // records
)

func (l *Log) compactIfDue(now wire.Tick) {
	l.mu.Lock()
	garbage := l.file.end() - dataStart - l.dir.liveBytes
	due := !l.compacting && l.refusal == nil && now >= l.compactAfter && garbage >= max(l.dir.liveBytes*7/8, minGarbage)
	l.compacting = l.compacting || due
	l.mu.Unlock()
	if due {
		l.start(func() {
			l.runCompaction(now)
			l.compactIfDue(now) // much may have been deleted meanwhile
		})
	}
}

// runCompaction does nothing if the log was closed while it waited for its turn.
func (l *Log) runCompaction(now wire.Tick) {
	l.rewriting.Lock()
	defer l.rewriting.Unlock()
	l.mu.Lock()
	closed := l.refusal != nil
	l.mu.Unlock()
	if closed {
		return
	}
	err := l.compact()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.compacting, l.stats.Fault = false, nil
	if err != nil {
		l.compactAfter, l.stats.Fault = now+compactRetry, fmt.Errorf("cannot compact the log: %w", err)
	}
}

// rewrite is a compaction under way. It copies the records that were live at
// its start, then everything appended since, as it is. The log stays in use
// until the last step.
type rewrite struct {
	log      *Log
	old, new *appender
	header   header
	from     int64 // where the old file ended at the start
	copied   int64 // how far beyond that it has been copied
	shift    int64 // how far those later records move
	moved    []move
}

type move struct {
	key   store.Key
	place place
}

func (l *Log) compact() error {
	// On a full disk this fails, and what is not in the file is copied from memory.
	_ = l.commit(false)
	path := l.path + compactSuffix
	l.disk.Remove(path)
	f, err := l.disk.Open(path, false)
	if err != nil {
		return err
	}
	l.mu.Lock()
	w := &rewrite{log: l, old: l.file, new: &appender{File: f, synced: dataStart}, header: l.header,
		from: l.file.synced, copied: l.file.synced, moved: make([]move, 0, l.dir.live)}
	size, marker := dataStart+l.dir.liveBytes, l.marker
	l.mu.Unlock()

	if err = f.Reserve(0, size); err == nil {
		err = w.run(marker)
	}
	if err != nil {
		f.Close()
		l.disk.Remove(path)
		return err
	}
	return w.old.Close()
}

func (w *rewrite) run(m marker) error {
	if err := w.copyLive(); err != nil {
		return err
	}
	w.new.add(w.header, m.append(w.new.tail))
	l := w.log
	l.mu.Lock()
	w.shift = w.new.end() - w.from
	synced := w.old.synced
	l.mu.Unlock()
	if err := w.copyRecent(synced, nil); err != nil {
		return err
	}
	if err := w.new.Sync(); err != nil {
		return err
	}

	l.syncing.Lock()
	defer l.syncing.Unlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := w.copyRecent(w.old.synced, w.old.tail); err != nil {
		return err
	}
	for i := range int64(2) {
		if _, err := w.new.WriteAt(l.header.bytes(), i*headerStride); err != nil {
			return err
		}
	}
	if err := w.new.Sync(); err != nil {
		return err
	}
	if err := l.disk.Rename(l.path+compactSuffix, l.path); err != nil {
		return err
	}
	w.adopt()
	return nil
}

// write empties the new file's tail with no sync: any failure abandons the file.
func (w *rewrite) write() error {
	if err := w.new.flush(); err != nil {
		return err
	}
	return w.new.settle(w.new.end(), nil)
}

func (w *rewrite) copyLive() error {
	in := bufio.NewReaderSize(io.NewSectionReader(w.old, 0, w.from), 256<<10)
	var at int64
	var batch []slot
	for after := store.Key(0); ; after = batch[len(batch)-1].key {
		if batch = w.nextBatch(batch[:0], after); len(batch) == 0 {
			return nil
		}
		for _, s := range batch {
			if _, err := in.Discard(int(s.place.offset() - at)); err != nil {
				return err
			}
			at = s.place.offset()
			record, err := in.Peek(s.place.size())
			if err != nil {
				return err
			}
			// A record that has rotted must not be given a good checksum.
			if c := (change{}); w.header.recordAt(record, at) != nil && c.parse(record) {
				c.marks = s.marks
				w.moved = append(w.moved, move{s.key, w.new.add(w.header, c.append(w.new.tail))})
			}
		}
		if err := w.write(); err != nil {
			return err
		}
	}
}

func (w *rewrite) nextBatch(batch []slot, after store.Key) []slot {
	w.log.mu.Lock()
	defer w.log.mu.Unlock()
	for s := w.log.dir.after(after); s != nil && s.place.offset() < w.from && len(batch) < copyBatch; s = w.log.dir.after(s.key) {
		batch = append(batch, *s)
	}
	return batch
}

// copyRecent copies the old file up to synced, and then tail.
func (w *rewrite) copyRecent(synced int64, tail []byte) error {
	b := make([]byte, synced-w.copied, synced-w.copied+int64(len(tail)))
	if _, err := w.old.ReadAt(b, w.copied); err != nil && (len(b) > 0 || !errors.Is(err, io.EOF)) {
		return err
	}
	for b = append(b, tail...); len(b) > 0; {
		record := w.header.recordAt(b, w.copied)
		if record == nil {
			return fmt.Errorf("%w at byte %d", ErrDamaged, w.copied)
		}
		w.new.add(w.header, append(w.new.tail, record...))
		b, w.copied = b[len(record):], w.copied+int64(len(record))
	}
	return w.write()
}

// adopt makes the new file the log's.
func (w *rewrite) adopt() {
	l, moved := w.log, w.moved
	for i := range l.dir.slots {
		s := &l.dir.slots[i]
		for len(moved) > 0 && moved[0].key < s.key {
			moved = moved[1:]
		}
		switch {
		case s.place == 0:
		case s.place.offset() >= w.from:
			s.place = placeOf(s.place.offset()+w.shift, s.place.size())
		case len(moved) > 0 && moved[0].key == s.key:
			l.dir.liveBytes += int64(moved[0].place.size() - s.place.size())
			s.place = moved[0].place
		default:
			l.dir.forget(s)
		}
	}
	l.file = w.new
	l.stats.BytesWritten += w.old.bytesWritten
	l.stats.Syncs += 3
	l.stats.Compactions++
	// Until the rename is durable a power cut brings the old file back, so no sync may succeed.
	syncName := func() error { return l.disk.SyncDir(l.path) }
	if err := syncName(); err != nil {
		l.file.fault, l.file.syncName = explain(err), syncName
	}
}
