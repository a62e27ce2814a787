package logstore

import (
	"errors"
	"math/rand/v2"
	"time"

	"github.com/tines/tines/internal/memdisk"
	"github.com/tines/tines/internal/must"
)

// newMemDisk returns a disk with a file "log" that holds image, unless that is nil.
func newMemDisk(image []byte) *memdisk.Disk {
	d := memdisk.New(64 << 20)
	if image != nil {
		f := must.Get(d.Open("log", false))
		must.Get(f.WriteAt(image, 0))
		must.Do(errors.Join(f.Sync(), f.Close(), d.SyncDir("log")))
	}
	return d
}

// loseUnsynced is the worst power cut.
func loseUnsynced(d *memdisk.Disk) *memdisk.Disk {
	d.PowerCut(rand.New(zeros{}))
	return d
}

type zeros struct{}

func (zeros) Uint64() uint64 { return 0 }

type fakeClock struct {
	boot   byte
	uptime time.Duration
	wall   time.Time // zero if untrusted
}

func (c *fakeClock) BootID() [16]byte        { return [16]byte{1, c.boot} }
func (c *fakeClock) Uptime() time.Duration   { return c.uptime }
func (c *fakeClock) Wall() (time.Time, bool) { return c.wall, !c.wall.IsZero() }
