package station

import (
	"encoding/binary"
	"slices"

	"golang.org/x/crypto/blake2s"
)

// A packet is a control byte, the sender's address, a body and a checksum.
const (
	mark     = 0xB0 // the control byte's high bits: this format, version 1
	markMask = 0xF8
	moreFlag = 0x04 // the sender keeps the channel for another packet
	kindMask = 0x03

	addrLen = 2
	sumLen  = 4
	// bareLen is the length of a packet with no body.
	bareLen = 1 + addrLen + sumLen
	// Overhead is what a packet adds to a frame.
	Overhead = bareLen + addrLen
)

type kind uint8

const (
	kindBeacon kind = iota // body: its interval, then the node's id or a badge
	kindData               // body: the receiver's address, then a frame
	kindClaim              // body: the address that is asked to grant the channel
	kindGrant              // body: the address that claimed it
)

type address uint16

type packet struct {
	kind     kind
	more     bool
	from, to address // a beacon has no "to"
	body     []byte  // what follows the addresses
}

func (p *packet) append(dst []byte) []byte {
	control := mark | byte(p.kind)
	if p.more {
		control |= moreFlag
	}
	dst = binary.BigEndian.AppendUint16(append(dst[:0], control), uint16(p.from))
	if p.kind != kindBeacon {
		dst = binary.BigEndian.AppendUint16(dst, uint16(p.to))
	}
	dst = append(dst, p.body...)
	// A hash rather than a CRC, since firmware already links it and it needs no table.
	sum := blake2s.Sum256(dst)
	return append(dst, sum[:sumLen]...)
}

// Intact says whether bytes from a modem are a station's packet, undamaged.
func Intact(b []byte) bool {
	if len(b) < Overhead || b[0]&markMask != mark {
		return false
	}
	sum := blake2s.Sum256(b[:len(b)-sumLen])
	return slices.Equal(sum[:sumLen], b[len(b)-sumLen:])
}

func (p *packet) parse(b []byte) bool {
	if !Intact(b) {
		return false
	}
	*p = packet{
		kind: kind(b[0] & kindMask), more: b[0]&moreFlag != 0,
		from: address(binary.BigEndian.Uint16(b[1:])), body: b[1+addrLen : len(b)-sumLen],
	}
	if p.kind != kindBeacon {
		p.to, p.body = address(binary.BigEndian.Uint16(p.body)), p.body[addrLen:]
	}
	return true
}

func checksumOf(b []byte) uint32 { return binary.BigEndian.Uint32(b[len(b)-sumLen:]) }
