package tcp

import (
	"errors"
	"net"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	// maxUnsent keeps a backlog out of the kernel, where an alarm could not overtake it.
	maxUnsent = 4096
	// maxSegment fits every IPv4 path. By default Linux learns of a narrow hop only
	// by ICMP, and stalls for good where that is dropped.
	maxSegment = 536
)

// tune prepares a socket. Accepted ones take after their listener.
func tune(_, _ string, raw syscall.RawConn) error {
	var optErr error
	err := raw.Control(func(fd uintptr) {
		optErr = errors.Join(
			unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_NOTSENT_LOWAT, maxUnsent),
			unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_MAXSEG, maxSegment))
	})
	return errors.Join(err, optErr)
}

// write sends all of a record. Without MSG_EOR, the kernel would add it to the last
// one that waits, and take up to 64 kB in that way before it looked at maxUnsent.
func write(socket *net.TCPConn, record []byte) error {
	raw, err := socket.SyscallConn()
	if err != nil {
		return err
	}
	var sendErr error
	err = raw.Write(func(fd uintptr) (done bool) {
		for len(record) > 0 && sendErr == nil {
			switch n, err := unix.SendmsgN(int(fd), record, nil, nil, unix.MSG_EOR|unix.MSG_NOSIGNAL); {
			case errors.Is(err, unix.EAGAIN):
				return false
			case !errors.Is(err, unix.EINTR):
				record, sendErr = record[n:], err
			}
		}
		return true
	})
	return errors.Join(err, sendErr)
}
