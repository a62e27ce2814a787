package udp

import (
	"encoding/binary"

	"github.com/tines/tines/wire"
)

const (
	// beaconPrefix is a mark and this format's version.
	beaconPrefix = "tb\x01"
	beaconLen    = len(beaconPrefix) + 1 + 8 + len(wire.NodeID{})
	// paddedLen pays for an answer and a few handshakes: a keyed link sends a
	// stranger no more than it got.
	paddedLen = 256
)

type beaconKind uint8

const (
	announcement beaconKind = iota // to the LAN; answered by those to whom it is news
	call                           // to one address; always answered
	answer
)

// beacon says that a link is at the address that it came from.
type beacon struct {
	kind beaconKind
	// instance is drawn when the link opens, so it shows a restart.
	instance uint64
	// id is zero on a keyed link.
	id wire.NodeID
}

func (b beacon) marshal() []byte {
	packet := append(make([]byte, 0, paddedLen), beaconPrefix...)
	packet = append(binary.BigEndian.AppendUint64(append(packet, byte(b.kind)), b.instance), b.id[:]...)
	if b.kind == answer {
		return packet
	}
	return packet[:paddedLen]
}

func parseBeacon(packet []byte) (beacon, bool) {
	if len(packet) < beaconLen || string(packet[:len(beaconPrefix)]) != beaconPrefix {
		return beacon{}, false
	}
	body := packet[len(beaconPrefix):]
	b := beacon{beaconKind(body[0]), binary.BigEndian.Uint64(body[1:]), wire.NodeID(body[9:])}
	return b, b.kind <= answer
}
