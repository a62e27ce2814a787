// Yardsticks measures the exchange and mail in the simulator, beside the classic
// protocol and an ideal sender, and prints Markdown tables with each target.
//
//	go run ./bench/yardsticks [flags] [section...]
//
// docs/performance.md shows the first three sections:
//
//	go run ./bench/yardsticks --chart docs/catchup.svg chart headline worse
package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"
)

// options are the flags.
type options struct {
	seeds, fleetSeeds int
	quick, noClassic  bool
	tracePath         string
	chartPath         string
}

type section struct {
	name string
	run  func(*options) (*table, error)
}

var sections = []section{
	{"chart", catchUpChart}, {"headline", headline}, {"worse", worse},
	{"pair", pairCatchUp}, {"find", finding}, {"fleet", fleet}, {"settled", settled},
	{"neighbours", neighbours}, {"alarm", alarm}, {"large", largePayload}, {"mixed", mixed}, {"scale", scale},
	{"untuned", untunedPairs}, {"untuned-fleet", untunedFleets}, {"mail", mail},
}

func main() {
	var o options
	pflag.IntVar(&o.seeds, "seeds", 5, "seeds to average")
	pflag.IntVar(&o.fleetSeeds, "fleet-seeds", 3, "seeds to average in the fleet and mail sections (default 1 with --quick)")
	pflag.BoolVar(&o.quick, "quick", false, "smaller stores and the trace's first 58 hours; the targets are meant for the full size")
	pflag.BoolVar(&o.noClassic, "no-classic", false, "skip the classic runs that no target depends on")
	pflag.StringVar(&o.tracePath, "trace", "../shared/traces/workplace/tij_InVS.dat", "the workplace trace (see docs/simulator.md)")
	pflag.StringVar(&o.chartPath, "chart", "", "run the chart section, and draw it as SVG in `FILE`")
	pflag.Usage = func() {
		fmt.Fprintf(os.Stderr, "usage: yardsticks [flags] [section...]\nsections: %s\n", strings.Join(sectionNames(), " "))
		pflag.PrintDefaults()
	}
	pflag.Parse()
	if o.quick && !pflag.CommandLine.Changed("fleet-seeds") {
		o.fleetSeeds = 1
	}
	if err := run(&o, pflag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "yardsticks:", err)
		os.Exit(1)
	}
}

func sectionNames() (names []string) {
	for _, s := range sections {
		names = append(names, s.name)
	}
	return names
}

func run(o *options, wanted []string) error {
	if min(o.seeds, o.fleetSeeds) < 1 {
		return fmt.Errorf("a mean needs at least one seed")
	}
	for _, name := range wanted {
		if !slices.Contains(sectionNames(), name) {
			return fmt.Errorf("no section %q: choose from %s", name, strings.Join(sectionNames(), " "))
		}
	}
	if o.chartPath != "" && len(wanted) > 0 {
		wanted = append(wanted, "chart")
	}
	for _, s := range sections {
		if len(wanted) > 0 && !slices.Contains(wanted, s.name) {
			continue
		}
		began := time.Now()
		t, err := s.run(o)
		if err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
		fmt.Println(t)
		fmt.Fprintf(os.Stderr, "(%s took %v)\n\n", s.name, time.Since(began).Round(100*time.Millisecond))
	}
	return nil
}
