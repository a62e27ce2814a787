// Command daemons measures real tines services, as processes with logs on disk,
// beside a NATS JetStream mirror. It needs Linux, and sends only to loopback or
// inside network namespaces of its own. For those, telemetry, rare and lan need root.
//
//	go -C bench/daemons run . [catchup telemetry rare lan latency idle writes mail million wear commands]
//
// It is a module of its own, so that tines does not depend on NATS.
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"os"
	"slices"
	"time"
)

var (
	runs    = flag.Int("runs", 5, "repeat each timing this often, and give the median")
	scratch = flag.String("dir", "", "keep logs under this folder, which should be on a real disk")
	program = flag.String("tines", "", "measure this program, instead of building the checkout's")
	ctx     = context.Background()
)

var benchmarks = []struct {
	name string
	run  func(*rig)
}{
	{"catchup", catchUp}, {"telemetry", farCatchUp}, {"rare", rare}, {"lan", lan},
	{"latency", latency}, {"idle", idle}, {"writes", writes},
	{"mail", mail}, {"million", million}, {"wear", wear}, {"commands", commands},
}

func main() {
	flag.Parse()
	r := newRig()
	defer r.close()
	ran := 0
	for _, b := range benchmarks {
		if flag.NArg() == 0 || slices.Contains(flag.Args(), b.name) {
			fmt.Printf("\n%s\n", b.name)
			r.run(b.run)
			ran++
		}
	}
	if ran < flag.NArg() {
		fmt.Fprintln(os.Stderr, "some names are not benchmarks:", flag.Args())
	}
}

func row(what, format string, args ...any) {
	fmt.Printf("  %-58s %s\n", what, fmt.Sprintf(format, args...))
}

func median[T cmp.Ordered](values []T) T { return slices.Sorted(slices.Values(values))[len(values)/2] }

func timed(f func()) time.Duration {
	start := time.Now()
	f()
	return time.Since(start)
}

func ms(d time.Duration) float64 { return d.Seconds() * 1000 }

func waitFor(what string, done func() bool) {
	for deadline := time.Now().Add(2 * time.Minute); !done(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			panic("gave up waiting for " + what)
		}
	}
}
