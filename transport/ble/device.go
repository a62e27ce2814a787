package ble

import (
	"bytes"
	"context"
	"fmt"

	"github.com/tines/tines/transport"
	"github.com/tines/tines/wire"
)

// Times are in milliseconds.
const (
	// inRangeFor is how long after its advertisement a device is worth dialling.
	inRangeFor = 30_000
	// proveWithin is longer than a scan cycle, in which a caller will be seen.
	proveWithin = 15_000
	firstRedial = 500
	lastRedial  = 30_000
	// worryAfter is how many failures in a row make a problem.
	worryAfter = 3

	maxDevices  = 1024
	maxUnproven = 8
)

// device is an address that has advertised a node id.
type device struct {
	at       address
	id       wire.NodeID
	seen     wire.Tick
	dialAt   wire.Tick
	failures int
	dialErr  error
}

func (l *Link) sighted(at address, id wire.NodeID) {
	l.post(func() { l.onSighting(at, id) })
}

func (l *Link) onSighting(at address, id wire.NodeID) {
	if id != l.host.ID && !l.config.allows(id) {
		delete(l.devices, at)
		return
	}
	d := l.devices[at]
	if d == nil || d.id != id {
		if len(l.devices) >= maxDevices {
			l.forgetStalest()
		}
		d = &device{at: at, id: id}
		l.devices[at] = d
	}
	d.seen = l.host.Now()
	for _, c := range l.channels {
		if c.at == at && c.device == nil {
			l.bind(c, d)
		}
	}
}

func (l *Link) forgetStalest() {
	var stalest *device
	for _, d := range l.devices {
		if stalest == nil || d.seen < stalest.seen {
			stalest = d
		}
	}
	delete(l.devices, stalest.at)
}

// wanted says whether it falls to us to dial a device: the smaller id does.
func (l *Link) wanted(d *device, now wire.Tick) bool {
	if now-d.seen > inRangeFor || bytes.Compare(l.host.ID[:], d.id[:]) >= 0 {
		return false
	}
	for _, c := range l.channels {
		if c.at == d.at || c.id == d.id && c.proveBy == wire.Never {
			return false
		}
	}
	return true
}

// dialNext dials one device at a time, as a controller does, and says when to
// look again.
func (l *Link) dialNext(now wire.Tick) wire.Tick {
	var next *device
	for _, d := range l.devices {
		if !l.dialling && l.wanted(d, now) && (next == nil || d.dialAt < next.dialAt) {
			next = d
		}
	}
	if next == nil {
		return wire.Never
	}
	if now < next.dialAt {
		return next.dialAt
	}
	l.dialling = true
	l.workers.Go(func() {
		c, err := l.dial(next.at)
		l.post(func() {
			l.dialling, next.dialErr = false, err
			if err != nil {
				l.backOff(next)
				return
			}
			c.dialled = true
			l.add(c, next)
		})
	})
	return wire.Never
}

func (l *Link) dial(to address) (*channel, error) {
	ctx, cancel := context.WithTimeout(l.ctx, connectTimeout)
	defer cancel()
	s, err := l.stack.Dial(ctx, to)
	if err != nil {
		return nil, err
	}
	return l.prepare(ctx, to, s)
}

func (l *Link) backOff(d *device) {
	d.dialAt = l.host.Now() + min(wire.Tick(firstRedial)<<min(d.failures, 8), lastRedial)
	d.failures++
}

func (l *Link) accepted(from address, s socket) {
	l.workers.Go(func() {
		ctx, cancel := context.WithTimeout(l.ctx, connectTimeout)
		defer cancel()
		if c, err := l.prepare(ctx, from, s); err == nil {
			l.post(func() { l.add(c, l.devices[from]) })
		}
	})
}

// Health lists the stack's problems, and those of the devices in range.
func (l *Link) Health() []transport.Problem {
	health, now := l.stack.Health(), l.host.Now()
	for _, d := range l.devices {
		switch {
		case d.id == l.host.ID && now-d.seen <= inRangeFor:
			health = append(health, transport.OwnIDProblem())
		case d.failures >= worryAfter && d.dialErr != nil && l.wanted(d, now):
			health = append(health, transport.Problem{
				Code: "connect_failed", Text: fmt.Sprintf("node %s advertises, but dialling it fails: %v", d.id, d.dialErr),
				Next: "the link keeps trying; if the node is close, look at its status, and at how many connections the adapters allow",
			})
		}
	}
	return health
}
