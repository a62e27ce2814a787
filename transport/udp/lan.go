package udp

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"path"
	"slices"
	"syscall"
	"time"
)

// subnets lists the IPv4 networks that discovery may use right now. Beacons are
// broadcast, which unlike multicast has no groups to rejoin when they change.
func subnets(patterns []string, listen netip.Addr) []netip.Prefix {
	const usable = net.FlagUp | net.FlagRunning | net.FlagBroadcast
	var found []netip.Prefix
	interfaces, _ := net.Interfaces() // none is reported as a problem
	for _, nic := range interfaces {
		matches := func(pattern string) bool { ok, _ := path.Match(pattern, nic.Name); return ok }
		if nic.Flags&usable != usable || len(patterns) > 0 && !slices.ContainsFunc(patterns, matches) {
			continue
		}
		addrs, _ := nic.Addrs() // it may have just gone
		for _, addr := range addrs {
			subnet, err := netip.ParsePrefix(addr.String())
			if err == nil && subnet.Addr().Is4() && subnet.Bits() < 31 &&
				(listen.IsUnspecified() || listen == subnet.Addr()) && !slices.Contains(found, subnet.Masked()) {
				found = append(found, subnet.Masked())
			}
		}
	}
	return found
}

func broadcastAddr(subnet netip.Prefix) netip.Addr {
	ip := subnet.Addr().As4()
	binary.BigEndian.PutUint32(ip[:], binary.BigEndian.Uint32(ip[:])|^uint32(0)>>subnet.Bits())
	return netip.AddrFrom4(ip)
}

// listenShared opens the discovery port, which every node on a machine hears.
func listenShared(port uint16) (*net.UDPConn, error) {
	config := net.ListenConfig{Control: func(_, _ string, raw syscall.RawConn) error {
		var optErr error
		err := raw.Control(func(fd uintptr) {
			optErr = syscall.SetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1)
		})
		return errors.Join(err, optErr)
	}}
	conn, err := config.ListenPacket(context.Background(), "udp4", fmt.Sprintf(":%d", port))
	if err != nil {
		return nil, err
	}
	return conn.(*net.UDPConn), nil
}

// resolution is the latest word on a listed peer's name.
type resolution struct {
	addrs []netip.AddrPort
	err   error
}

// resolve follows a name, which may appear or move. While it does not resolve,
// its last addresses stand.
func resolve(ctx context.Context, t target, report func(resolution)) {
	var last resolution
	for {
		ips, err := net.DefaultResolver.LookupNetIP(ctx, "ip", t.host)
		wait := 2 * time.Second
		last.err = err
		if err == nil {
			wait, last.addrs = 30*time.Second, nil
			for _, ip := range ips {
				last.addrs = append(last.addrs, netip.AddrPortFrom(ip.Unmap(), t.port))
			}
		}
		report(last)
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
	}
}
