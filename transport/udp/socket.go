package udp

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tines/tines/transport/internal/outbox"
	"github.com/tines/tines/wire"
)

const (
	// queueLen is several peers' windows, each way.
	queueLen = 512
	// socketBuffer is asked for; the kernel grants what its limit allows.
	socketBuffer = 4 << 20
)

type datagram struct {
	addr      netip.AddrPort
	data      []byte
	broadcast bool // it came to the discovery port
}

// sockets does the link's I/O on goroutines, so that Poll and Send never wait.
type sockets struct {
	data, discovery *net.UDPConn
	in              chan datagram
	out             *outbox.Outbox[datagram]
	wake            func()
	refusal         atomic.Pointer[error] // a send that the system forbade

	ctx     context.Context
	cancel  context.CancelFunc
	workers sync.WaitGroup
}

func (s *sockets) start(wake func()) {
	s.in, s.out, s.wake = make(chan datagram, queueLen), outbox.New[datagram](queueLen, wake), wake
	s.ctx, s.cancel = context.WithCancel(context.Background())
	_ = s.data.SetReadBuffer(socketBuffer)
	s.workers.Go(func() { s.out.Drain(s.ctx, s.write) })
	s.workers.Go(func() { s.read(s.data) })
	if s.discovery != nil {
		s.workers.Go(func() { s.read(s.discovery) })
	}
}

func (s *sockets) read(conn *net.UDPConn) {
	buf := make([]byte, wire.MaxFrame+1) // so that a longer one is seen to be too long
	for {
		n, from, err := conn.ReadFromUDPAddrPort(buf)
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			continue
		}
		select {
		case s.in <- datagram{netip.AddrPortFrom(from.Addr().Unmap(), from.Port()), slices.Clone(buf[:n]), conn != s.data}:
			s.wake()
		case <-s.ctx.Done():
			return
		}
	}
}

// write takes a missing route as being out of range, but notes a firewall.
func (s *sockets) write(d datagram) {
	if _, err := s.data.WriteToUDPAddrPort(d.data, d.addr); errors.Is(err, os.ErrPermission) {
		s.refusal.Store(new(err))
	}
}

// send queues a copy of a packet, and says false if there is no room.
func (s *sockets) send(to netip.AddrPort, packet []byte) bool {
	return s.out.Put(datagram{addr: to, data: slices.Clone(packet)})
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
