package ble

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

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
	// A robot is a problem after so many refused dials in a row, or so many that time out,
	// as they also do while it is busy with another.
	worryAfterRefusals = 3
	worryAfterTimeouts = 10

	// triesPerTurn is how many dials may time out before the next robot is tried.
	triesPerTurn = 2

	maxDevices  = 1024
	maxUnproven = 8
)

// device is an address that has advertised a node id.
type device struct {
	at              address
	id              wire.NodeID
	firstSeen, seen wire.Tick
	// seesUsAt is when it should have seen our advertisement, or 0 before its first turn.
	seesUsAt wire.Tick
	// free says that it has advertised since its last channel or failed dial.
	free bool

	dialAt             wire.Tick
	failures           int
	refusals, timeouts int
	dialErr            error

	// member says that it answered on its last channel, with the key if the link has one.
	member bool
	// turnAt is when another's channel may be closed for it, and passes how often
	// that has been done before it proved to be a member.
	turnAt wire.Tick
	passes int
}

// parted notes the end of a channel, on which it may have proved to be a member.
func (d *device) parted(member bool, now wire.Tick) {
	d.member = member
	if member {
		d.failures, d.passes = 0, 0
	}
	d.free, d.turnAt = false, now+revisitAfter<<d.passes
	d.backOff(now)
}

func (d *device) offerTurn(now wire.Tick) {
	d.turnAt = now + revisitAfter<<d.passes
	if !d.member {
		d.passes = min(d.passes+1, maxPasses)
	}
}

func (d *device) backOff(now wire.Tick) {
	d.dialAt = now + min(wire.Tick(firstRedial)<<min(d.failures, 8), lastRedial)
	d.failures++
}

func (d *device) dialFailed(err error, now wire.Tick) {
	d.dialErr = err
	if errors.Is(err, context.DeadlineExceeded) {
		d.timeouts++
		if d.timeouts%triesPerTurn == 0 {
			d.free, d.dialAt = false, now // the back of the queue
		}
		return
	}
	d.free = false
	d.refusals++
	d.backOff(now)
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
		d = &device{at: at, id: id, firstSeen: l.host.Now()}
		l.devices[at] = d
	}
	d.seen, d.free = l.host.Now(), true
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

// dials says whether it falls to us to dial a device: the smaller id does.
func (l *Link) dials(d *device) bool { return bytes.Compare(l.host.ID[:], d.id[:]) < 0 }

// waits says whether a device is another robot that is in range and has no channel.
func (l *Link) waits(d *device, now wire.Tick) bool {
	if !d.free || now-d.seen > inRangeFor || d.id == l.host.ID {
		return false
	}
	for _, c := range l.channels {
		if c.at == d.at || c.id == d.id && c.proveBy == wire.Never {
			return false
		}
	}
	return true
}

// startDial dials one device at a time, as a controller does. Nobody may dial us meanwhile.
func (l *Link) startDial(d *device) {
	var wait time.Duration
	if !l.hidden {
		wait = lastCall
	}
	l.setHidden(true)
	ctx, cancel := context.WithTimeout(l.ctx, connectTimeout)
	l.cancelDial = cancel
	l.workers.Go(func() {
		defer cancel()
		c, err := l.dial(ctx, d.at, wait)
		if err != nil && ctx.Err() != nil {
			err = fmt.Errorf("no answer: %w", ctx.Err())
		}
		l.post(func() { l.onDialled(d, c, err) })
	})
}

func (l *Link) dial(ctx context.Context, to address, after time.Duration) (*channel, error) {
	select {
	case <-time.After(after):
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	s, err := l.stack.Dial(ctx, to)
	if err != nil {
		return nil, err
	}
	return l.prepare(ctx, to, s)
}

func (l *Link) onDialled(d *device, c *channel, err error) {
	l.cancelDial = nil
	if err == nil {
		c.dialled = true
		d.refusals, d.timeouts, d.dialErr = 0, 0, nil
		l.add(c, d)
		return
	}
	if !errors.Is(err, context.Canceled) {
		d.dialFailed(err, l.host.Now())
		l.unseen = true // it may be busy, and then must see that we wait
	}
	l.hangUp(d.at, nil) // the radios may have connected all the same
}

func (l *Link) accepted(from address, s socket) {
	l.workers.Go(func() {
		ctx, cancel := context.WithTimeout(l.ctx, connectTimeout)
		defer cancel()
		if c, err := l.prepare(ctx, from, s); err == nil {
			l.post(func() { l.onAccepted(c) })
		} else {
			l.post(func() { l.hangUp(from, nil) })
		}
	})
}

func (l *Link) onAccepted(c *channel) {
	if l.cancelDial != nil {
		l.cancelDial()
	}
	l.add(c, l.devices[c.at])
}

// Health lists the stack's problems, and those of the devices in range.
func (l *Link) Health() []transport.Problem {
	health, now := l.stack.Health(), l.host.Now()
	for _, d := range l.devices {
		switch {
		case now-d.seen > inRangeFor:
		case d.id == l.host.ID:
			health = append(health, transport.OwnIDProblem())
		case d.refusals >= worryAfterRefusals || d.timeouts >= worryAfterTimeouts:
			health = append(health, transport.Problem{
				Code: "connect_failed", Text: fmt.Sprintf("node %s advertises, but dialling it fails: %v", d.id, d.dialErr),
				Next: "the link keeps trying; if the node is close, look at its status",
			})
		}
	}
	return health
}
