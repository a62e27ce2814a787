package udp

import (
	"encoding/binary"
	"net"
	"net/netip"
	"syscall"

	"golang.org/x/sys/unix"
)

// controlLen has room for the arrival of an IPv4 datagram, told in both families' ways.
const controlLen = 128

// limitedBroadcast reaches every machine on the wire, whatever its netmask, and no further.
var limitedBroadcast = netip.AddrFrom4([4]byte{255, 255, 255, 255})

func broadcastAddr(netip.Prefix) netip.Addr { return limitedBroadcast }

// reportArrivals has the kernel say where each datagram came to.
func reportArrivals(conn *net.UDPConn) error {
	raw, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	if conn.LocalAddr().(*net.UDPAddr).IP.To4() == nil {
		if err := enable(raw, syscall.IPPROTO_IPV6, unix.IPV6_RECVPKTINFO); err != nil {
			return err
		}
	}
	return enable(raw, syscall.IPPROTO_IP, unix.IP_PKTINFO)
}

// readArrival reads the messages that reportArrivals asked for.
func readArrival(control []byte) (a arrival) {
	for len(control) > 0 {
		header, data, rest, err := unix.ParseOneSocketControlMessage(control)
		if err != nil {
			break
		}
		switch {
		case header.Level == unix.IPPROTO_IP && header.Type == unix.IP_PKTINFO && len(data) >= unix.SizeofInet4Pktinfo:
			// An in_pktinfo: the interface, our address, and the one in the header.
			a.local = netip.AddrFrom4([4]byte(data[4:]))
			if netip.AddrFrom4([4]byte(data[8:])) == limitedBroadcast {
				a.wire = int(binary.NativeEndian.Uint32(data))
			}
			return a
		case header.Level == unix.IPPROTO_IPV6 && header.Type == unix.IPV6_PKTINFO && len(data) >= unix.SizeofInet6Pktinfo:
			a.local = netip.AddrFrom16([16]byte(data))
		}
		control = rest
	}
	return a
}

// control returns the message that sends a datagram by this route.
func (r route) control() []byte {
	switch {
	case r.local.Is4():
		return unix.PktInfo4(&unix.Inet4Pktinfo{Ifindex: int32(r.nic), Spec_dst: r.local.As4()})
	case r.local.Is6():
		return unix.PktInfo6(&unix.Inet6Pktinfo{Addr: r.local.As16()})
	}
	return nil
}
