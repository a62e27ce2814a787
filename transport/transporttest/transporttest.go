// Package transporttest checks that a transport keeps the contract.
//
//	func TestContract(t *testing.T) {
//		transporttest.Run(t, func(t *testing.T, rig *transporttest.Rig) {
//			rig.A.Transport, rig.B.Transport = newPair(rig.A.Host, rig.B.Host)
//		})
//	}
package transporttest

import (
	"errors"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/tines/tines/transport"
	"github.com/tines/tines/wire"
)

// minMTU is the least at which every observation can cross.
const minMTU = 85

// Rig is two ends in range of each other, and nobody else.
type Rig struct {
	*Driver
	A, B *End
	// Part, if set, takes the ends out of range, and Rejoin brings them back.
	Part, Rejoin func()
}

// Run calls connect for each check, to set the transports of A and B and, for a
// virtual clock, first the Medium. They may lose some frames.
func Run(t *testing.T, connect func(*testing.T, *Rig)) {
	for _, check := range []struct {
		name string
		run  func(*testing.T, *Rig)
	}{
		{"frames of every size cross", checkSizes},
		{"bad sends are refused", checkRefusals},
		{"a burst is not garbled", checkBurst},
		{"a peer goes and returns", checkReturn},
		{"a link knows its peer and is healthy", checkLink},
		{"a closed link is inert", checkClose},
	} {
		t.Run(check.name, func(t *testing.T) {
			t.Cleanup(goroutinesEnd(t))
			d := NewDriver(t)
			r := &Rig{Driver: d, A: d.Add(wire.NodeID{0xA}), B: d.Add(wire.NodeID{0xB})}
			connect(t, r)
			r.Until("both to be in contact", r.inContact)
			check.run(t, r)
		})
	}
}

func (r *Rig) inContact() bool { return len(r.A.Peers()) == 1 && len(r.B.Peers()) == 1 }

func goroutinesEnd(t *testing.T) func() {
	before := runtime.NumGoroutine()
	return func() {
		for deadline := time.Now().Add(5 * time.Second); runtime.NumGoroutine() > before; time.Sleep(time.Millisecond) {
			if time.Now().After(deadline) {
				t.Errorf("%d goroutines outlived the transports", runtime.NumGoroutine()-before)
				return
			}
		}
	}
}

func checkSizes(t *testing.T, r *Rig) {
	for _, way := range [][2]*End{{r.A, r.B}, {r.B, r.A}} {
		from, to := way[0], way[1]
		mtu := min(from.Transport.MTU(from.Peers()[0]), wire.MaxFrame)
		if mtu < minMTU {
			t.Fatalf("the MTU is %d, under %d", mtu, minMTU)
		}
		for _, size := range []int{0, minMTU, mtu - 1, mtu} {
			r.Cross(from, to, from.Frame(0xC0DB, size))
		}
	}
	if !r.inContact() {
		t.Errorf("frames came from other addresses than the Contact: %v and %v", r.A.Peers(), r.B.Peers())
	}
}

func checkRefusals(t *testing.T, r *Rig) {
	a, peer := r.A.Transport, r.A.Peers()[0]
	if err := a.Send(peer, r.A.Frame(1, a.MTU(peer)+1)); !errors.Is(err, transport.ErrTooLarge) {
		t.Errorf("sending more than the MTU: got %v, want ErrTooLarge", err)
	}
	if err := a.Send(^peer, r.A.Frame(2, 0)); !errors.Is(err, transport.ErrUnreachable) {
		t.Errorf("sending to nobody: got %v, want ErrUnreachable", err)
	}
	last := r.A.Frame(3, 0)
	r.Cross(r.A, r.B, last)
	if r.B.Count(transport.Frame) != r.B.Got(last) {
		t.Error("a refused frame arrived")
	}
}

func checkBurst(t *testing.T, r *Rig) {
	a, peer := r.A.Transport, r.A.Peers()[0]
	taken := map[string]bool{}
	for i := range uint32(2000) {
		frame := r.A.Frame(i, minMTU)
		pacer, paces := a.(transport.Pacer)
		ready := paces && pacer.Ready(peer)
		switch err := a.Send(peer, frame); {
		case err == nil:
			taken[string(frame)] = true
		case !errors.Is(err, transport.ErrBusy):
			t.Fatalf("frame %d: got %v, want nil or ErrBusy", i, err)
		case ready:
			t.Fatalf("frame %d: got ErrBusy after Ready", i)
		}
	}
	last := r.A.Frame(1<<20, minMTU)
	taken[string(last)] = true
	r.Cross(r.A, r.B, last)
	if slices.ContainsFunc(r.B.Events, func(e transport.Event) bool { return e.Kind == transport.Frame && !taken[string(e.Frame)] }) {
		t.Error("a frame arrived that Send had not taken")
	}
}

func checkReturn(t *testing.T, r *Rig) {
	if r.Part == nil {
		t.Skip("the rig cannot part its ends")
	}
	gone := r.A.Peers()[0]
	r.Part()
	r.Until("Lost at both ends", func() bool { return len(r.A.Peers())+len(r.B.Peers()) == 0 })
	if err := r.A.Transport.Send(gone, r.A.Frame(1, 0)); !errors.Is(err, transport.ErrUnreachable) {
		t.Errorf("sending to a lost peer: got %v, want ErrUnreachable", err)
	}
	r.Rejoin()
	r.Until("a new contact", r.inContact)
	r.Cross(r.A, r.B, r.A.Frame(2, 0))
	r.Cross(r.B, r.A, r.B.Frame(3, 0))
}

func linkOf(t *testing.T, e *End) transport.Link {
	link, ok := e.Transport.(transport.Link)
	if !ok {
		t.Skip("not a Link")
	}
	return link
}

func checkLink(t *testing.T, r *Rig) {
	link := linkOf(t, r.A)
	if id, ok := link.Identify(r.A.Peers()[0]); !ok || id != r.B.Host.ID {
		t.Errorf("Identify gave %v, %t; want %v", id, ok, r.B.Host.ID)
	}
	if health := link.Health(); len(health) > 0 {
		t.Errorf("problems: %v", health)
	}
	r.Until("the link to want a rest", func() bool { return link.NextPoll() > r.Now() })
}

func checkClose(t *testing.T, r *Rig) {
	link, peer := linkOf(t, r.A), r.A.Peers()[0]
	if err := link.Close(); err != nil {
		t.Error(err)
	}
	if err := link.Send(peer, r.A.Frame(1, 0)); !errors.Is(err, transport.ErrUnreachable) {
		t.Errorf("Send after Close: got %v, want ErrUnreachable", err)
	}
	if event, ok := link.Poll(); ok {
		t.Errorf("Poll after Close: got %v", event)
	}
}
