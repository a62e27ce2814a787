package daemontest

import (
	"net"
	"net/netip"
	"sync/atomic"
	"testing"

	"github.com/tines/tines/internal/testenv"
	"github.com/tines/tines/transport/links"
	"github.com/tines/tines/transport/udp"
)

// Relay joins two UDP links that both list it, until it is cut.
func Relay(t testing.TB, cut *atomic.Bool) links.Config {
	conn, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	testenv.Check(t, err)
	t.Cleanup(func() { conn.Close() })
	go func() {
		ends, buf := map[netip.AddrPort]bool{}, make([]byte, 2000)
		for n, from, err := conn.ReadFromUDPAddrPort(buf); err == nil; n, from, err = conn.ReadFromUDPAddrPort(buf) {
			ends[from] = true
			for to := range ends {
				if to != from && !cut.Load() {
					_, _ = conn.WriteToUDPAddrPort(buf[:n], to)
				}
			}
		}
	}()
	return links.Config{UDP: &udp.Config{Listen: "127.0.0.1:0", Peers: []string{conn.LocalAddr().String()}, BeaconMS: 300}}
}
