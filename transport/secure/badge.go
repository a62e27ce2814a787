package secure

import (
	"crypto/hmac"
	"encoding/binary"
	"slices"

	"github.com/tines/tines/transport"
)

// stampLen is one key's share of a stamp.
const stampLen = 8

func (k Key) badge(from transport.Addr) []byte {
	return k.mac("tines badge 1", binary.BigEndian.AppendUint64(nil, uint64(from)))[:transport.BadgeLen]
}

func (k Key) stamp(message []byte) []byte { return k.mac("tines stamp 1", message)[:stampLen] }

// AppendBadge uses each key in turn, so that two nodes find any key they share.
func (l *Link) AppendBadge(dst []byte, from transport.Addr) []byte {
	key := l.keys[l.badges%len(l.keys)]
	l.badges++
	return append(dst, key.badge(from)...)
}

// CheckBadge says whether one of our keys made a badge.
func (l *Link) CheckBadge(badge []byte, from transport.Addr) bool {
	if len(badge) == 0 {
		l.notice(openPeer, from)
		return false
	}
	for _, key := range l.keys {
		if hmac.Equal(badge, key.badge(from)) {
			return true
		}
	}
	l.notice(wrongKey, from)
	return false
}

// AppendStamp marks a message as the fleet's, with every key. A link with room in its
// beacons uses it to tell which silences matter. Like a badge, it admits nobody.
func (l *Link) AppendStamp(dst, message []byte) []byte {
	for _, key := range l.keys {
		dst = append(dst, key.stamp(message)...)
	}
	return dst
}

// CheckStamp says whether one of our keys is among those that stamped a message.
func (l *Link) CheckStamp(stamp, message []byte) bool {
	for _, key := range l.keys {
		ours := key.stamp(message)
		for theirs := range slices.Chunk(stamp[:min(len(stamp), MaxKeys*stampLen)], stampLen) {
			if hmac.Equal(ours, theirs) {
				return true
			}
		}
	}
	return false
}
