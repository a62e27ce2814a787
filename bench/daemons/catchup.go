package main

import (
	"net"
	"net/netip"
	"sync/atomic"
	"time"

	"github.com/tines/tines/client"
	"github.com/tines/tines/internal/must"
)

const catchUpFacts = 100_000

// transfer is one catch-up: in all, and from the first fact on.
type transfer struct {
	whole, flowing []time.Duration
	peakMB         int
}

// measure times from begin until count reaches catchUpFacts and sync has returned.
func (t *transfer) measure(begin func(), count func() int, sync func()) {
	var flowing time.Duration
	t.whole = append(t.whole, timed(func() {
		begin()
		waitFor("the first fact", func() bool { return count() > 0 })
		flowing = timed(func() {
			waitFor("the last fact", func() bool { return count() >= catchUpFacts })
			sync()
		})
	}))
	t.flowing = append(t.flowing, flowing)
}

func (t *transfer) print(name string) {
	row(name, "%.0f ms (%.0f ms from the first fact), receiver %d MB", ms(median(t.whole)), ms(median(t.flowing)), t.peakMB)
}

func catchUp(r *rig) {
	drafts := facts(catchUpFacts, 20, 64)
	source, mirror := r.daemon("").start(), newMirror(r, drafts)
	must.Get(source.Write(ctx, drafts...))
	var ours, theirs transfer
	for range *runs {
		ours.receive(r, source, source.addr)
		mirror.receive(&theirs)
	}
	ours.print("tines, encrypted, from the receiver's launch")
	theirs.print("NATS, from the creation of the mirror")
	row("rate, tines over NATS", "%.1f × (%.1f × from the first fact)",
		ms(median(theirs.whole))/ms(median(ours.whole)), ms(median(theirs.flowing))/ms(median(ours.flowing)))

	relay, bytes := countingRelay(source.addr)
	defer relay.Close()
	new(transfer).receive(r, source, relay.LocalAddr().String())
	row("UDP payload a fact, both ways, counted by a relay", "%.1f bytes", float64(bytes.Load())/catchUpFacts)
}

func (t *transfer) receive(r *rig, source *daemon, addr string) {
	d := r.daemon("", addr)
	defer d.Close()
	// The receiver also stores the source's service facts, and three of its own.
	extra := must.Get(source.Len(ctx)) - catchUpFacts + 3
	t.measure(func() { d.start() }, func() int { return must.Get(d.Len(ctx)) - extra }, func() { must.Get(d.Observe(ctx, []byte("synced"), nil)) })
	t.peakMB = peakMB(d.process)
	held := 0
	must.Do(d.List(ctx, client.Query{Topic: []byte("r7/")}, func(b client.Batch) error { held += len(b.Facts); return nil }))
	stop(d.process)
	if held != catchUpFacts {
		panic("the clock was stopped before the last fact")
	}
}

// countingRelay passes datagrams between a server and one client.
func countingRelay(server string) (*net.UDPConn, *atomic.Int64) {
	relay, bytes := must.Get(net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})), new(atomic.Int64)
	must.Do(relay.SetReadBuffer(4 << 20))
	go func() {
		var caller netip.AddrPort
		for buf := make([]byte, 2048); ; {
			n, from, err := relay.ReadFromUDPAddrPort(buf)
			if err != nil {
				return
			}
			to := netip.MustParseAddrPort(server)
			if from == to {
				to = caller
			} else {
				caller = from
			}
			bytes.Add(int64(n))
			_, _ = relay.WriteToUDPAddrPort(buf[:n], to) // a loss is the protocol's to mend
		}
	}()
	return relay, bytes
}
