package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tines/tines/client"
	"github.com/tines/tines/service"
)

// reader is the four commands that print the stream of facts through a filter.
type reader struct {
	input
	query               client.Query
	follow, asHex, json bool
	mail, all           bool
	cursorFile, logFile string
}

func listCommand() *cobra.Command {
	var r reader
	return r.withSelection(r.command(&cobra.Command{
		Use:   "list [TOPIC]",
		Short: "List the facts held, in the order of their arrival",
		Example: `  tines list door/ --latest
  tines list --from r7 --json
  tines list --mail`,
	}))
}

func watchCommand() *cobra.Command {
	r := reader{follow: true}
	cmd := r.withSelection(r.command(&cobra.Command{
		Use:   "watch [TOPIC]",
		Short: "List the facts held, then each new one as it arrives",
		Example: `  tines watch alarm/ --new
  tines watch --json --cursor-file seen.cursor`,
	}))
	cmd.Flags().BoolVar(&r.query.FromNow, "new", false, "pass over the facts already held, unless resuming")
	return cmd
}

func inboxCommand() *cobra.Command {
	r := reader{query: client.Query{Filter: client.Filter{Select: client.Inbox}}}
	cmd := r.command(&cobra.Command{
		Use:   "inbox [TOPIC]",
		Short: "List the live mail for this robot",
		Long: `List the live mail for this robot, in the order of its arrival.

With --cursor-file each message is shown once, even if it came while nothing was
reading. The file remembers the last 4,096, in case a wiped log receives them again.
Mail that expired or is held back is shown by "tines list --mail".`,
		Example: `  tines inbox
  tines inbox task/ --follow --json --cursor-file inbox.cursor`,
	})
	cmd.Flags().BoolVarP(&r.follow, "follow", "f", false, "wait for more")
	return cmd
}

func exportCommand() *cobra.Command {
	r := reader{json: true}
	cmd := r.withSelection(r.command(&cobra.Command{
		Use:   "export [TOPIC]",
		Short: "Write facts and mail as JSON lines, from the service or a log file",
		Example: `  tines export --cursor-file export.cursor >> facts.jsonl
  tines export gas/ --log /media/sdcard/var/lib/tines/log`,
	}))
	r.query.Select = client.Archive
	cmd.Flags().StringVar(&r.logFile, "log", "", "read the log at `PATH`, with no service")
	cmd.Flags().BoolVarP(&r.follow, "follow", "f", false, "wait for more")
	cmd.MarkFlagsMutuallyExclusive("log", "follow")
	return cmd
}

func (r *reader) withSelection(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolVar(&r.query.Latest, "latest", false, "only each robot's latest on each topic")
	cmd.Flags().BoolVar(&r.mail, "mail", false, "only mail, in every state: received, sent and carried")
	cmd.Flags().BoolVar(&r.all, "all", false, "facts, all mail, and the service's own facts")
	cmd.MarkFlagsMutuallyExclusive("mail", "all")
	return cmd
}

func (r *reader) command(cmd *cobra.Command) *cobra.Command {
	cmd.Args = cobra.MaximumNArgs(1)
	r.defineMatch(cmd, &r.query.Exact, &r.query.Prefix)
	flags := cmd.Flags()
	flags.StringVar(&r.query.Observer, "from", "", "only what this `ROBOT` wrote")
	flags.BoolVar(&r.asHex, "hex", false, "print payloads as hex")
	flags.TextVar(&r.query.After, "after", client.Cursor(0), "resume after the fact with this `CURSOR`")
	flags.StringVar(&r.cursorFile, "cursor-file", "", "resume from the place saved in `FILE`, and keep it up to date")
	cmd.MarkFlagsMutuallyExclusive("after", "cursor-file")
	return withClient(cmd, r.run)
}

func (r *reader) run(ctx context.Context, c *client.Client, out *printer, args []string) (err error) {
	q := r.query
	if q.Topic, err = r.optionalTopic(args); err != nil {
		return err
	}
	place := client.Place{Cursor: q.After}
	if r.cursorFile != "" {
		if place, err = client.LoadPlace(r.cursorFile); err != nil {
			return fmt.Errorf("%w: --cursor-file: %w", errUsage, err)
		}
	}
	q.After = place.Cursor
	q.FromNow = q.FromNow && q.After == 0
	if r.mail {
		q.Select = client.Mail
	} else if r.all {
		q.Select = client.Everything
	}
	out.json, out.hex = out.json || r.json, r.asHex
	each := func(b client.Batch) error {
		var f client.Fact // as the loop's own variable, each would go on the heap
		for _, f = range place.Take(b) {
			err := out.fact(&f)
			if err == nil && f.State == client.Ready {
				err = out.Flush() // an order must not lapse in the buffer
			}
			if err != nil {
				return err
			}
		}
		if err := out.Flush(); err != nil || r.cursorFile == "" {
			return err
		}
		return place.Save(r.cursorFile)
	}
	// An interrupt waits for the batch, so that the output and the cursor agree.
	ctx, stop := interruptible(ctx)
	defer stop()
	switch {
	case r.logFile != "":
		return service.ListLog(ctx, r.logFile, q, each)
	case !r.follow:
		return c.List(ctx, q, each)
	}
	if err := c.Watch(ctx, q, each); !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}
