package logstore

import (
	"encoding/hex"
	"errors"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tines/tines/internal/bootclock"
)

// BootID implements Clock.
func (SystemClock) BootID() [16]byte { return bootID() }

var bootID = sync.OnceValue(func() (id [16]byte) {
	text, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	b, _ := hex.DecodeString(strings.ReplaceAll(strings.TrimSpace(string(text)), "-", ""))
	copy(id[:], b)
	return id
})

// Uptime implements Clock.
func (SystemClock) Uptime() time.Duration { return bootclock.Now() }

func synchronised() bool {
	state, err := unix.Adjtimex(&unix.Timex{})
	return err == nil && state != unix.TIME_ERROR
}

func (f osFile) Reserve(offset, n int64) error { return f.fallocate(0, offset, n) }

func (f osFile) Punch(offset, n int64) error {
	return f.fallocate(unix.FALLOC_FL_PUNCH_HOLE, offset, n)
}

func (f osFile) fallocate(mode uint32, offset, n int64) error {
	for {
		err := unix.Fallocate(int(f.Fd()), mode|unix.FALLOC_FL_KEEP_SIZE, offset, n)
		if !errors.Is(err, unix.EINTR) {
			return os.NewSyscallError("fallocate", err)
		}
	}
}

func (osDisk) Exchange(a, b string) error {
	err := unix.Renameat2(unix.AT_FDCWD, a, unix.AT_FDCWD, b, unix.RENAME_EXCHANGE)
	if errors.Is(err, unix.EINVAL) {
		return errors.ErrUnsupported
	}
	return os.NewSyscallError("renameat2", err)
}
