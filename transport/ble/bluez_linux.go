package ble

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tines/tines/transport"
	"github.com/tines/tines/wire"
)

const restartEvery = time.Second

// bluez is the real stack. It has one cure for every fault: end the session with
// bluetoothd, and start another.
type bluez struct {
	id      wire.NodeID
	adapter string
	fault   atomic.Pointer[transport.Problem]

	hidden        atomic.Bool
	advertChanged chan struct{}

	// mu keeps a session from being checked while a dial has paused its scan.
	mu      sync.Mutex
	session *session
}

func systemStack(id wire.NodeID, adapter string) (stack, error) {
	return &bluez{id: id, adapter: adapter, advertChanged: make(chan struct{}, 1)}, nil
}

func (b *bluez) Run(ctx context.Context, to observer) {
	for {
		problem := diagnose(b.runSession(ctx, to))
		b.fault.Store(&problem)
		select {
		case <-ctx.Done():
			return
		case <-time.After(restartEvery):
		}
	}
}

func (b *bluez) runSession(ctx context.Context, to observer) error {
	s, err := connect(ctx)
	if err != nil {
		return err
	}
	defer s.close()
	if err := s.start(b.id, b.adapter, !b.hidden.Load(), to); err != nil {
		return err
	}
	s.workers.Go(func() { b.keepAdvert(s) })
	b.setSession(s)
	defer b.setSession(nil)
	b.fault.Store(nil)
	for {
		select {
		case <-s.ctx.Done():
			return context.Cause(s.ctx)
		case <-time.After(checkEvery):
			b.withSession((*session).check)
		}
	}
}

// keepAdvert follows Advertise, even during a dial.
func (b *bluez) keepAdvert(s *session) {
	for {
		select {
		case <-s.ctx.Done():
			return
		case <-b.advertChanged:
			if err := s.advertise(!b.hidden.Load()); err != nil {
				s.fail(err)
			}
		}
	}
}

func (b *bluez) setSession(s *session) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.session = s
}

// Dial pauses the scan, or the kernel would wait out the scan's cycle of 10 s.
func (b *bluez) Dial(ctx context.Context, to address) (socket, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	s := b.session
	if s == nil {
		return nil, errors.New("the adapter is not ready")
	}
	s.stopScan()
	defer func() {
		if err := s.startScan(); err != nil {
			s.fail(err)
		}
	}()
	return dialL2CAP(ctx, s.local, to)
}

// Disconnect also restarts the scan, since a controller may report a device only once in each.
func (b *bluez) Disconnect(from address) {
	b.withSession(func(s *session) error {
		s.disconnect(from)
		s.stopScan()
		return s.startScan()
	})
}

func (b *bluez) Advertise(on bool) {
	b.hidden.Store(!on)
	select {
	case b.advertChanged <- struct{}{}:
	default:
	}
}

// withSession runs work if there is a session, which an error ends.
func (b *bluez) withSession(work func(*session) error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.session == nil {
		return
	}
	if err := work(b.session); err != nil {
		b.session.fail(err)
	}
}

func (b *bluez) Health() []transport.Problem {
	if problem := b.fault.Load(); problem != nil {
		return []transport.Problem{*problem}
	}
	return nil
}
