// Package ble is a link over Bluetooth LE, through BlueZ on Linux.
//
// Every node advertises its id, scans and listens. The smaller id dials an L2CAP
// channel, which carries one frame a packet. When robots wait that the adapter has
// no room for, a settled channel is closed, so that all take turns. An open link meets classic nodes.
package ble

import (
	"context"
	"slices"
	"sync"

	"github.com/tines/tines/transport"
	"github.com/tines/tines/transport/internal/events"
	"github.com/tines/tines/wire"
)

// rate is what a common controller manages, in bytes a second.
const rate = 25_000

// Link is a transport.Link and a transport.Gate over Bluetooth LE.
type Link struct {
	host       transport.Host
	config     Config
	stack      stack
	restricted bool

	// inbox is how goroutines get work done on the polling one, which alone
	// touches the tables.
	inbox      chan func()
	devices    map[address]*device
	channels   map[transport.Addr]*channel
	lastHandle transport.Addr
	due        wire.Tick
	events     events.Queue

	cancelDial context.CancelFunc // set while a dial is under way
	hidden     bool               // not advertising
	shownAt    wire.Tick          // when that last changed
	unseen     bool               // the last robot that we dialled never answered
	hangingUp  int
	freedAt    wire.Tick // when the last hanging up ended

	ctx     context.Context
	cancel  context.CancelFunc
	workers sync.WaitGroup
}

// Open starts a link. The adapter and bluetoothd may be absent, and come and go.
func Open(host transport.Host, config Config) (*Link, error) {
	if err := config.Validate(); err != nil {
		return nil, err
	}
	s, err := systemStack(host.ID, config.Adapter)
	if err != nil {
		return nil, err
	}
	return open(host, config, s), nil
}

func open(host transport.Host, config Config, s stack) *Link {
	l := &Link{
		host: host, config: config, stack: s, inbox: make(chan func(), 256),
		devices: map[address]*device{}, channels: map[transport.Addr]*channel{},
	}
	l.ctx, l.cancel = context.WithCancel(context.Background())
	l.workers.Go(func() { s.Run(l.ctx, l) })
	return l
}

func (l *Link) post(work func()) {
	select {
	case l.inbox <- work:
		l.host.Wake()
	case <-l.ctx.Done():
	}
}

// Poll returns the next event.
func (l *Link) Poll() (transport.Event, bool) {
	if l.ctx.Err() != nil {
		return transport.Event{}, false
	}
	for waiting := len(l.inbox); waiting > 0 && l.events.Empty(); waiting-- {
		(<-l.inbox)()
		l.due = 0
	}
	if now := l.host.Now(); now >= l.due && l.events.Empty() {
		l.due = wire.Never
		for _, c := range l.channels {
			if now >= c.proveBy {
				l.drop(c)
			} else {
				l.due = min(l.due, c.proveBy)
			}
		}
		l.due = min(l.due, l.schedule(now))
	}
	return l.events.Pop()
}

// add takes in a channel. If too many have yet to prove themselves, the oldest goes.
func (l *Link) add(c *channel, d *device) {
	var oldest *channel
	unproven := 0
	for _, other := range l.channels {
		if other.proveBy != wire.Never {
			unproven++
			if oldest == nil || other.handle < oldest.handle {
				oldest = other
			}
		}
	}
	if unproven >= maxUnproven {
		l.drop(oldest)
	}
	now := l.host.Now()
	l.lastHandle++
	c.handle, c.proveBy, c.turn = l.lastHandle, now+proveWithin, newTurn(now)
	l.channels[c.handle] = c
	if d != nil {
		l.bind(c, d)
	}
}

// bind ties a channel to the id that its device advertises, and starts it.
func (l *Link) bind(c *channel, d *device) {
	c.device, c.id = d, d.id
	if !l.restricted {
		l.Admit(c.handle)
	}
	l.events.Push(transport.Contact, c.handle, nil)
	l.workers.Go(func() { l.read(c) })
	l.workers.Go(func() { c.out.Drain(c.ctx, c.write) })
}

// Restrict closes a channel that is not admitted in time, and until then sends
// a caller no more bytes than came from it.
func (l *Link) Restrict(transport.Badge) { l.restricted = true }

// Admit makes a channel its node's only one.
func (l *Link) Admit(addr transport.Addr) {
	c := l.channels[addr]
	if c == nil {
		return
	}
	for _, other := range l.channels {
		if other != c && other.id == c.id && other.proveBy == wire.Never {
			l.drop(other)
		}
	}
	c.proveBy = wire.Never
}

func (l *Link) drop(c *channel) {
	if l.channels[c.handle] == nil {
		return
	}
	c.close()
	delete(l.channels, c.handle)
	l.hangUp(c.at, c.device)
	l.unseen = c.dialled && c.turn.ignored()
	if c.device != nil {
		c.device.parted(!c.turn.ignored() && c.proveBy == wire.Never, l.host.Now())
		l.events.Push(transport.Lost, c.handle, nil)
	}
	l.due = 0
}

func (l *Link) onPacket(c *channel, packet []byte) {
	if l.channels[c.handle] == nil {
		return
	}
	// A frame of another version goes on to the node, which counts it.
	if sender, ok := wire.Sender(packet); ok && sender != c.id && !l.restricted {
		l.drop(c)
		return
	}
	c.turn.answered = true
	c.carried(packet, l.host.Now())
	c.credit = min(c.credit+len(packet), wire.MaxFrame)
	l.events.Push(transport.Frame, c.handle, packet)
}

// Send queues a frame.
func (l *Link) Send(to transport.Addr, frame []byte) error {
	c := l.channels[to]
	switch {
	case c == nil || c.device == nil || c.ctx.Err() != nil:
		return transport.ErrUnreachable
	case len(frame) > c.mtu:
		return transport.ErrTooLarge
	case c.proveBy != wire.Never && !c.dialled && c.credit < len(frame):
		return transport.ErrUnreachable
	case !c.out.Put(slices.Clone(frame)):
		return transport.ErrBusy
	}
	c.credit = max(c.credit-len(frame), 0)
	now := l.host.Now()
	c.carried(frame, now)
	if c.turn.askedAt == wire.Never {
		c.turn.askedAt, l.due = now, 0
	}
	return nil
}

// Ready reports whether the channel's queue has room.
func (l *Link) Ready(to transport.Addr) bool {
	c := l.channels[to]
	return c == nil || c.out.Ready()
}

// MTU is what the other end of a channel said that it takes.
func (l *Link) MTU(to transport.Addr) int {
	if c := l.channels[to]; c != nil {
		return c.mtu
	}
	return wire.MaxFrame
}

// Profile is the same for every peer. The controllers notice a peer that has gone.
func (l *Link) Profile(transport.Addr) transport.Profile {
	return transport.Profile{Rate: rate, Quiet: true}
}

// Identify returns the id that a channel's device advertised.
func (l *Link) Identify(addr transport.Addr) (wire.NodeID, bool) {
	if c := l.channels[addr]; c != nil && c.device != nil {
		return c.id, true
	}
	return wire.NodeID{}, false
}

// NextPoll says when a dial or a deadline is due.
func (l *Link) NextPoll() wire.Tick {
	if !l.events.Empty() || len(l.inbox) > 0 {
		return 0
	}
	return l.due
}

// Close withdraws the advertisement and closes every channel.
func (l *Link) Close() error {
	l.cancel()
	l.workers.Wait()
	return nil
}
