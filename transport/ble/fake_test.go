package ble

import (
	"context"
	"errors"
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
	// warmUp is how many times a new socket says that it cannot send yet.
	warmUp int32
}

// adapter is a stack. The ether's lock guards it.
type adapter struct {
	ether                 *ether
	at                    address
	id                    wire.NodeID
	to                    observer
	away, hidden, refuses bool
}

func (e *ether) do(work func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	work()
}

func (e *ether) add(id wire.NodeID) (a *adapter) {
	e.do(func() {
		a = &adapter{ether: e, id: id, at: address{mac: [6]byte{byte(len(e.adapters))}}}
		e.adapters = append(e.adapters, a)
	})
	return a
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

func (a *adapter) Run(ctx context.Context, to observer) {
	a.ether.do(func() { a.to = to })
	defer a.ether.do(func() { a.to = nil })
	for ; ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
		var heard []*adapter
		a.ether.do(func() {
			heard = slices.DeleteFunc(slices.Clone(a.ether.adapters), func(b *adapter) bool {
				return b == a || b.to == nil || a.away || b.away || b.hidden
			})
		})
		for _, b := range heard {
			to.sighted(b.at, b.id)
		}
	}
}

func (a *adapter) Dial(_ context.Context, to address) (dialled socket, err error) {
	e := a.ether
	e.do(func() {
		b := e.adapters[to.mac[0]]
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
		b.to.accepted(a.at, far)
	})
	return dialled, err
}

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
