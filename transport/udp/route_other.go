//go:build !linux

package udp

import (
	"encoding/binary"
	"net"
	"net/netip"
)

// Elsewhere than on Linux, the kernel chooses every datagram's source and interface.

const controlLen = 0

func reportArrivals(*net.UDPConn) error { return nil }
func readArrival([]byte) arrival        { return arrival{} }
func (route) control() []byte           { return nil }

func broadcastAddr(subnet netip.Prefix) netip.Addr {
	ip := subnet.Addr().As4()
	binary.BigEndian.PutUint32(ip[:], binary.BigEndian.Uint32(ip[:])|^uint32(0)>>subnet.Bits())
	return netip.AddrFrom4(ip)
}
