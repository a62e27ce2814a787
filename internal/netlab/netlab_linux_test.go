package netlab

import (
	"net"
	"net/netip"
	"testing"
	"time"

	"github.com/tines/tines/internal/testenv"
)

func TestAHostBehindNATIsSeenAsTheRouter(t *testing.T) {
	router := NewRouter(t)
	inside, outside := router.Attach(), router.Attach()
	router.Masquerade(inside)
	router.TC("qdisc add dev %s root tbf rate 1mbit burst 3k limit 20k", outside.Port)
	for _, addr := range []netip.Addr{outside.IPv4, outside.IPv6} {
		var listener net.Listener
		var err error
		outside.Do(func() { listener, err = net.Listen("tcp", netip.AddrPortFrom(addr, 0).String()) })
		testenv.Check(t, err)
		defer listener.Close()
		var caller net.Conn
		inside.Do(func() { caller, err = net.DialTimeout("tcp", listener.Addr().String(), 20*time.Second) })
		testenv.Check(t, err)
		defer caller.Close()
		called, err := listener.Accept()
		testenv.Check(t, err)
		defer called.Close()
		if from := called.RemoteAddr().(*net.TCPAddr).AddrPort().Addr().Unmap(); from != addr.Prev() {
			t.Errorf("the call came from %v, want %v", from, addr.Prev())
		}
	}
}
