package tcp

import (
	"errors"
	"net"
	"net/netip"
	"slices"
	"time"
)

// maxStrangers bounds the callers that have not proved the key. On an open link, that is all.
const maxStrangers = 1024

var errCrowdedOut = errors.New("too many strangers have called")

func (l *Link) accept() {
	for {
		socket, err := l.listener.AcceptTCP()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			time.Sleep(100 * time.Millisecond) // as when out of descriptors
			continue
		}
		l.handOver(socket, func() { l.answer(socket) })
	}
}

func (l *Link) answer(socket *net.TCPConn) {
	if victim := l.strangers.victim(); victim != nil {
		l.drop(victim, errCrowdedOut)
	}
	c := l.add(socket, nil)
	from, _ := socket.RemoteAddr().(*net.TCPAddr)
	c.source = sourceOf(from.AddrPort().Addr())
	l.strangers.add(c)
}

// sourceOf returns the addresses that one party is taken to have.
func sourceOf(addr netip.Addr) netip.Prefix {
	bits := 48
	if addr.Unmap().Is4() {
		bits = 32
	}
	return netip.PrefixFrom(addr.Unmap(), bits).Masked()
}

// strangers is the callers that have not been admitted, by source, oldest first.
type strangers struct {
	bySource map[netip.Prefix][]*conn
	count    int
}

func (s *strangers) add(c *conn) {
	s.bySource[c.source] = append(s.bySource[c.source], c)
	s.count++
}

func (s *strangers) remove(c *conn) {
	same := s.bySource[c.source]
	i := slices.Index(same, c)
	if i < 0 {
		return
	}
	s.count--
	s.bySource[c.source] = slices.Delete(same, i, i+1)
	if len(same) == 1 {
		delete(s.bySource, c.source)
	}
}

// victim returns who must make way for a new caller, if anyone: the oldest of the
// source that has most. So a flood pushes out only itself.
func (s *strangers) victim() *conn {
	if s.count < maxStrangers {
		return nil
	}
	var most []*conn
	for _, same := range s.bySource {
		if len(same) > len(most) || len(same) == len(most) && same[0].handle < most[0].handle {
			most = same
		}
	}
	return most[0]
}
