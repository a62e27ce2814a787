package main

import (
	"fmt"
	"net"
	"net/netip"
	"os/exec"
	"sync/atomic"
	"time"

	"github.com/tines/tines/client"
	"github.com/tines/tines/internal/must"
	"github.com/tines/tines/internal/telemetry"
)

const catchUpFacts = 100_000

// transfer is the runs of one catch-up: in all, and from the first fact on.
type transfer struct {
	whole, flowing         []time.Duration
	senderCPU, receiverCPU []time.Duration
	peakMB                 int
}

// measure times from begin, which returns the receiver, until count reaches catchUpFacts and sync has returned.
func (t *transfer) measure(sender *exec.Cmd, begin func() *exec.Cmd, count func() int, sync func()) {
	var flowing time.Duration
	var receiver *exec.Cmd
	before := cpuTime(sender)
	t.whole = append(t.whole, timed(func() {
		receiver = begin()
		waitFor("the first fact", func() bool { return count() > 0 })
		flowing = timed(func() {
			awaitLast(count)
			sync()
		})
	}))
	t.flowing = append(t.flowing, flowing)
	t.senderCPU = append(t.senderCPU, cpuTime(sender)-before)
	t.receiverCPU = append(t.receiverCPU, cpuTime(receiver))
	t.peakMB = peakMB(receiver)
}

// awaitLast asks seldom until the end is near, since each answer costs the receiver time.
func awaitLast(count func() int) {
	const tooLong = 2 * time.Minute
	start := time.Now()
	for held := count(); held < catchUpFacts; held = count() {
		spent := time.Since(start)
		if spent > tooLong {
			panic("gave up waiting for the last fact")
		}
		left := spent * time.Duration(catchUpFacts-held) / time.Duration(held)
		time.Sleep(min(max(left/4, time.Millisecond), 20*time.Millisecond))
	}
}

func (t *transfer) print(name string) {
	row(name, "%.0f ms (%.0f ms from the first fact); CPU %.0f ms to send, %.0f ms to receive in %d MB",
		ms(median(t.whole)), ms(median(t.flowing)), ms(median(t.senderCPU)), ms(median(t.receiverCPU)), t.peakMB)
}

// race has tines and a NATS mirror in each mode of compression take turns, and compares
// tines with the fastest mode.
func race(source *daemon, receiver func() *daemon, mirrors ...*mirror) {
	ours, theirs := transfer{}, make([]transfer, len(mirrors))
	for range *runs {
		ours.receive(source, receiver())
		for i, m := range mirrors {
			m.receive(&theirs[i])
		}
	}
	ours.print("tines, from the receiver's launch")
	whole, flowing := time.Hour, time.Hour
	for i, t := range theirs {
		t.print("NATS, compression " + mirrors[i].compression + ", from the mirror's creation")
		whole, flowing = min(whole, median(t.whole)), min(flowing, median(t.flowing))
	}
	row("rate, tines over the fastest NATS, both encrypted", "%.2f × (%.2f × from the first fact)",
		ms(whole)/ms(median(ours.whole)), ms(flowing)/ms(median(ours.flowing)))
}

// catchUp moves random payloads over loopback.
func catchUp(r *rig) {
	drafts := facts(catchUpFacts, 20, 64)
	source := r.daemon("").start()
	source.fill(drafts)
	race(source, func() *daemon { return r.daemon("", source.addr) }, newMirrors(r, loopback, loopback, drafts, "off", "s2_auto")...)

	relay, bytes := countingRelay(source.addr)
	defer relay.Close()
	new(transfer).receive(source, r.daemon("", relay.LocalAddr().String()))
	row("UDP payload a fact, both ways, counted by a relay", "%.1f bytes", float64(bytes.Load())/catchUpFacts)
}

// farCatchUp moves the JSON poses of 20 rovers, one a second from each, at 10 Mbit/s with a 50 ms round trip.
func farCatchUp(r *rig) {
	drafts := facts(catchUpFacts, 20, 0)
	for rover := range 20 {
		next := telemetry.JSON.Stream(uint64(rover), time.Second)
		for i := rover; i < len(drafts); i += 20 {
			drafts[i].Payload = next()
		}
	}
	from, to := r.route(10, 50*time.Millisecond)
	source := r.daemonAt(from).start()
	source.fill(drafts)
	row(fmt.Sprint(len(drafts), " JSON poses"), "like %s", drafts[len(drafts)-1].Payload)
	race(source, func() *daemon { return r.daemonAt(to, source.addr) },
		newMirrors(r, from, to, drafts, "s2_auto", "s2_best")...)
}

// fill gives a new service its backlog.
func (d *daemon) fill(drafts []client.Draft) {
	d.ownAtStart = must.Get(d.Len(ctx))
	must.Get(d.Write(ctx, drafts...))
}

func (t *transfer) receive(source, d *daemon) {
	defer d.Close()
	// The receiver also stores the source's service facts, and its own.
	extra := must.Get(source.Len(ctx)) - catchUpFacts + source.ownAtStart
	t.measure(source.process, func() *exec.Cmd { return d.start().process },
		func() int { return must.Get(d.Len(ctx)) - extra }, func() { must.Get(d.Observe(ctx, []byte("synced"), nil)) })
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
