package secure

import (
	"crypto/hmac"

	"github.com/tines/tines/transport"
)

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
