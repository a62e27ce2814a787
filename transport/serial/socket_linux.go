package serial

import (
	"errors"
	"syscall"

	"golang.org/x/sys/unix"
)

// limitRetransmission covers the times when keepalives stop because bytes are in flight.
func limitRetransmission(_, _ string, raw syscall.RawConn) error {
	var optionErr error
	err := raw.Control(func(fd uintptr) {
		optionErr = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, int(hostTimeout.Milliseconds()))
	})
	return errors.Join(err, optionErr)
}
