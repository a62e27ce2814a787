package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/tines/tines/client"
	"github.com/tines/tines/internal/must"
	"github.com/tines/tines/internal/netlab"
)

const (
	lanWarmUp  = 10 * time.Second
	lanSpan    = 20 * time.Second
	lanPayload = 32 // after a topic of 12 bytes
)

func lan(r *rig) {
	for _, robots := range []int{24, 60} {
		chatter(r, robots)
		r.stopAll()
	}
}

// chatter has each service on a LAN write a fact a second, at a moment of its own.
func chatter(r *rig, robots int) {
	network := netlab.NewLAN(r)
	fleet := make([]*daemon, robots)
	for i := range fleet {
		machine, ip := netlab.NewMachine(r), fmt.Sprint("10.9.0.", i+1)
		network.Plug(machine, "eth0", ip+"/24")
		fleet[i] = r.configure(place{machine.Do, ip}, "").start()
	}
	for _, d := range fleet {
		waitFor("the whole fleet", func() bool { return must.Get(d.Status(ctx)).Links[0].Peers == robots-1 })
	}

	start := time.Now().Add(time.Second)
	log := lanLog{from: start.Add(lanWarmUp), written: map[string]time.Time{}}
	watching, stopWatching := context.WithCancel(ctx)
	defer stopWatching()
	var writers sync.WaitGroup
	for i, d := range fleet {
		topic := fmt.Appendf(nil, "r%03d/pose/00", i)
		go log.watch(watching, d, topic)
		writers.Go(func() { log.write(d, topic, start.Add(time.Second*time.Duration(i)/time.Duration(robots))) })
	}
	time.Sleep(time.Until(log.from))
	before, cpuBefore := sentTo(network), fleetCPU(fleet)
	time.Sleep(time.Until(log.from.Add(lanSpan)))
	after, cpu := sentTo(network), fleetCPU(fleet)-cpuBefore
	writers.Wait()

	copies := len(log.written) * (robots - 1)
	waitFor("every copy", func() bool { return len(log.sortedDelays()) == copies })
	name, delays := fmt.Sprint(robots, " services: "), log.sortedDelays()
	row(name+"on the wire a copy, with Ethernet's header", "%.0f bytes in %.2f packets",
		(after.Bytes-before.Bytes)/float64(copies), (after.Packets-before.Packets)/float64(copies))
	row(name+"from a write to a watcher", "%.1f ms (99th percentile %.1f ms)", ms(median(delays)), ms(delays[len(delays)*99/100]))
	row(name+"CPU of each", "%.1f%% of a core", 100*cpu.Seconds()/lanSpan.Seconds()/float64(robots))
}

// lanLog follows the facts that are due in the measured span.
type lanLog struct {
	from    time.Time
	mu      sync.Mutex
	written map[string]time.Time // by payload
	delays  []time.Duration
}

func (l *lanLog) write(d *daemon, topic []byte, first time.Time) {
	for due := first; due.Before(l.from.Add(lanSpan)); due = due.Add(time.Second) {
		time.Sleep(time.Until(due))
		payload := make([]byte, lanPayload)
		rand.Read(payload)
		if !due.Before(l.from) {
			l.mu.Lock()
			l.written[string(payload)] = time.Now()
			l.mu.Unlock()
		}
		must.Get(d.Observe(ctx, topic, payload))
	}
}

func (l *lanLog) watch(ctx context.Context, d *daemon, own []byte) {
	_ = d.Watch(ctx, client.Query{}, func(b client.Batch) error { // if it fails, copies are missed
		l.mu.Lock()
		defer l.mu.Unlock()
		for _, f := range b.Facts {
			if at, measured := l.written[string(f.Payload)]; measured && !slices.Equal(f.Topic, own) {
				l.delays = append(l.delays, time.Since(at))
			}
		}
		return nil
	})
}

func (l *lanLog) sortedDelays() []time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Sorted(slices.Values(l.delays))
}

type traffic struct{ Bytes, Packets float64 }

// sentTo sums what a switch has received at its ports, so a broadcast counts once.
func sentTo(network *netlab.LAN) (sum traffic) {
	var ports []struct{ Stats64 struct{ RX traffic } }
	must.Do(json.Unmarshal([]byte(network.Run("ip", "-s", "-j", "link", "show", "master", "lan")), &ports))
	for _, port := range ports {
		sum.Bytes += port.Stats64.RX.Bytes
		sum.Packets += port.Stats64.RX.Packets
	}
	return sum
}

func fleetCPU(fleet []*daemon) (sum time.Duration) {
	for _, d := range fleet {
		sum += cpuTime(d.process)
	}
	return sum
}
