// Package hostport reads the network addresses in a link's config.
package hostport

import (
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
)

// Local reads an address to listen at: "10.0.0.7:80", "localhost:80" or ":80".
func Local(text string) (netip.AddrPort, error) {
	if port, ok := strings.CutPrefix(text, ":"); ok {
		text = "0.0.0.0:" + port // which the net package takes to mean IPv6 too
	} else if port, ok := strings.CutPrefix(text, "localhost:"); ok {
		text = "127.0.0.1:" + port
	}
	return netip.ParseAddrPort(text)
}

// Remote reads a name or an IP address to call, with or without a port.
func Remote(text string, defaultPort uint16) (host string, port uint16, ok bool) {
	if _, err := netip.ParseAddr(text); err == nil || !strings.Contains(text, ":") {
		text = net.JoinHostPort(text, strconv.Itoa(int(defaultPort)))
	}
	host, digits, err := net.SplitHostPort(text)
	number, portErr := strconv.ParseUint(digits, 10, 16)
	return host, uint16(number), err == nil && portErr == nil && number != 0 && host != "" && !strings.ContainsAny(host, " \t,/")
}

// IsWildcard reports whether host is 0.0.0.0 or ::, which a link can listen at but nobody can call.
func IsWildcard(host string) bool {
	ip, err := netip.ParseAddr(host)
	return err == nil && ip.Unmap().WithZone("").IsUnspecified()
}

// hostName matches labels joined by dots. The last is never all digits, as that of a mistyped address is.
var hostName = regexp.MustCompile(`^([\w-]+\.)*\d*[A-Za-z_-][\w-]*\.?$`)

// IsHost reports whether text is an IP address, or a name that could resolve.
func IsHost(text string) bool {
	_, err := netip.ParseAddr(text)
	return err == nil || hostName.MatchString(text)
}
