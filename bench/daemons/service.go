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
	"github.com/tines/tines/internal/must"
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
		must.Get(a.Write(ctx, d))
		delays = append(delays, (<-arrived).Sub(start))
		time.Sleep(5 * time.Millisecond)
	}
	slices.Sort(delays)
	row("from Observe to the peer's watcher", "%.2f ms (99th percentile %.2f ms)", ms(median(delays)), ms(delays[len(delays)*99/100]))
	stop()

	flooded, flood := r.daemon(`"max_facts": 100000`).start(), facts(5000, 20, 64)
	flooding, stopFlood := context.WithCancel(ctx)
	defer stopFlood()
	go func() {
		for flooding.Err() == nil {
			_, _ = flooded.WriteNoSync(flooding, flood...)
		}
	}()
	for i := range delays {
		time.Sleep(5 * time.Millisecond)
		delays[i] = timed(func() { must.Get(flooded.Belief(ctx, client.Question{Topic: flood[0].Topic})) })
	}
	slices.Sort(delays)
	row("a Belief while another client floods", "%.2f ms (99th percentile %.2f ms)", ms(median(delays)), ms(delays[len(delays)*99/100]))
}

// idle counts the 20 ms periods in which a service ran at all. Each wake-up costs
// several context switches, most of them the Go runtime's monitor thread.
func idle(r *rig) {
	const span = 20 * time.Second
	alone := r.daemon("").start()
	_, paired := r.pair("")
	time.Sleep(6 * time.Second)
	for name, d := range map[string]*daemon{"alone": alone, "with a peer in range": paired} {
		switches := func() int { return procValue(d.process, "task/*/status", "voluntary_ctxt_switches") }
		first, wakes := switches(), 0
		last := first
		for end := time.Now().Add(span); time.Now().Before(end); time.Sleep(20 * time.Millisecond) {
			if now := switches(); now != last {
				last, wakes = now, wakes+1
			}
		}
		row(name, "%.1f wake-ups a second (%.0f context switches)", float64(wakes)/span.Seconds(), float64(last-first)/span.Seconds())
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
							must.Get(d.Write(ctx, batch...))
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

func mail(r *rig) {
	for _, c := range []struct {
		n        int
		settings string
	}{{1000, ""}, {20_000, ""}, {1000, `"sign": [""]`}} {
		a, b := r.pair(c.settings)
		drafts, to := facts(c.n, 20, 64), must.Get(b.Status(ctx)).Name
		for i, d := range drafts {
			drafts[i] = client.Letter(to, time.Hour, d.Topic, d.Payload)
		}
		took := timed(func() {
			for _, id := range must.Get(a.Write(ctx, drafts...)) {
				if must.Get(a.Await(ctx, id)).State != client.Delivered {
					panic("a message was not delivered")
				}
			}
		})
		row(fmt.Sprintf("%d messages sent and confirmed %s", c.n, c.settings), "%.0f a second; tines status then %.1f ms",
			float64(c.n)/took.Seconds(), ms(a.timeCommand("status")))
		r.stopAll()
	}
}

func million(r *rig) {
	for _, c := range []struct{ n, topics int }{{100_000, 20}, {1_000_000, 20}, {1_000_000, 1_000_000}} {
		d := r.daemon("").start()
		for batch := range slices.Chunk(facts(c.n, c.topics, 64), 100_000) {
			must.Get(d.Write(ctx, batch...))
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
				must.Do(cmd.Start())
				// A child's own peak starts from its parent's, so sample it instead.
				for procValue(cmd, "status", "VmHWM") > 0 {
					peak = max(peak, peakMB(cmd))
					time.Sleep(10 * time.Millisecond)
				}
				must.Do(cmd.Wait())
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
		times = append(times, timed(func() { must.Do(d.command(args).Run()) }))
	}
	return median(times)
}

func commands(r *rig) {
	a, b := r.pair("")
	must.Get(a.Write(ctx, facts(100, 20, 64)...))
	send := "send " + must.Get(b.Status(ctx)).Name + " task go"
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
			before, pages := must.Get(a.Status(ctx)).Store, procValue(a.process, "io", "write_bytes")
			for end, tick := time.Now().Add(span), time.Tick(200*time.Millisecond); time.Now().Before(end); <-tick {
				must.Get(write(a.Client, ctx, facts(1, 1, 64)...))
				must.Get(write(b.Client, ctx, facts(1, 1, 64)...))
			}
			after, day := must.Get(a.Status(ctx)).Store, float64(24*time.Hour/span)
			row("a day of "+name, "%.0f syncs, %.0f MB to the log, %.0f MB as whole pages", float64(after.Syncs-before.Syncs)*day,
				float64(after.BytesWritten-before.BytesWritten)*day/1e6, float64(procValue(a.process, "io", "write_bytes")-pages)*day/1e6)
		})
	}
	pairs.Wait()
}
