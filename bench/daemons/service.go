package main

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tines/tines/client"
	"github.com/tines/tines/wire"
)

func latency(r *rig) {
	a, b := r.pair("")
	watching, stop := context.WithCancel(ctx)
	defer stop()
	arrived := make(chan time.Time, 1)
	go func() {
		_ = b.Watch(watching, client.Query{FromNow: true}, func(client.Batch) error { arrived <- time.Now(); return nil })
	}()
	<-arrived // the first batch is empty
	var delays []time.Duration
	for _, d := range facts(500, 20, 64) {
		start := time.Now()
		must(a.Write(ctx, d))
		delays = append(delays, (<-arrived).Sub(start))
		time.Sleep(5 * time.Millisecond)
	}
	slices.Sort(delays)
	row("from Observe to the peer's watcher", "%.2f ms (99th percentile %.2f ms)", ms(median(delays)), ms(delays[len(delays)*99/100]))
}

func idle(r *rig) {
	const span = 20
	alone := r.daemon("").start()
	a, b := r.pair("")
	time.Sleep(6 * time.Second)
	daemons, names := []*daemon{alone, a, b}, []string{"alone", "called by a peer", "calling a peer"}
	sleeps := func(d *daemon) int { return procValue(d.process, "task/*/status", "voluntary_ctxt_switches") }
	before := []int{sleeps(alone), sleeps(a), sleeps(b)}
	time.Sleep(span * time.Second)
	for i, d := range daemons {
		row("thread wake-ups a second, "+names[i], "%.1f", float64(sleeps(d)-before[i])/span)
	}
}

func writes(r *rig) {
	for _, c := range []struct{ n, clients, batch, topics, size, bound int }{
		{200_000, 1, 1000, 20, 64, 0}, {200_000, 1, 100, 20, 64, 0}, {200_000, 1, 1000, 20, 64, 20_000}, {200_000, 1, 1000, 200_000, 0, 0},
		{50_000, 1, 1000, 20, 1024, 0}, {2000, 1, 1, 20, 64, 0}, {32_000, 32, 1, 20, 64, 0},
	} {
		var times []time.Duration
		for range *runs {
			d, drafts := r.daemon(fmt.Sprint(`"max_facts": `, c.bound)).start(), facts(c.n, c.topics, c.size)
			times = append(times, timed(func() {
				var clients sync.WaitGroup
				for share := range slices.Chunk(drafts, c.n/c.clients) {
					clients.Go(func() {
						for batch := range slices.Chunk(share, c.batch) {
							must(d.Write(ctx, batch...))
						}
					})
				}
				clients.Wait()
			}))
			r.stopAll()
		}
		row(fmt.Sprintf("%d clients, batches of %d, %d topics, %d B, bound %d", c.clients, c.batch, c.topics, c.size, c.bound),
			"%.0f durable a second", float64(c.n)/median(times).Seconds())
	}
}

func million(r *rig) {
	for _, c := range []struct{ n, topics int }{{100_000, 20}, {1_000_000, 20}, {1_000_000, 1_000_000}} {
		d := r.daemon("").start()
		for batch := range slices.Chunk(facts(c.n, c.topics, 64), 100_000) {
			must(d.Write(ctx, batch...))
		}
		writing := peakMB(d.process)
		var times []time.Duration
		for range *runs {
			stop(d.process)
			times = append(times, timed(func() { d.start() }))
		}
		name := fmt.Sprintf("%d facts on %d topics", c.n, c.topics)
		row(name+": start", "%.0f ms, peak %d MB (%d MB while written)", ms(median(times)), peakMB(d.process), writing)
		for _, command := range []string{"list", "export"} {
			cmd, peak := d.command(command), 0
			took := timed(func() {
				check(cmd.Start())
				// A child's own peak starts from its parent's, so sample it instead.
				for procValue(cmd, "status", "VmHWM") > 0 {
					peak = max(peak, peakMB(cmd))
					time.Sleep(10 * time.Millisecond)
				}
				check(cmd.Wait())
			})
			row(name+": tines "+command, "%.0f ms in %d MB; service peak %d MB", ms(took), peak, peakMB(d.process))
		}
		for _, args := range []string{"status", "belief r7/d/0000007 --exact", "belief r7/"} {
			row(name+": tines "+args, "%.1f ms", ms(d.timeCommand(args)))
		}
		r.stopAll()
	}
}

func (d *daemon) command(args string) *exec.Cmd {
	return exec.Command(d.rig.tines, append(strings.Fields(args), "--socket", d.dir+"/sock")...)
}

func (d *daemon) timeCommand(args string) time.Duration {
	var times []time.Duration
	for range 5 * *runs {
		times = append(times, timed(func() { check(d.command(args).Run()) }))
	}
	return median(times)
}

func commands(r *rig) {
	a, b := r.pair("")
	must(a.Write(ctx, facts(100, 20, 64)...))
	send := "send " + must(b.Status(ctx)).Name + " task go"
	for _, args := range []string{"observe door open", "belief door", "list", "inbox", "status", send, send + " --wait"} {
		row("tines "+args, "%.1f ms", ms(a.timeCommand(args)))
	}
}

// wear has two robots each write a 64-byte pose five times a second, and keep only the latest.
func wear(r *rig) {
	const span, rule = 60 * time.Second, `"retention": [{"prefix": "r7/", "keep_per_observer": 1}]`
	var pairs sync.WaitGroup
	for name, write := range map[string]func(*client.Client, context.Context, ...client.Draft) ([]wire.ID, error){
		"synced poses": (*client.Client).Write, "poses with no_sync": (*client.Client).WriteNoSync,
	} {
		a, b := r.pair(rule)
		pairs.Go(func() {
			time.Sleep(6 * time.Second)
			before, pages := must(a.Status(ctx)).Store, procValue(a.process, "io", "write_bytes")
			for end, tick := time.Now().Add(span), time.Tick(200*time.Millisecond); time.Now().Before(end); <-tick {
				must(write(a.Client, ctx, facts(1, 1, 64)...))
				must(write(b.Client, ctx, facts(1, 1, 64)...))
			}
			after, day := must(a.Status(ctx)).Store, float64(24*time.Hour/span)
			row("a day of "+name, "%.0f syncs, %.0f MB to the log, %.0f MB as whole pages", float64(after.Syncs-before.Syncs)*day,
				float64(after.BytesWritten-before.BytesWritten)*day/1e6, float64(procValue(a.process, "io", "write_bytes")-pages)*day/1e6)
		})
	}
	pairs.Wait()
}
