package sim

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/tines/tines/transport"
)

// A station is what listens and talks on one robot's radio.
type station interface {
	// linkChanged says that a peer came into range, or left it.
	linkChanged(peer int, up bool)
	// talk sends whatever is ready, until the medium says that it is busy.
	talk()
}

// A route is one direction between two robots.
type route struct{ from, to int }

// medium is the air between the robots. Pairs that share no robot do not
// disturb each other, and frames never collide.
type medium struct {
	radio    Radio
	clock    *clock
	rng      *rand.Rand
	stations []station
	busy     []bool
	// links numbers each current contact, so that no frame outlives its own.
	links    map[route]int
	contacts int
	// waiting lists the senders that were told Busy, the longest-waiting first.
	waiting []route
	// frames and bytes count finished transmissions, bytes with their overhead.
	frames, bytes uint64
}

func (m *medium) setLink(a, b int, up bool) {
	there, back := route{a, b}, route{b, a}
	if up == (m.links[there] != 0) {
		return
	}
	if up {
		m.contacts++
		m.links[there], m.links[back] = m.contacts, m.contacts
	} else {
		delete(m.links, there)
		delete(m.links, back)
		m.waiting = slices.DeleteFunc(m.waiting, func(r route) bool { return r == there || r == back })
	}
	if m.rng.IntN(2) == 0 { // Neither end always notices first.
		a, b = b, a
	}
	m.stations[a].linkChanged(b, up)
	m.stations[b].linkChanged(a, up)
	m.stations[a].talk()
	m.stations[b].talk()
}

// claim reports whether a frame can start now. If not, the sender joins the queue.
func (m *medium) claim(r route) error {
	switch {
	case m.links[r] == 0:
		return transport.ErrUnreachable
	case m.isFree(r):
		return nil
	case !slices.Contains(m.waiting, r):
		m.waiting = append(m.waiting, r)
	}
	return transport.ErrBusy
}

func (m *medium) isFree(r route) bool { return !m.busy[r.from] && !m.busy[r.to] }

// transmit follows a claim. It calls arrive each time the frame reaches its peer.
func (m *medium) transmit(r route, size int, arrive func()) {
	m.busy[r.from], m.busy[r.to] = true, true
	m.waiting = slices.DeleteFunc(m.waiting, func(w route) bool { return w == r })
	contact := m.links[r]
	m.clock.at(m.clock.now+m.radio.airtime(size), func() {
		m.frames++
		m.bytes += uint64(size + m.radio.Overhead)
		if m.links[r] == contact && !m.chance(m.radio.Loss) {
			if m.chance(m.radio.Reordering) {
				m.arriveLate(r, contact, arrive)
			} else {
				arrive()
			}
			if m.chance(m.radio.Duplication) {
				m.arriveLate(r, contact, arrive)
			}
		}
		// The receiver queues any answer now, ahead of the frames that senders have yet to ask for.
		back := route{r.to, r.from}
		queued := slices.Contains(m.waiting, back)
		if !queued {
			m.stations[r.to].talk()
		}
		m.busy[r.from], m.busy[r.to] = false, false
		m.serveWaiting()
		if queued && slices.Contains(m.waiting, back) {
			m.stations[r.to].talk() // Its turn has not come, but it must hear the frame.
		}
	})
}

// arriveLate holds a frame back for up to four full frames' time.
func (m *medium) arriveLate(r route, contact int, arrive func()) {
	delay := time.Duration(m.rng.Int64N(int64(4*m.radio.airtime(m.radio.MTU) + time.Millisecond)))
	m.clock.at(m.clock.now+delay, func() {
		if m.links[r] == contact {
			arrive()
			m.stations[r.to].talk()
		}
	})
}

func (m *medium) serveWaiting() {
	for {
		i := slices.IndexFunc(m.waiting, m.isFree)
		if i < 0 {
			return
		}
		from := m.waiting[i].from
		m.waiting = slices.Delete(m.waiting, i, i+1)
		m.stations[from].talk()
	}
}

func (m *medium) chance(p float64) bool { return p > 0 && m.rng.Float64() < p }
