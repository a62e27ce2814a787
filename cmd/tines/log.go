package main

import (
	"cmp"
	"fmt"
	"path/filepath"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/tines/tines/internal/ipc"
	"github.com/tines/tines/store/logstore"
)

func logCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "log", Short: "Check a log file", Args: cobra.NoArgs, Example: "  tines log check"}
	cmd.RunE = func(*cobra.Command, []string) error {
		return fmt.Errorf("%w: did you mean 'tines log check'?", errUsage)
	}
	cmd.AddCommand(withPrinter(&cobra.Command{
		Use:   "check [FILE]",
		Short: "Verify every record of a log, and change nothing",
		Long: `Verify every record of a log, which may be in use, and change nothing. The exit
code is 5 if anything cannot be read. The service starts from such a log unaided.`,
		Example: "  tines log check\n  sudo tines log check /var/lib/tines/log --json",
		Args:    cobra.MaximumNArgs(1),
	}, checkLog))
	return cmd
}

func checkLog(out *printer, args []string) error {
	if len(args) == 0 {
		dir, err := ipc.StateDir()
		if err != nil {
			return err
		}
		args = []string{filepath.Join(dir, "log")}
	}
	r, err := logstore.Check(args[0])
	if err != nil {
		return err
	}
	text := fmt.Sprintf("format %d, %d boots, %d records, %s live in %s",
		r.Format, r.Boots, r.Records, humanize.Bytes(uint64(r.LiveBytes)), humanize.Bytes(uint64(r.FileBytes)))
	if r.DamagedBytes > 0 {
		text += fmt.Sprintf("\ndamaged: %d bytes in %d places, the first at byte %d", r.DamagedBytes, r.DamagedSpans, r.FirstDamage)
	}
	if r.TornBytes > 0 {
		text += fmt.Sprintf("\ntorn: the last %d bytes are not a whole record, as after a power cut; the next start cuts them off", r.TornBytes)
	}
	if r.DamagedBytes+r.TornBytes == 0 {
		return emit(out, r, text+"\nok")
	}
	return cmp.Or(emit(out, r, text), errNo)
}
