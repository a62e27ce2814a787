package bootclock

import (
	"time"

	"golang.org/x/sys/unix"
)

// Now returns the time since the boot.
func Now() time.Duration {
	var ts unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &ts) // fails only for an unknown clock
	return time.Duration(ts.Nano())
}
