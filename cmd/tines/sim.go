package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/tines/tines/sim"
	"github.com/tines/tines/sim/report"
	"github.com/spf13/cobra"
	"golang.org/x/term"
)

func simCommand() *cobra.Command {
	var o simOptions
	cmd := &cobra.Command{
		Use:   "sim [TRACE]",
		Short: "Simulate a fleet, beside the classic protocol and an ideal one",
		Long: `Run a fleet of whole robots on a virtual clock, and report how facts spread,
what became of mail and where the air went. A run is exact for its seed.

TRACE says who met whom and when: CSV (start_ms,end_ms,a,b), SocioPatterns,
The ONE or ION, gzipped or not. Without one, robots play a built-in scenario.`,
		Example: `  tines sim
  tines sim --scenario ferry --robots 40 --radio ble --html fleet.html
  tines sim contacts.csv --fact-every 10m --payload 200 --json`,
		Args: cobra.MaximumNArgs(1),
		RunE: o.run,
	}
	o.define(cmd.Flags())
	return cmd
}

func (o *simOptions) run(cmd *cobra.Command, args []string) error {
	variants, err := o.variants()
	if err != nil {
		return fmt.Errorf("%w: %w", errUsage, err)
	}
	source, scenario, err := o.build(cmd.Flags(), args)
	if err != nil {
		return fmt.Errorf("%w: %w", errUsage, err)
	}
	if len(args) > 0 && o.html != "" && isSameFile(args[0], o.html) {
		return fmt.Errorf("%w: --html %q would overwrite the trace", errUsage, o.html)
	}
	bar := progressbar.NewOptions((len(variants)+1)*sim.Steps,
		progressbar.OptionSetWriter(cmd.ErrOrStderr()),
		progressbar.OptionSetVisibility(term.IsTerminal(int(os.Stderr.Fd()))),
		progressbar.OptionSetDescription(fmt.Sprintf("%d nodes, %d contacts", len(scenario.Trace.Names), len(scenario.Trace.Contacts))),
		progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionSetPredictTime(false), progressbar.OptionClearOnFinish())
	results, err := sim.Compare(cmd.Context(), scenario, variants, func() { _ = bar.Add(1) })
	_ = bar.Finish()
	if err != nil {
		return err
	}

	r := report.New(source, scenario, results)
	if o.json {
		err = json.NewEncoder(cmd.OutOrStdout()).Encode(r)
	} else {
		err = r.WriteText(cmd.OutOrStdout())
	}
	if err != nil || o.html == "" {
		return err
	}
	var page bytes.Buffer
	if err := r.WriteHTML(&page); err != nil {
		return err
	}
	return os.WriteFile(o.html, page.Bytes(), 0o644)
}

func isSameFile(a, b string) bool {
	x, errA := os.Stat(a)
	y, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(x, y)
}
