// Command tines runs the service, talks to it, and simulates fleets.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/tines/tines/client"
	"github.com/tines/tines/internal/ipc"
	"github.com/tines/tines/service"
)

// The exit codes.
const (
	exitFailure = 1 + iota
	exitUsage
	exitUnavailable
	exitNotFound
	exitNo
	exitFull
)

var (
	errUsage = errors.New("bad input")
	// errNo is an answer that is not the one hoped for, and has been printed.
	errNo = errors.New("no")
)

func main() { os.Exit(run(context.Background(), os.Args[1:], os.Stdin, os.Stdout, os.Stderr)) }

func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root, parsed := rootCommand(), false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := cmd.ValidateFlagGroups() // which cobra would leave until after this
		parsed = err == nil
		return err
	}
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if !parsed {
		fmt.Fprintf(stderr, "tines: %v\nUsage: %s\nRun '%s --help' for more.\n", err, cmd.UseLine(), cmd.CommandPath())
		return exitUsage
	}
	if !errors.Is(err, errNo) {
		fmt.Fprintf(stderr, "tines: %v%s\n", err, hint(err))
	}
	return exitCode(err)
}

func rootCommand() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "tines",
		Short: "Share facts and orders among robots that are mostly offline",
		Long: `Share facts and orders among robots that are mostly offline.

Exit codes: 0 success; 1 failure; 2 bad usage, input or config; 3 no service;
4 not found; 5 the answer is no (unconfirmed, too late, damaged, unhealthy);
6 the store or the disk is full.`,
		Example: `  tines demo
  tines serve &
  tines observe door/3 open
  tines belief door/3
  tines send r7 task/goto "dock 2" --wait`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, c := range commands {
			c.GroupID = title
			root.AddCommand(c)
		}
	}
	group("Try it:", demoCommand(), simCommand())
	group("Facts:", observeCommand(), beliefCommand(), listCommand(), watchCommand(), exportCommand())
	group("Mail:", sendCommand(), messageCommand(), cancelCommand(), inboxCommand())
	group("Operate:", serveCommand(), statusCommand(), fleetCommand(), keygenCommand(), takeNameCommand(), logCommand(), versionCommand())
	return root
}

func exitCode(err error) int {
	for _, class := range []struct {
		code   int
		causes []error
	}{
		{exitUsage, []error{errUsage, service.ErrConfig, ipc.ErrTooLong, client.BadRequest, client.TooLarge, client.Ambiguous, client.NotAllowed}},
		{exitUnavailable, []error{client.ErrUnavailable}},
		{exitNotFound, []error{client.NotFound}},
		{exitNo, []error{errNo}},
		{exitFull, []error{client.Full}},
	} {
		for _, cause := range class.causes {
			if errors.Is(err, cause) {
				return class.code
			}
		}
	}
	return exitFailure
}

func hint(err error) string {
	switch {
	case !errors.Is(err, client.ErrUnavailable):
		return ""
	case errors.Is(err, os.ErrPermission):
		return "\nThe socket is for its owner and its socket_group: join that group, or use sudo."
	}
	return "\nStart it with 'tines serve' or 'systemctl start tines', or name its socket with --socket or $TINES_SOCKET."
}

// interruptible ends ctx at the first SIGINT or SIGTERM. A second one kills.
func interruptible(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}

// withClient makes cmd a client of the service.
func withClient(cmd *cobra.Command, do func(ctx context.Context, c *client.Client, out *printer, args []string) error) *cobra.Command {
	socket := cmd.Flags().String("socket", "", "the service's socket at `PATH` (default $TINES_SOCKET, or the service's default)")
	return withPrinter(cmd, func(out *printer, args []string) error {
		c := client.New(*socket)
		defer c.Close()
		return do(cmd.Context(), c, out, args)
	})
}

// withPrinter makes cmd one that reports.
func withPrinter(cmd *cobra.Command, do func(out *printer, args []string) error) *cobra.Command {
	asJSON := cmd.Flags().Bool("json", false, "print JSON, one value a line")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		out := newPrinter(cmd.OutOrStdout(), *asJSON)
		if err := do(out, args); err != nil {
			_ = out.Flush() // the first error says more
			return err
		}
		return out.Flush()
	}
	return cmd
}
