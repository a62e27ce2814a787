// Yardsticks measures the exchange and mail in the simulator, beside the classic
// protocol and an ideal sender, and prints Markdown tables with each target.
// Unless a table says otherwise, "tines" is whole robots on a keyed link, as they ship,
// and classic is bare nodes on an open one.
//
//	go run ./bench/yardsticks [flags] [section...]
//
// docs/performance.md shows the first three sections:
//
//	go run ./bench/yardsticks --chart docs/catchup.svg chart headline worse
//
// With --check it runs the sections that suit CI, and fails if a limit is missed.
package main

import (
	"fmt"
	"io"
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
	check             bool
	tracePath         string
	chartPath         string
}

type section struct {
	name string
	// checked says that --check runs it: it is exact for its seeds, has limits, and is quick.
	checked bool
	run     func(*options) (*table, error)
}

var sections = []section{
	{"chart", false, catchUpChart}, {"headline", false, headline}, {"worse", false, worse},
	{"pair", true, pairCatchUp}, {"find", true, finding}, {"fleet", true, fleet},
	{"telemetry", true, telemetrySection}, {"rare", true, rare}, {"settled", true, settled},
	{"neighbours", true, neighbours}, {"alarm", true, alarm}, {"large", true, largePayload}, {"mixed", true, mixed},
	{"scale", false, scale}, {"untuned", false, untunedPairs}, {"untuned-fleet", false, untunedFleets}, {"mail", false, mail},
}

func main() {
	var o options
	pflag.IntVar(&o.seeds, "seeds", 5, "seeds to average")
	pflag.IntVar(&o.fleetSeeds, "fleet-seeds", 3, "seeds to average in the fleet and mail sections (default 1 with --quick or --check)")
	pflag.BoolVar(&o.quick, "quick", false, "smaller stores and the trace's first 58 hours; the targets are meant for the full size")
	pflag.BoolVar(&o.check, "check", false, "run the quick, exact sections, with smaller stores and one seed of the whole trace, and exit 1 on a miss")
	pflag.BoolVar(&o.noClassic, "no-classic", false, "skip the classic runs that no target depends on")
	pflag.StringVar(&o.tracePath, "trace", "../shared/traces/workplace/tij_InVS.dat", "the workplace trace (see docs/simulator.md)")
	pflag.StringVar(&o.chartPath, "chart", "", "run the chart section, and draw it as SVG in `FILE`")
	pflag.Usage = func() {
		fmt.Fprintf(os.Stderr, "usage: yardsticks [flags] [section...]\nsections: %s\n", strings.Join(sectionNames(sections), " "))
		pflag.PrintDefaults()
	}
	pflag.Parse()
	o.noClassic = o.noClassic || o.check
	if (o.quick || o.check) && !pflag.CommandLine.Changed("fleet-seeds") {
		o.fleetSeeds = 1
	}
	if err := run(&o, sections, pflag.Args(), os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "yardsticks:", err)
		os.Exit(1)
	}
}

func sectionNames(sections []section) (names []string) {
	for _, s := range sections {
		names = append(names, s.name)
	}
	return names
}

func run(o *options, sections []section, wanted []string, out io.Writer) error {
	if min(o.seeds, o.fleetSeeds) < 1 {
		return fmt.Errorf("a mean needs at least one seed")
	}
	for _, name := range wanted {
		if !slices.Contains(sectionNames(sections), name) {
			return fmt.Errorf("no section %q: choose from %s", name, strings.Join(sectionNames(sections), " "))
		}
	}
	if o.chartPath != "" && len(wanted) > 0 {
		wanted = append(wanted, "chart")
	}
	var misses []string
	for _, s := range sections {
		byDefault := len(wanted) == 0 && (s.checked || !o.check)
		if !byDefault && !slices.Contains(wanted, s.name) {
			continue
		}
		began := time.Now()
		t, err := s.run(o)
		if err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
		fmt.Fprintln(out, t)
		for _, miss := range t.misses() {
			misses = append(misses, s.name+": "+miss)
		}
		fmt.Fprintf(os.Stderr, "(%s took %v)\n\n", s.name, time.Since(began).Round(100*time.Millisecond))
	}
	if o.check && len(misses) > 0 {
		return fmt.Errorf("these rows miss a limit:\n%s", strings.Join(misses, "\n"))
	}
	return nil
}
