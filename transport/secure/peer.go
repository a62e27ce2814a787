package secure

import (
	"slices"

	"github.com/tines/tines/transport"
	"github.com/tines/tines/wire"
)

const (
	// keptSessions is how many of a peer's sessions are read. When handshakes
	// cross, the two ends may each send on a different one.
	keptSessions = 4
	// maxUnanswered frames without a word back put a session in doubt.
	maxUnanswered = 4
	// quietPatience is long, since a peer on a shared channel waits its turn to answer.
	quietPatience wire.Tick = 5 * 60 * 1000
	// maxProbes unanswered pings end it.
	maxProbes = 6
	// maxBackoff is how many times the wait between handshakes doubles.
	maxBackoff = 6
)

// path is an address of the inner link that is in range.
type path struct {
	addr transport.Addr
	peer *peer // once a member has been found there
	dial *dial // until then
}

// peer is a member of the fleet. Its handle stays when its address changes.
type peer struct {
	id       wire.NodeID
	handle   transport.Addr
	via      transport.Addr
	sessions []*session // the last one sends

	unanswered int
	probes     int
	probeAt    wire.Tick // Never while the session is not in doubt
	owesPong   bool
}

func (p *peer) session() *session { return p.sessions[len(p.sessions)-1] }

func (p *peer) heard() { p.unanswered, p.probes, p.probeAt = 0, 0, wire.Never }

// establish makes s the session that its peer is sent to on.
func (l *Link) establish(s *session, via transport.Addr) *peer {
	p := l.byID[s.id]
	if p == nil {
		l.lastHandle++
		p = &peer{id: s.id, handle: l.lastHandle}
		l.byID[p.id], l.byHandle[p.handle] = p, p
	}
	if len(p.sessions) == keptSessions {
		l.forget(p.sessions[0])
		p.sessions = slices.Delete(p.sessions, 0, 1)
	}
	p.sessions, s.at = append(p.sessions, s), via
	p.heard()
	l.bind(p, via)
	l.events.Push(transport.Contact, p.handle, nil)
	return p
}

// follow sends on the session that was just heard, if the last one is with another address.
// That is a twin's, or else nobody's, and the node at this address could not read it.
func (l *Link) follow(p *peer, s *session) {
	s.at = p.via
	if p.session().at != p.via {
		p.sessions = append(slices.DeleteFunc(p.sessions, func(other *session) bool { return other == s }), s)
		l.events.Push(transport.Contact, p.handle, nil)
	}
}

// bind notes that a peer has proved to be at an address, and sends there from now on.
func (l *Link) bind(p *peer, addr transport.Addr) {
	at := l.paths[addr]
	if at == nil {
		at = &path{addr: addr}
		l.paths[addr] = at
	}
	previous := at.peer
	at.peer, p.via = p, addr
	if previous == p {
		return
	}
	l.stopDial(at)
	l.absolve(addr)
	if l.gate != nil {
		l.gate.Admit(addr)
	}
	l.reroute(previous, addr)
}

// reroute finds another way to a peer that is no longer at an address, or loses it.
func (l *Link) reroute(p *peer, gone transport.Addr) {
	if p == nil || p.via != gone {
		return
	}
	for _, other := range l.paths {
		if other.peer == p {
			p.via = other.addr
			l.doubt(p, l.host.Now())
			return
		}
	}
	l.lose(p)
}

func (l *Link) lose(p *peer) {
	for _, s := range p.sessions {
		l.forget(s)
	}
	delete(l.byID, p.id)
	delete(l.byHandle, p.handle)
	for _, at := range l.paths {
		if at.peer == p {
			at.peer = nil
			l.startDial(at)
		}
	}
	l.events.Push(transport.Lost, p.handle, nil)
}

// onContact opens a session where there is none. Anyone can feign a restart, so
// a live one is only checked: a peer that did restart opens its own.
func (l *Link) onContact(addr transport.Addr, now wire.Tick) {
	at := l.paths[addr]
	if at == nil {
		at = &path{addr: addr}
		l.paths[addr] = at
	}
	switch {
	case at.peer != nil:
		l.doubt(at.peer, now+l.roundTrip(addr))
	case at.dial != nil:
		at.dial.tries, at.dial.at, l.due = 0, 0, 0
	default:
		l.startDial(at)
	}
}

func (l *Link) onLost(addr transport.Addr) {
	if at := l.paths[addr]; at != nil {
		l.stopDial(at)
		delete(l.paths, addr)
		l.reroute(at.peer, addr)
	}
}

// doubt has a peer pinged from a time on, unless it is heard first.
func (l *Link) doubt(p *peer, at wire.Tick) {
	if p.probeAt == wire.Never {
		p.probeAt, l.due = at, min(l.due, at)
	}
}

func (l *Link) tendPeer(p *peer, now wire.Tick) {
	if p.owesPong {
		p.owesPong = !l.signal(p, tagPong)
	}
	if now >= p.probeAt {
		if p.probes == maxProbes {
			l.lose(p)
			return
		}
		if l.signal(p, tagPing) {
			p.probeAt = now + l.roundTrip(p.via)<<p.probes
			p.probes++
		}
	}
	l.wakeAt(p.probeAt, now)
}

// signal sends a ping or a pong, and says false if it must wait.
func (l *Link) signal(p *peer, tag byte) bool {
	return !l.mustWait(l.transmit(p, []byte{tag}))
}
