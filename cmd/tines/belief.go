package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tines/tines/client"
)

func beliefCommand() *cobra.Command {
	var in input
	var q client.Question
	cmd := &cobra.Command{
		Use:   "belief TOPIC",
		Short: "Show the youngest fact on a topic",
		Long: `Show the youngest fact on a topic, or exit with 4 if there is none.
The fact's own topic is shown with it.`,
		Example: `  tines belief door/3
  tines belief door/
  tines belief map/tile/12 --exact --raw > tile.bin`,
		Args: cobra.ExactArgs(1),
	}
	in.defineMatch(cmd, &q.Exact, &q.Prefix)
	cmd.Flags().BoolVar(&q.SelfFirst, "self-first", false, "prefer this robot's own fact")
	raw := cmd.Flags().Bool("raw", false, "print only the payload, byte for byte")
	asHex := cmd.Flags().Bool("hex", false, "print the payload as hex")
	return withClient(cmd, func(ctx context.Context, c *client.Client, out *printer, args []string) (err error) {
		if q.Topic, err = in.topic(args[0]); err != nil {
			return err
		}
		f, err := c.Belief(ctx, q)
		out.hex = *asHex
		switch {
		case err != nil:
			return err
		case f == nil:
			return &client.Error{Code: client.NotFound, Message: fmt.Sprintf("nothing is known of %q", q.Topic)}
		case *raw:
			_, err = out.Write(f.Payload)
			return err
		}
		return out.fact(f)
	})
}
