package client

import (
	"time"

	"golang.org/x/sys/unix"
)

// BootMS reads the clock of Batch.BootMS, which counts from the machine's boot and through a suspend.
func BootMS() uint64 {
	var ts unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &ts) // fails only for an unknown clock
	return uint64(time.Duration(ts.Nano()).Milliseconds())
}
