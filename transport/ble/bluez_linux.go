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

	// mu keeps a session from being checked while a dial has paused its scan.
	mu      sync.Mutex
	session *session
}

func systemStack(id wire.NodeID, adapter string) (stack, error) {
	return &bluez{id: id, adapter: adapter}, nil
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
	if err := s.start(b.id, b.adapter, to); err != nil {
		return err
	}
	b.setSession(s)
	defer b.setSession(nil)
	b.fault.Store(nil)
	for {
		select {
		case <-s.ctx.Done():
			return context.Cause(s.ctx)
		case <-time.After(checkEvery):
		}
		b.mu.Lock()
		err := s.check()
		b.mu.Unlock()
		if err != nil {
			return err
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

func (b *bluez) Health() []transport.Problem {
	if problem := b.fault.Load(); problem != nil {
		return []transport.Problem{*problem}
	}
	return nil
}
