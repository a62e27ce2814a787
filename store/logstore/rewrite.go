package logstore

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/tines/tines/store"
)

const copyBatch = 2048 // records

// rewrite is a compaction under way. It copies the records that were live at
// its start, then everything appended since, as it is. The log stays in use.
type rewrite struct {
	log      *Log
	old, new *appender
	in       *reader // of the old file

	// The log at the start.
	header           header
	clockRecord      clockRecord
	records          int
	liveSize, growth int64
	from             int64  // where it ended
	borrows          bool   // the spare was too small for it
	unsynced         []byte // its last bytes, which a full disk may never take

	copied int64 // how far the old file has been copied
	shift  int64 // how far the records after from move
	moved  []move
}

type move struct {
	key    store.Key
	extent extent
}

// run fails only while the old file is still the log.
func (w *rewrite) run() error {
	if err := w.copyLive(); err != nil {
		return err
	}
	w.new.add(w.header, w.clockRecord.append(w.new.tail))
	w.shift = w.new.end() - w.from
	// What a reused file held before still has good checksums.
	if err := zeroFrom(w.new, w.new.synced); err != nil {
		return err
	}
	if err := w.copySynced(); err != nil {
		return err
	}
	if err := w.new.Sync(); err != nil {
		return err
	}

	// From here nothing more becomes durable in the old file, so the new can catch up.
	l := w.log
	l.syncing.Lock()
	defer l.syncing.Unlock()
	if err := w.copySynced(); err != nil {
		return err
	}
	if _, err := w.new.WriteAt(bytes.Repeat(l.header.page(), 2), 0); err != nil {
		return err
	}
	if err := l.copyOwner(); err != nil {
		return err
	}
	if err := w.new.Sync(); err != nil {
		return err
	}

	l.allocating.Lock()
	defer l.allocating.Unlock()
	if err := w.replace(); err != nil {
		return err
	}
	if l.space.spare == nil {
		w.old.Close()
	}
	l.allocate()
	return nil
}

func (w *rewrite) copyLive() error {
	synced := io.NewSectionReader(w.in, 0, w.from-int64(len(w.unsynced)))
	in := bufio.NewReaderSize(io.MultiReader(synced, bytes.NewReader(w.unsynced)), 256<<10)
	w.moved = make([]move, 0, w.records)
	var at int64
	var batch []slot
	for after := store.Key(0); ; after = batch[len(batch)-1].key {
		if batch = w.nextBatch(batch[:0], after); len(batch) == 0 {
			return nil
		}
		for _, s := range batch {
			if _, err := in.Discard(int(s.extent.offset() - at)); err != nil {
				return err
			}
			at = s.extent.offset()
			record, err := in.Peek(s.extent.size())
			if err != nil {
				return err
			}
			// A record that has rotted must not be given a good checksum.
			if c := (change{}); w.header.recordAt(record, at) != nil && c.parse(record) {
				c.marks = s.marks
				w.moved = append(w.moved, move{s.key, w.new.add(w.header, c.append(w.new.tail))})
			}
		}
		if err := w.drain(); err != nil {
			return err
		}
	}
}

func (w *rewrite) nextBatch(batch []slot, after store.Key) []slot {
	w.log.mu.Lock()
	defer w.log.mu.Unlock()
	for s := w.log.dir.after(after); s != nil && s.extent.offset() < w.from && len(batch) < copyBatch; s = w.log.dir.after(s.key) {
		batch = append(batch, *s)
	}
	return batch
}

// copySynced copies what has become durable in the old file since the last copy.
// Damage there fails this compaction, and the next one skips it.
func (w *rewrite) copySynced() error {
	w.log.mu.Lock()
	synced := w.old.synced
	w.log.mu.Unlock()
	b := make([]byte, max(synced-w.copied, 0))
	if _, err := w.in.ReadAt(b, w.copied); err != nil {
		return err
	}
	for rest, offset := b, w.copied; len(rest) > 0; {
		record := w.header.recordAt(rest, offset)
		if record == nil {
			return fmt.Errorf("%w at byte %d", ErrDamaged, offset)
		}
		rest, offset = rest[len(record):], offset+int64(len(record))
	}
	w.reseal(b)
	return w.drain()
}

// reseal adds the old file's next records to the new one's tail.
func (w *rewrite) reseal(records []byte) {
	w.copied += int64(len(records))
	for len(records) > 0 {
		n := recordLen(records)
		w.new.add(w.header, append(w.new.tail, records[:n]...))
		records = records[n:]
	}
}

// uncopied returns the rest of the old file's tail. It needs syncing and mu held.
func (w *rewrite) uncopied() []byte { return w.old.tail[w.copied-w.old.synced:] }

// write gives the kernel the new file's tail.
func (w *rewrite) write() error {
	n, err := w.new.WriteAt(w.new.tail, w.new.synced)
	w.new.flushed = n
	return err
}

// drain writes the tail and forgets it with no sync: any failure abandons the file.
func (w *rewrite) drain() error {
	if err := w.write(); err != nil {
		return err
	}
	w.new.release(w.new.end())
	return nil
}

// replace gives the new file the log's name, once it has all that was flushed to the old.
func (w *rewrite) replace() error {
	l := w.log
	l.writing.Lock()
	defer l.writing.Unlock()
	l.mu.Lock()
	recent := w.uncopied()
	l.mu.Unlock()
	w.reseal(recent)
	if err := w.write(); err != nil {
		return err
	}
	spare, err := w.rename()
	if err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	w.reseal(w.uncopied())
	w.moveSlots()
	w.new.renamed, w.new.inherited = true, max(w.old.unsynced()-len(w.new.tail), 0)
	l.file, l.rewrite = w.new, nil
	l.dir.growth -= w.growth
	// The old file's space counts as the spare's, which has it or is about to allocate it.
	s := &l.space
	s.spare, s.spareDirty = spare, spare != nil
	s.held = sizes{log: s.held.spare, spare: s.held.log}
	l.stats.BytesWritten += uint64(w.new.synced) + uint64(w.new.flushed)
	l.stats.Syncs += 2
	l.stats.Compactions++
	return nil
}

// rename returns the old file if that has become the spare, as it does on a low disk.
func (w *rewrite) rename() (File, error) {
	l := w.log
	if named, err := w.new.IsAt(l.path + spareSuffix); !named {
		return nil, cmp.Or(err, errSpareReplaced)
	}
	err := l.checkPath()
	gone := errors.Is(err, errGone)
	if err != nil && !gone {
		return nil, err
	}
	if l.low() && !w.borrows && !w.old.holed && !gone {
		if err := l.disk.Exchange(l.path+spareSuffix, l.path); !errors.Is(err, errors.ErrUnsupported) {
			return w.old.File, err
		}
	}
	return nil, l.disk.Rename(l.path+spareSuffix, l.path)
}

// moveSlots points the directory at the new file.
func (w *rewrite) moveSlots() {
	l, moved := w.log, w.moved
	for i := range l.dir.slots {
		s := &l.dir.slots[i]
		for len(moved) > 0 && moved[0].key < s.key {
			moved = moved[1:]
		}
		switch {
		case s.extent == 0:
		case s.extent.offset() >= w.from:
			s.extent = extentOf(s.extent.offset()+w.shift, s.extent.size())
		case len(moved) > 0 && moved[0].key == s.key:
			l.dir.liveBytes += int64(moved[0].extent.size() - s.extent.size())
			s.extent = moved[0].extent
		default:
			l.noteDamage(s.key)
			l.dir.forget(s)
		}
	}
}
