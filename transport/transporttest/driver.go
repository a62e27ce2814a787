package transporttest

import (
	"encoding/binary"
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tines/tines/transport"
	"github.com/tines/tines/wire"
)

// How long anything may take, in milliseconds.
const (
	realPatience    = 20_000
	virtualPatience = 3_600_000
)

// Driver runs transports as a host does. It polls a Link only when that wakes it
// or is due, so a missing wake-up shows as a hang.
type Driver struct {
	// Medium, if set, makes the clock virtual.
	Medium Medium

	t       testing.TB
	ends    []*End
	started time.Time
	now     atomic.Uint64 // when virtual
	woken   chan struct{}
}

// Medium is a simulated network.
type Medium interface {
	// Deliver does what is due by the hosts' clock.
	Deliver()
	// Next says when Deliver is next due.
	Next() wire.Tick
}

// End is one transport under a Driver.
type End struct {
	Host      transport.Host
	Transport transport.Transport
	// Events is all that it has reported.
	Events []transport.Event
	// Step, if set, polls the transport instead of the driver, as a node does.
	// It returns when it is next due.
	Step func(now wire.Tick) wire.Tick

	woken       atomic.Bool
	polled, due wire.Tick
}

// NewDriver returns a driver on the real clock.
func NewDriver(t testing.TB) *Driver {
	return &Driver{t: t, started: time.Now(), woken: make(chan struct{}, 1)}
}

// Now reads the clock.
func (d *Driver) Now() wire.Tick {
	if d.Medium != nil {
		return wire.Tick(d.now.Load())
	}
	return wire.Tick(time.Since(d.started).Milliseconds())
}

// Add returns an End whose Transport the caller makes from its Host. That is
// closed when the test ends.
func (d *Driver) Add(id wire.NodeID) *End {
	e := &End{}
	e.Host = transport.Host{ID: id, Now: d.Now, Wake: func() {
		e.woken.Store(true)
		select {
		case d.woken <- struct{}{}:
		default:
		}
	}}
	d.ends = append(d.ends, e)
	d.t.Cleanup(e.Stop)
	return e
}

// Stop closes the transport, if it is a Link, and polls it no more.
func (e *End) Stop() {
	if link, ok := e.Transport.(transport.Link); ok {
		link.Close()
	}
	e.Transport = nil
}

// next says when the end is due. A plain Transport is, all the time.
func (e *End) next(now wire.Tick) wire.Tick {
	link, isLink := e.Transport.(transport.Link)
	switch {
	case e.Transport == nil:
		return wire.Never
	case e.woken.Load():
		return now
	case !isLink:
		return min(e.due, e.polled+1)
	}
	return min(e.due, link.NextPoll())
}

func (e *End) poll(now wire.Tick) {
	if now >= e.next(now) {
		e.woken.Store(false)
		e.polled, e.due = now, e.step(now)
	}
}

func (e *End) step(now wire.Tick) wire.Tick {
	if e.Step != nil {
		return e.Step(now)
	}
	for event, ok := e.Transport.Poll(); ok; event, ok = e.Transport.Poll() {
		event.Frame = slices.Clone(event.Frame)
		e.Events = append(e.Events, event)
	}
	return wire.Never
}

// Until runs until done says so, and fails the test if that takes too long.
func (d *Driver) Until(what string, done func() bool) {
	d.t.Helper()
	patience := wire.Tick(realPatience)
	if d.Medium != nil {
		patience = virtualPatience
	}
	if !d.Within(patience, done) {
		for _, e := range d.ends {
			if link, ok := e.Transport.(transport.Link); ok {
				d.t.Logf("%v: %d events, problems %v", e.Host.ID, len(e.Events), link.Health())
			}
		}
		d.t.Fatalf("waited %d s for %s", patience/1000, what)
	}
}

// For runs for so many milliseconds.
func (d *Driver) For(span wire.Tick) { d.Within(span, func() bool { return false }) }

// Within runs until done says so, or says false after so many milliseconds.
func (d *Driver) Within(span wire.Tick, done func() bool) bool {
	for deadline := d.Now() + span; ; {
		if d.Medium != nil {
			d.Medium.Deliver()
		}
		now := d.Now()
		for _, e := range d.ends {
			e.poll(now)
		}
		if done() {
			return true
		}
		if now >= deadline {
			return false
		}
		next := deadline
		for _, e := range d.ends {
			next = min(next, e.next(now))
		}
		d.wait(now, next)
	}
}

func (d *Driver) wait(now, next wire.Tick) {
	if d.Medium != nil {
		d.now.Store(uint64(max(now, min(next, d.Medium.Next()))))
	} else if next > now {
		select {
		case <-d.woken:
		case <-time.After(time.Duration(min(next-now, 50)) * time.Millisecond): // done may watch anything
		}
	}
}

// Count says how many events of a kind there have been.
func (e *End) Count(kind transport.EventKind) (n int) {
	for _, event := range e.Events {
		if event.Kind == kind {
			n++
		}
	}
	return n
}

// Peers lists the addresses that are in range, the latest to come last.
func (e *End) Peers() (peers []transport.Addr) {
	for _, event := range e.Events {
		if event.Kind == transport.Lost {
			peers = slices.DeleteFunc(peers, func(addr transport.Addr) bool { return addr == event.Addr })
		} else if !slices.Contains(peers, event.Addr) {
			peers = append(peers, event.Addr)
		}
	}
	return peers
}

// Got says how many times a frame has come.
func (e *End) Got(frame []byte) (n int) {
	for _, event := range e.Events {
		if slices.Equal(event.Frame, frame) {
			n++
		}
	}
	return n
}

// Problems lists the codes in a Link's health.
func (e *End) Problems() (codes []string) {
	for _, problem := range e.Transport.(transport.Link).Health() {
		codes = append(codes, problem.Code)
	}
	return codes
}

// Frame returns a well-formed frame from this end, of at least 23 bytes, that
// differs for each number.
func (e *End) Frame(number uint32, size int) []byte {
	frame := append(wire.AppendHeader(nil, wire.TagPacket, &e.Host.ID), 0)
	for frame = binary.BigEndian.AppendUint32(frame, number); len(frame) < size; {
		frame = append(frame, byte(len(frame))+byte(number))
	}
	return frame
}

// Cross sends a frame to from's latest peer, again and again until it arrives.
func (d *Driver) Cross(from, to *End, frame []byte) {
	d.t.Helper()
	before, pause := to.Got(frame), wire.Tick(20)
	for range 16 {
		if peers := from.Peers(); len(peers) > 0 {
			borrowed := slices.Clone(frame)
			err := from.Transport.Send(peers[len(peers)-1], borrowed)
			clear(borrowed)
			if err != nil && !errors.Is(err, transport.ErrBusy) && !errors.Is(err, transport.ErrUnreachable) {
				d.t.Fatalf("sending %d bytes: %v", len(frame), err)
			}
		}
		if d.Within(pause, func() bool { return to.Got(frame) > before }) {
			return
		}
		pause *= 2
		if d.Medium == nil {
			pause = min(pause, 2000)
		}
	}
	d.t.Fatalf("a frame of %d bytes never arrived as it was sent", len(frame))
}
