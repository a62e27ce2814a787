package logstore

import (
	"cmp"
	cryptorand "crypto/rand"
	"errors"
	"fmt"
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
	// NeverBlock is for a host that syncs from another goroutine. Put then never syncs,
	// but returns the standing fault, or ErrBacklog while over 16 MB are unsynced.
	NeverBlock bool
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
	// TornBytes follow the last whole record, as is usual after a power cut or a full disk.
	TornBytes int64 `json:"torn_bytes"`
	// Rescued says that the header was lost, and the records were read without it.
	// The log then has a new incarnation, and so new keys.
	Rescued bool `json:"rescued,omitempty"`
	// SetAside is where a file was moved that could not be rescued.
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
	// The log must not seem to be gone when the program changes its directory.
	if !filepath.IsAbs(path) {
		dir, err := os.Getwd()
		if err != nil {
			return nil, err
		}
		path = dir + "/" + path // Join would undo a ".." that follows a link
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
			l.report.damage(s.extent.offset(), int64(s.extent.size()))
		} else if err != nil && s.extent != 0 {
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
	l := &Log{
		path: path, disk: opts.Disk, clock: cmp.Or[Clock](opts.Clock, SystemClock{}), start: opts.Go, neverBlock: opts.NeverBlock,
		file: &appender{File: f}, damaged: map[store.Key]bool{},
	}
	if l.start == nil {
		l.start = l.compaction.Go
	}
	if size, _, err := l.disk.Space(path); err == nil {
		l.diskSize = size
	}
	if opts.ReadOnly {
		l.unwritable = ErrReadOnly
	}
	if err = l.recover(opts.Rand); err == nil {
		return l, nil
	}
	_ = l.closeFiles() // err says more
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
	opts.Disk.Remove(path + spareSuffix) // on a full disk, the new log needs its space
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
	in := &reader{file: l.file, size: size}
	weaker, err := l.readHeader(in, rng)
	if err != nil {
		return err
	}
	latestAt, err := l.replay(in)
	if err != nil {
		return err
	}
	l.file.holed = l.report.DamagedBytes >= blockSize
	if l.report.Rescued {
		l.header.boot = max(l.clockRecord.boot, l.bootOf(l.lastKey))
	}
	l.timeline = l.measureDowntime(latestAt)
	if l.unwritable == nil {
		if err := l.beginRun(weaker, rng); err != nil {
			return explain(err)
		}
	}
	r := &l.report
	r.Format, r.Incarnation, r.Boots = Format, l.header.incarnation, l.header.boot
	r.Records, r.FileBytes, r.LiveBytes = l.dir.live, size, l.dir.liveBytes
	return nil
}

// readHeader takes the better copy, and returns the number of the other.
func (l *Log) readHeader(in *reader, rng *rand.Rand) (weaker int, err error) {
	b := make([]byte, dataStart)
	if _, err := in.ReadAt(b, 0); err != nil {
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
		return 0, l.rescue(in, b, errors.Is(err0, errNoHeader) || errors.Is(err1, errNoHeader), rng)
	}
	if cmp.Or(err0, err1) != nil {
		l.report.damage(int64(weaker)*headerStride, int64(headerLen))
	}
	return weaker, nil
}

func (l *Log) beginRun(weakerHeader int, rng *rand.Rand) error {
	l.disk.Remove(l.path + ".compacting") // an earlier version may have left it
	l.findAllocations()
	// The last run may have died before a compaction's new names were durable.
	if err := l.disk.SyncDir(l.path); err != nil {
		return err
	}
	l.space.spareUnnamed = false
	if l.report.TornBytes > 0 {
		if err := l.cutTornTail(); err != nil {
			return err
		}
	}
	l.allocate()
	l.header.boot = max(l.header.boot, l.bootOf(l.lastKey))
	if err := l.countBoot(weakerHeader); err != nil {
		return err
	}
	// A copy of this log counts the same boots, so the counter starts at random.
	l.startKey = l.header.base() + store.Key(l.header.boot)<<wire.BootShift + store.Key(rng.Uint32N(1<<31))
	l.lastKey = l.startKey
	// An unknown gap must stay unknown until the node has noted it and synced.
	if l.timeline.known {
		m := l.readClocks(0)
		m.boot = l.header.boot
		l.appendClock(m)
	}
	l.space.logUnsynced = false
	l.syncSpare()
	return nil
}

func (l *Log) bootOf(key store.Key) uint32 { return uint32((key - l.header.base()) >> wire.BootShift) }
