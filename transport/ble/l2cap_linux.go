package ble

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tines/tines/wire"
)

const (
	psm = 0x008D

	// Options at SOL_BLUETOOTH, which x/sys does not name.
	optSendMTU    = 12
	optReceiveMTU = 13

	// stallTimeout gives up on a peer that is connected but reads nothing.
	stallTimeout = 30 * time.Second
)

// l2cap is an LE credit-based socket. The net package refuses the family, but
// an os.File gives it the poller.
type l2cap struct{ *os.File }

func (a address) sockaddr(psm uint16) *unix.SockaddrL2 {
	kind := uint8(unix.BDADDR_LE_PUBLIC)
	if a.random {
		kind = unix.BDADDR_LE_RANDOM
	}
	return &unix.SockaddrL2{PSM: psm, Addr: a.mac, AddrType: kind}
}

// newL2CAP binds a socket to an adapter, then runs start on it.
func newL2CAP(local address, psm uint16, start func(fd int) error) (l2cap, error) {
	fd, err := unix.Socket(unix.AF_BLUETOOTH, unix.SOCK_SEQPACKET|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, unix.BTPROTO_L2CAP)
	if err != nil {
		return l2cap{}, os.NewSyscallError("socket", err)
	}
	if err = os.NewSyscallError("bind", unix.Bind(fd, local.sockaddr(psm))); err == nil {
		// Only a bound socket that is not yet connected takes this.
		mtu := binary.NativeEndian.AppendUint16(nil, wire.MaxFrame)
		err = os.NewSyscallError("setsockopt", unix.SetsockoptString(fd, unix.SOL_BLUETOOTH, optReceiveMTU, string(mtu)))
	}
	if err == nil {
		err = start(fd)
	}
	if err != nil {
		unix.Close(fd)
		return l2cap{}, err
	}
	return l2cap{os.NewFile(uintptr(fd), "l2cap")}, nil
}

func listenL2CAP(local address) (l2cap, error) {
	return newL2CAP(local, psm, func(fd int) error { return os.NewSyscallError("listen", unix.Listen(fd, maxUnproven)) })
}

func (s l2cap) accept() (from address, accepted l2cap, err error) {
	raw, err := s.SyscallConn()
	if err != nil {
		return from, accepted, err
	}
	var fd int
	var remote unix.Sockaddr
	waitErr := raw.Read(func(listener uintptr) bool {
		fd, remote, err = unix.Accept4(int(listener), unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC)
		return !errors.Is(err, unix.EAGAIN)
	})
	if err = cmp.Or(waitErr, err); err != nil {
		return from, accepted, err
	}
	peer := remote.(*unix.SockaddrL2)
	slices.Reverse(peer.Addr[:]) // x/sys reverses an address on its way in, but not out
	return address{peer.Addr, peer.AddrType == unix.BDADDR_LE_RANDOM}, l2cap{os.NewFile(uintptr(fd), "l2cap")}, nil
}

func dialL2CAP(ctx context.Context, local, remote address) (socket, error) {
	s, err := newL2CAP(local, 0, func(fd int) error {
		if err := unix.Connect(fd, remote.sockaddr(psm)); !errors.Is(err, unix.EINPROGRESS) {
			return os.NewSyscallError("connect", err)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = s.SetWriteDeadline(time.Now()) })()
	raw, err := s.SyscallConn()
	if err == nil {
		var connectErr error
		err = raw.Write(func(fd uintptr) bool {
			if code, _ := unix.GetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_ERROR); code != 0 {
				connectErr = os.NewSyscallError("connect", unix.Errno(code))
				return true
			}
			_, err := sendMTU(fd) // being writable does not prove that the channel is up
			return err == nil
		})
		err = cmp.Or(err, connectErr)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func sendMTU(fd uintptr) (int, error) {
	// The option is 16 bits wide, and this is the getter that returns raw bytes.
	value, err := unix.GetsockoptInet4Addr(int(fd), unix.SOL_BLUETOOTH, optSendMTU)
	return int(binary.NativeEndian.Uint16(value[:])), err
}

func (s l2cap) MTU() (mtu int, err error) {
	raw, err := s.SyscallConn()
	if err != nil {
		return 0, err
	}
	controlErr := raw.Control(func(fd uintptr) { mtu, err = sendMTU(fd) })
	return mtu, cmp.Or(controlErr, err)
}

func (s l2cap) Write(packet []byte) (int, error) {
	_ = s.SetWriteDeadline(time.Now().Add(stallTimeout))
	return s.File.Write(packet)
}
