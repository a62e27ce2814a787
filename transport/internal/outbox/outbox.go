// Package outbox hands packets from a link's Send, which may not block, to a
// goroutine that writes them.
package outbox

import (
	"context"
	"sync/atomic"
)

// Outbox is a bounded queue with one putter and one drainer.
type Outbox[T any] struct {
	queue   chan T
	wake    func()
	refused atomic.Bool
}

// New returns an Outbox that calls wake when it has room again after refusing.
func New[T any](size int, wake func()) *Outbox[T] {
	return &Outbox[T]{queue: make(chan T, size), wake: wake}
}

// Ready reports whether there is room for an item.
func (o *Outbox[T]) Ready() bool {
	if len(o.queue) < cap(o.queue) {
		return true
	}
	o.refused.Store(true)
	return len(o.queue) < cap(o.queue) // the drainer may have missed the flag
}

// Put queues an item, or says false if there is no room.
func (o *Outbox[T]) Put(item T) bool {
	if !o.Ready() {
		return false
	}
	o.queue <- item
	return true
}

// Drain writes items until ctx ends.
func (o *Outbox[T]) Drain(ctx context.Context, write func(T)) {
	for {
		select {
		case item := <-o.queue:
			if o.refused.Swap(false) {
				o.wake()
			}
			write(item)
		case <-ctx.Done():
			return
		}
	}
}
