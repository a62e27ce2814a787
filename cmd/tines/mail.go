package main

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/tines/tines"
	"github.com/tines/tines/client"
	"github.com/tines/tines/wire"
)

func sendCommand() *cobra.Command {
	var in input
	cmd := &cobra.Command{
		Use:   "send ROBOT TOPIC [PAYLOAD]",
		Short: "Send a message to one robot, by way of any others",
		Long: `Send a message to one robot, by way of any others, and print its id and lifetime.

ROBOT is a name, an id, or the first 6 or more digits of a known id.`,
		Example: `  tines send r7 task/goto "dock 2"
  tines send r7 task/stop now --lifetime 10m --copies flood --wait`,
		Args: cobra.RangeArgs(2, 3),
	}
	in.define(cmd)
	var lifetime time.Duration
	durationVar(cmd.Flags(), &lifetime, "lifetime", time.Hour, "how long the message may be acted on, such as 90s or 2d")
	copies := cmd.Flags().String("copies", "", "how many carriers may hold it: `N` from 1 to 254, or flood (default: the service's)")
	wait := cmd.Flags().Bool("wait", false, "wait until it is delivered, or exit with 5 when its lifetime is over")
	return withClient(cmd, func(ctx context.Context, c *client.Client, out *printer, args []string) error {
		content, err := in.draftOf(args[1:], cmd.InOrStdin())
		if err != nil {
			return err
		}
		if lifetime < time.Millisecond || args[0] == "" {
			return fmt.Errorf("%w: a message needs a recipient, and a --lifetime of at least 1ms", errUsage)
		}
		d := client.Letter(args[0], lifetime, content.Topic, content.Payload)
		if d.Copies, err = parseCopies(*copies); err != nil {
			return err
		}
		ids, err := c.Write(ctx, d)
		if err != nil {
			return err
		}
		if err := emit(out, struct {
			ID         wire.ID `json:"id"`
			LifetimeMS uint64  `json:"lifetime_ms"`
		}{ids[0], *d.LifetimeMS}, fmt.Sprintf("%s  lifetime %s", ids[0], span(*d.LifetimeMS))); err != nil || !*wait {
			return err
		}
		return await(ctx, c, out, ids[0], client.Delivered)
	})
}

func parseCopies(text string) (uint8, error) {
	switch n, err := strconv.ParseUint(text, 10, 8); {
	case text == "":
		return 0, nil
	case text == "flood":
		return tines.Flood, nil
	case err == nil && n > 0:
		return uint8(n), nil
	}
	return 0, fmt.Errorf("%w: --copies is a number from 1 to 254, or flood", errUsage)
}

func messageCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "message ID",
		Short: "Show where a message stands",
		Long: `Show where a message stands. One sent from here is:

  waiting       no other robot has it yet
  handed on     a carrier has it
  delivered     the recipient's receipt has come back
  unconfirmed   its lifetime ended with no receipt; it may still become delivered
  cancelling    cancelled, with no answer yet; then cancelled in time, or too late

` + idHelp,
		Example: "  tines message 5f0c3e0d9a4b7c21e86f1d2a3b4c5d6e --wait",
		Args:    cobra.ExactArgs(1),
	}
	wait := cmd.Flags().Bool("wait", false, "wait until it is delivered, or exit with 5 when it will not be confirmed in time")
	return withClient(cmd, func(ctx context.Context, c *client.Client, out *printer, args []string) error {
		id, err := findMessage(ctx, c, args[0])
		if err != nil {
			return err
		}
		if *wait {
			return await(ctx, c, out, id, client.Delivered)
		}
		m, err := c.Message(ctx, id)
		if err != nil {
			return err
		}
		return out.fact(&m)
	})
}

func cancelCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "cancel ID",
		Short:   "Withdraw a message that was sent from here",
		Long:    "Withdraw a message that was sent from here. The exit code is 5 if that is known to be too late.\n\n" + idHelp,
		Example: "  tines cancel 5f0c3e --wait",
		Args:    cobra.ExactArgs(1),
	}
	wait := cmd.Flags().Bool("wait", false, "wait to learn whether it was in time, and exit with 5 unless it was")
	return withClient(cmd, func(ctx context.Context, c *client.Client, out *printer, args []string) error {
		id, err := findMessage(ctx, c, args[0])
		if err != nil {
			return err
		}
		m, err := c.Cancel(ctx, id)
		switch {
		case err != nil:
			return err
		case *wait || m.State == client.TooLate || m.State == client.Delivered:
			return await(ctx, c, out, id, client.Cancelled)
		}
		return out.fact(&m)
	})
}

func await(ctx context.Context, c *client.Client, out *printer, id wire.ID, want client.State) error {
	if err := out.Flush(); err != nil {
		return err
	}
	m, err := c.Await(ctx, id)
	if err == nil {
		err = out.fact(&m)
	}
	// Mail to oneself is ready at once, and has no receipt.
	if err == nil && m.State != want && (m.State != client.Ready || want != client.Delivered) {
		return errNo
	}
	return err
}
