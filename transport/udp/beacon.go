package udp

import (
	"encoding/binary"
	"net/netip"

	"github.com/tines/tines/wire"
)

const (
	// beaconPrefix is a mark and this format's version.
	beaconPrefix = "tb\x01"
	shortLen     = len(beaconPrefix) + 1 + 8 + len(wire.NodeID{})
	stampAt      = shortLen + 4
	// fullLen pays for an answer and a few handshakes: a keyed link sends a
	// stranger no more than it got.
	fullLen = 256
)

type beaconKind uint8

const (
	announcement beaconKind = iota // to the LAN; answered by those to whom it is news
	call                           // to one address; always answered
	answer
)

// beacon says that a link is at the address that it came from. A full one also has
// a beat, a stamp if its link is keyed, and padding.
type beacon struct {
	kind beaconKind
	// instance is drawn when the link opens, so it shows a restart.
	instance uint64
	// id is zero on a keyed link.
	id wire.NodeID
	// beat counts the instance's rounds of beacons from 1. It is 0 in a short beacon.
	beat uint32
}

// stamper is a keyed link that can show a message to be from its fleet.
type stamper interface {
	AppendStamp(dst, message []byte) []byte
	// CheckStamp allows for padding after the stamp.
	CheckStamp(stamp, message []byte) bool
}

func (b beacon) short() []byte {
	packet := append(make([]byte, 0, fullLen), beaconPrefix...)
	packet = append(packet, byte(b.kind))
	packet = binary.BigEndian.AppendUint64(packet, b.instance)
	return append(packet, b.id[:]...)
}

// full takes a nil stamper on an open link.
func (b beacon) full(by stamper, source netip.Addr) []byte {
	packet := binary.BigEndian.AppendUint32(b.short(), b.beat)
	if by != nil {
		packet = by.AppendStamp(packet, b.stamped(source))
	}
	return packet[:fullLen]
}

// stamped returns what a stamp covers. A call may pass through NAT, so it leaves out the source.
func (b beacon) stamped(source netip.Addr) []byte {
	message := binary.BigEndian.AppendUint32(b.short(), b.beat)
	if b.kind == announcement {
		message = append(message, source.AsSlice()...)
	}
	return message
}

func parseBeacon(packet []byte) (beacon, bool) {
	if len(packet) < shortLen || string(packet[:len(beaconPrefix)]) != beaconPrefix {
		return beacon{}, false
	}
	body := packet[len(beaconPrefix):]
	b := beacon{kind: beaconKind(body[0]), instance: binary.BigEndian.Uint64(body[1:]), id: wire.NodeID(body[9:])}
	if len(packet) >= fullLen {
		b.beat = binary.BigEndian.Uint32(packet[shortLen:])
	}
	return b, b.kind <= answer
}
