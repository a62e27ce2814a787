package logstore

import (
	"bufio"
	"bytes"
	"cmp"
	cryptorand "crypto/rand"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"

	"github.com/tines/tines/store"
	"github.com/tines/tines/wire"
)

// Options are the settings of Open. The zero value suits a robot.
type Options struct {
	// Clock defaults to SystemClock{}.
	Clock Clock
	// ReadOnly takes no lock and changes nothing, so it can read a log in use.
	ReadOnly bool
	// Disk defaults to the operating system's. With another, no real file is touched.
	Disk Disk
	// Rand gives every random draw, all of them during Open. The default is securely seeded.
	Rand *rand.Rand
	// Go starts a compaction, by default in a goroutine. It may queue the task: Close
	// does not wait for one that has not begun, which then does nothing.
	Go func(task func())
}

// Report is what reading a log found.
type Report struct {
	Format      int    `json:"format"`
	Incarnation uint16 `json:"incarnation"`
	Boots       uint32 `json:"boots"`
	Records     int    `json:"records"`
	FileBytes   int64  `json:"file_bytes"`
	LiveBytes   int64  `json:"live_bytes"`
	// DamagedBytes were skipped, in DamagedSpans places, the first at FirstDamage.
	DamagedBytes int64 `json:"damaged_bytes"`
	DamagedSpans int   `json:"damaged_spans"`
	FirstDamage  int64 `json:"first_damage"`
	// TornBytes follow the last whole record, as is usual after a power cut.
	TornBytes int64 `json:"torn_bytes"`
	// SetAside is where a file with no readable header was moved.
	SetAside string `json:"set_aside,omitempty"`
}

func (r *Report) damage(offset, n int64) {
	if r.DamagedSpans == 0 {
		r.FirstDamage = offset
	}
	r.DamagedSpans++
	r.DamagedBytes += n
}

// Open opens the log at path, and creates it if need be. It skips damaged
// records and cuts a torn tail. A file that is not a log is refused untouched.
func Open(path string, opts Options) (*Log, error) {
	if opts.Rand == nil {
		var seed [32]byte
		cryptorand.Read(seed[:])
		opts.Rand = rand.New(rand.NewChaCha8(seed))
	}
	if opts.Disk != nil {
		return open(path, opts)
	}
	opts.Disk = osDisk{}
	if !opts.ReadOnly {
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return nil, err
		}
	}
	// Compaction must replace the file, not a link to it.
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	return open(path, opts)
}

// Check reads every record of the log at path, and changes nothing.
func Check(path string) (Report, error) {
	l, err := Open(path, Options{ReadOnly: true})
	if err != nil {
		return Report{}, err
	}
	defer l.Close()
	var r store.Record
	for _, s := range l.dir.slots {
		if err := l.Get(s.key, &r); errors.Is(err, ErrDamaged) {
			l.report.damage(s.place.offset(), int64(s.place.size()))
		} else if err != nil && s.place != 0 {
			return l.report, err
		}
	}
	return l.report, nil
}

func open(path string, opts Options) (*Log, error) {
	f, err := opts.Disk.Open(path, opts.ReadOnly)
	if err != nil {
		return nil, err
	}
	l := &Log{path: path, disk: opts.Disk, start: opts.Go, clock: cmp.Or[Clock](opts.Clock, SystemClock{}), file: &appender{File: f}}
	if l.start == nil {
		l.start = l.compaction.Go
	}
	if size, _, err := l.disk.Space(path); err == nil {
		l.diskSize = size
	}
	if opts.ReadOnly {
		l.refusal = ErrReadOnly
	}
	if err = l.recover(opts.Rand); err == nil {
		return l, nil
	}
	defer f.Close()
	if errors.Is(err, errNoHeader) && !opts.ReadOnly {
		return replace(path, opts)
	}
	return nil, fmt.Errorf("%s: %w", path, err)
}

// replace starts afresh, and keeps a file whose salt is lost for a rescue by hand.
func replace(path string, opts Options) (*Log, error) {
	aside := fmt.Sprintf("%s.damaged-%08x", path, opts.Rand.Uint32())
	if err := opts.Disk.Rename(path, aside); err != nil {
		return nil, err
	}
	l, err := open(path, opts)
	if err == nil {
		l.report.SetAside = aside
	}
	return l, err
}

func (l *Log) recover(rng *rand.Rand) error {
	size, err := l.file.Size()
	if err != nil {
		return err
	}
	weaker, err := l.readHeader(size, rng)
	if err != nil {
		return err
	}
	latestAt, err := l.replay(size)
	if err != nil {
		return err
	}
	l.opening = l.measureDowntime(latestAt)
	if l.refusal == nil {
		if err := l.beginRun(weaker); err != nil {
			return explain(err)
		}
	}
	r := &l.report
	r.Format, r.Incarnation, r.Boots = Format, l.header.incarnation, l.header.boot
	r.Records, r.FileBytes, r.LiveBytes = l.dir.live, size, l.dir.liveBytes
	return nil
}

// readHeader takes the better copy, and returns the number of the other.
func (l *Log) readHeader(size int64, rng *rand.Rand) (weaker int, err error) {
	b := make([]byte, dataStart)
	if _, err := l.file.ReadAt(b, 0); err != nil && !errors.Is(err, io.EOF) {
		return 0, err
	}
	h0, err0 := parseHeader(b)
	h1, err1 := parseHeader(b[headerStride:])
	switch {
	case errors.Is(err0, ErrFormat):
		return 0, err0
	case err0 == nil && (err1 != nil || h0.boot >= h1.boot):
		l.header, weaker = h0, 1
	case err1 == nil:
		l.header = h1
	default:
		return 0, l.startOver(b, size, err0, err1, rng)
	}
	if cmp.Or(err0, err1) != nil {
		l.report.damage(int64(weaker)*headerStride, int64(headerLen))
	}
	return weaker, nil
}

// startOver decides what a file without a header is: new, ruined or foreign.
func (l *Log) startOver(head []byte, size int64, err0, err1 error, rng *rand.Rand) error {
	ours := errors.Is(err0, errNoHeader) || errors.Is(err1, errNoHeader)
	if !ours && !bytes.HasPrefix([]byte(magic), bytes.TrimRight(head, "\x00")) {
		if bytes.HasPrefix(head, []byte("TINESLOG")) {
			return fmt.Errorf("%w: it is a log of the Rust original; use a new log_path, and peers will refill it", ErrNotALog)
		}
		return ErrNotALog
	}
	// A power cut can leave a new file as part of a header, then zeros.
	rest := bufio.NewReader(io.NewSectionReader(l.file, dataStart, max(size-dataStart, 0)))
	for {
		switch c, err := rest.ReadByte(); {
		case errors.Is(err, io.EOF):
			l.header = newHeader(rng)
			return nil
		case err != nil:
			return err
		case c != 0 && ours:
			return errNoHeader
		case c != 0:
			return ErrNotALog
		}
	}
}

func (l *Log) beginRun(weakerHeader int) error {
	if l.report.TornBytes > 0 {
		if err := l.file.Truncate(l.file.synced); err != nil {
			return err
		}
	}
	l.header.boot = max(l.header.boot, l.bootOf(l.lastKey))
	if err := l.countBoot(weakerHeader); err != nil {
		return err
	}
	l.lastKey = l.header.base() + store.Key(l.header.boot)<<wire.BootShift
	l.disk.Remove(l.path + compactSuffix)
	// An unknown gap must stay unknown until the node has noted it and synced.
	if l.opening.known {
		m := l.readClocks(0)
		m.boot = l.header.boot
		l.mark(m)
	}
	return l.disk.SyncDir(l.path)
}

func (l *Log) bootOf(key store.Key) uint32 { return uint32((key - l.header.base()) >> wire.BootShift) }

// countBoot raises the boot count in each copy of the header in turn, so that one
// is always whole and either alone is enough. No cut can take the count back.
func (l *Log) countBoot(first int) error {
	h := l.header
	h.boot++
	for i := range 2 {
		page := append(h.bytes(), make([]byte, headerStride-headerLen)...)
		if _, err := l.file.WriteAt(page, int64((first+i)%2)*headerStride); err != nil {
			return err
		}
		if err := l.file.Sync(); err != nil {
			return l.file.settle(0, err)
		}
	}
	l.header.boot = h.boot
	return nil
}
