package udp

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/tines/tines/transport/internal/outbox"
	"github.com/tines/tines/wire"
)

const (
	// receiveQueue is several peers' windows.
	receiveQueue = 512
	// frameQueue is short, so that an alarm waits behind little.
	frameQueue = 64
	// beaconQueue takes a beacon for every stranger at once.
	beaconQueue = maxUnproven
	// socketBuffer is asked for; the kernel grants what its limit allows.
	socketBuffer = 4 << 20
)

// route is a way to send to an address. The kernel chooses what is left zero.
type route struct {
	remote netip.AddrPort
	local  netip.Addr
	nic    int
}

// arrival is where a datagram came to.
type arrival struct {
	local netip.Addr
	// wire is the interface, if the datagram was a broadcast that no router passes on.
	wire int
}

type incoming struct {
	arrival
	from      netip.AddrPort
	data      []byte
	discovery bool // it came to the discovery port
}

type outgoing struct {
	route
	data []byte
}

// sockets does the link's I/O on goroutines, so that Poll and Send never wait.
type sockets struct {
	data, discovery *net.UDPConn
	in              chan incoming
	frames, beacons *outbox.Outbox[outgoing]
	wake            func()
	refusal         atomic.Pointer[error] // a send that the system forbade

	ctx     context.Context
	cancel  context.CancelFunc
	workers sync.WaitGroup
}

// listen opens a socket that reports arrivals. A shared port is heard by every node on a machine.
func listen(network string, at netip.AddrPort, shared bool) (*net.UDPConn, error) {
	var config net.ListenConfig
	if shared {
		config.Control = func(_, _ string, raw syscall.RawConn) error {
			return enable(raw, syscall.SOL_SOCKET, syscall.SO_REUSEADDR)
		}
	}
	opened, err := config.ListenPacket(context.Background(), network, at.String())
	if err != nil {
		return nil, err
	}
	conn := opened.(*net.UDPConn)
	if err := reportArrivals(conn); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

// enable turns a socket option on.
func enable(raw syscall.RawConn, level, option int) error {
	var optionErr error
	err := raw.Control(func(fd uintptr) { optionErr = syscall.SetsockoptInt(int(fd), level, option, 1) })
	return errors.Join(err, optionErr)
}

func (s *sockets) open(config Config, wake func()) (err error) {
	at, _ := config.listenAddr()
	if s.data, err = listen("udp", at, false); err != nil {
		return fmt.Errorf(`%w; choose another address or port with "listen"`, err)
	}
	if config.discovers() {
		at = netip.AddrPortFrom(netip.IPv4Unspecified(), uint16(config.DiscoveryPort))
		if s.discovery, err = listen("udp4", at, true); err != nil {
			s.data.Close()
			return fmt.Errorf(`%w; choose another port for the whole fleet with "discovery_port"`, err)
		}
	}
	_ = s.data.SetReadBuffer(socketBuffer)
	s.in, s.wake = make(chan incoming, receiveQueue), wake
	s.frames, s.beacons = outbox.New[outgoing](frameQueue, wake), outbox.New[outgoing](beaconQueue, wake)
	s.ctx, s.cancel = context.WithCancel(context.Background())
	s.workers.Go(func() { s.frames.Drain(s.ctx, s.write) })
	s.workers.Go(func() { s.beacons.Drain(s.ctx, s.write) })
	s.workers.Go(func() { s.read(s.data) })
	if s.discovery != nil {
		s.workers.Go(func() { s.read(s.discovery) })
	}
	return nil
}

func (s *sockets) read(conn *net.UDPConn) {
	buf := make([]byte, wire.MaxFrame+1) // so that a longer one is seen to be too long
	control := make([]byte, controlLen)
	for {
		n, controlN, _, from, err := conn.ReadMsgUDPAddrPort(buf, control)
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			continue
		}
		select {
		case s.in <- incoming{readArrival(control[:controlN]), unmap(from), slices.Clone(buf[:n]), conn != s.data}:
			s.wake()
		case <-s.ctx.Done():
			return
		}
	}
}

func unmap(addr netip.AddrPort) netip.AddrPort {
	return netip.AddrPortFrom(addr.Addr().Unmap(), addr.Port())
}

// write takes a missing route as being out of range, but notes a firewall.
func (s *sockets) write(o outgoing) {
	_, _, err := s.data.WriteMsgUDPAddrPort(o.data, o.control(), o.remote)
	if err != nil && o.local.IsValid() && o.nic == 0 && !errors.Is(err, os.ErrPermission) {
		// The address that was called may no longer be ours.
		_, err = s.data.WriteToUDPAddrPort(o.data, o.remote)
	}
	if errors.Is(err, os.ErrPermission) {
		s.refusal.Store(new(err))
	}
}

func (s *sockets) close() error {
	s.cancel()
	err := s.data.Close()
	if s.discovery != nil {
		err = errors.Join(err, s.discovery.Close())
	}
	s.workers.Wait()
	return err
}
