package ble

import (
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/tines/tines/transport"
	"github.com/tines/tines/wire"
)

const fakeMTU = 672

// ether joins fake adapters, any number of them.
type ether struct {
	mu       sync.Mutex
	adapters []*adapter
	sockets  []*fakeSocket
	dials    [][2]byte // the first bytes of the two ids
	// dialledInView counts the dials made while advertising.
	dialledInView int
	// warmUp is how many times a new socket says that it cannot send yet.
	warmUp int32
	// capacity, if set, is how many connections an adapter holds. It then neither dials nor
	// advertises while it holds one that it accepted, and does not advertise while it is full.
	capacity    int
	connections []connection
	// advertEvery and hangUpTakes are the radio's delays.
	advertEvery, hangUpTakes time.Duration
	// apart, if set, says which two ids are out of each other's range.
	apart func(a, b byte) bool
}

// connection is a radio link, which outlives the sockets on it.
type connection struct{ central, peripheral *adapter }

// adapter is a stack. The ether's lock guards it.
type adapter struct {
	ether                 *ether
	at                    address
	id                    wire.NodeID
	to                    observer
	away, hidden, refuses bool
	rng                   *rand.Rand
	withdrawn             bool
}

func (e *ether) do(work func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	work()
}

func (e *ether) add(id wire.NodeID) (a *adapter) {
	e.do(func() {
		a = &adapter{ether: e, id: id, rng: rand.New(rand.NewPCG(uint64(len(e.adapters)), 0)), at: address{mac: [6]byte{byte(len(e.adapters))}}}
		e.adapters = append(e.adapters, a)
	})
	return a
}

// hasRoom says whether the adapter can dial or be dialled.
func (a *adapter) hasRoom() bool {
	held := 0
	for _, c := range a.ether.connections {
		switch a {
		case c.central:
			held++
		case c.peripheral:
			held += a.ether.capacity
		}
	}
	return a.ether.capacity == 0 || held < a.ether.capacity
}

func (a *adapter) hears(b *adapter) bool {
	apart := a.ether.apart != nil && a.ether.apart(a.id[0], b.id[0])
	return b != a && b.to != nil && !a.away && !b.away && !b.hidden && !b.withdrawn && !apart && b.hasRoom()
}

func (a *adapter) setAway(away bool) {
	a.ether.do(func() {
		a.away = away
		for _, s := range a.ether.sockets {
			if away && s.owner == a {
				s.Close()
			}
		}
	})
}

// awaitAdvert waits for about an advertising interval, and says false if ctx ends first.
func (a *adapter) awaitAdvert(ctx context.Context) bool {
	var wait time.Duration
	a.ether.do(func() { wait = a.ether.advertEvery/2 + time.Duration(a.rng.Int64N(int64(a.ether.advertEvery))) })
	select {
	case <-time.After(wait):
		return true
	case <-ctx.Done():
		return false
	}
}

func (a *adapter) Run(ctx context.Context, to observer) {
	a.ether.do(func() { a.to = to })
	defer a.ether.do(func() { a.to = nil })
	for a.awaitAdvert(ctx) {
		var heard []*adapter
		a.ether.do(func() {
			heard = slices.DeleteFunc(slices.Clone(a.ether.adapters), func(b *adapter) bool { return !a.hears(b) })
		})
		for _, b := range heard {
			to.sighted(b.at, b.id)
		}
	}
}

// Dial waits for an advertisement, and for both adapters to have room, as the kernel does.
func (a *adapter) Dial(ctx context.Context, to address) (socket, error) {
	for a.awaitAdvert(ctx) {
		if s, err := a.connect(to); s != nil || err != nil {
			return s, err
		}
	}
	return nil, ctx.Err()
}

func (a *adapter) connect(to address) (dialled socket, err error) {
	e := a.ether
	e.do(func() {
		b := e.adapters[to.mac[0]]
		if !a.hasRoom() || !b.hasRoom() || b.withdrawn {
			return
		}
		if !a.withdrawn {
			e.dialledInView++
		}
		e.dials = append(e.dials, [2]byte{a.id[0], b.id[0]})
		if a.away || b.away || b.refuses || b.to == nil {
			err = syscall.ECONNREFUSED
			return
		}
		left, right := net.Pipe() // which keeps writes apart, given a buffer that holds one
		near, far := &fakeSocket{Conn: left, owner: a}, &fakeSocket{Conn: right, owner: b}
		near.cold.Store(e.warmUp)
		far.cold.Store(e.warmUp)
		e.sockets, dialled = append(e.sockets, near, far), near
		e.connections = append(e.connections, connection{a, b})
		b.to.accepted(a.at, far)
	})
	return dialled, err
}

func (a *adapter) Disconnect(from address) {
	e := a.ether
	between := func(c connection) bool {
		return c.central == a && c.peripheral.at == from || c.peripheral == a && c.central.at == from
	}
	var connected bool
	e.do(func() { connected = slices.ContainsFunc(e.connections, between) })
	if connected {
		time.Sleep(e.hangUpTakes)
		e.do(func() { e.connections = slices.DeleteFunc(e.connections, between) })
	}
}

func (a *adapter) Advertise(on bool) { a.ether.do(func() { a.withdrawn = !on }) }

func (*adapter) Health() []transport.Problem { return nil }

type fakeSocket struct {
	net.Conn
	owner *adapter
	cold  atomic.Int32
}

func (s *fakeSocket) MTU() (int, error) {
	if s.cold.Add(-1) >= 0 {
		return 0, syscall.ENOTCONN
	}
	return fakeMTU, nil
}

func (s *fakeSocket) Write(packet []byte) (int, error) {
	if s.cold.Load() >= 0 || len(packet) > fakeMTU {
		return 0, errors.New("not connected, or too long")
	}
	return s.Conn.Write(packet)
}
