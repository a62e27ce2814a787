package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tines/tines/client"
	"github.com/tines/tines/service"
	"github.com/tines/tines/wire"
)

func fleetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "fleet DIR [NAME...]",
		Short: "Write one config file for each machine of a fleet",
		Long: `Write one config file for each machine of a fleet. Each holds the fleet key and
that machine's name and identity, so it is the only file to copy. Keep them secret.

Run it again to add machines, with the same --common: they get the same key and
signers. A lost DIR/fleet.key is recovered from the machines' files.

--signer and --common also reach the files that are there, which keep their
identities, comments and other settings. Nothing is ever taken out of a file. If one
has another value for a setting, choose with --on-conflict.`,
		Example: `  tines fleet mine base --robots 13
  tines fleet mine base scout hauler --common lora.json --signer task/=base
  tines fleet mine --signer update/=base`,
		Args: cobra.MinimumNArgs(1),
	}
	robots := cmd.Flags().Uint8("robots", 0, "add `N` machines, named r1 to rN")
	common := cmd.Flags().String("common", "", "give every machine the settings in `FILE` (links, retention and so on)")
	signers := cmd.Flags().StringArray("signer", nil, "believe a prefix only from a machine, as `PREFIX=NAME`; may be repeated")
	onConflict := cmd.Flags().String("on-conflict", "", "where a file differs from --common or --signer, `keep` its value or replace it")
	return withPrinter(cmd, func(out *printer, args []string) (err error) {
		fleet := service.Fleet{Dir: args[0], Names: args[1:], Signers: map[string][]string{}, OnConflict: service.Conflict(*onConflict)}
		if !slices.Contains([]service.Conflict{service.RefuseConflict, service.KeepEdits, service.ReplaceEdits}, fleet.OnConflict) {
			return fmt.Errorf("%w: --on-conflict is keep or replace", errUsage)
		}
		for i := range int(*robots) {
			fleet.Names = append(fleet.Names, fmt.Sprint("r", i+1))
		}
		if len(fleet.Names) == 0 && len(*signers) == 0 && *common == "" {
			return fmt.Errorf("%w: name the machines, or give --robots", errUsage)
		}
		for _, rule := range *signers {
			i := strings.LastIndexByte(rule, '=')
			if i < 0 {
				return fmt.Errorf("%w: --signer %q is not PREFIX=NAME", errUsage, rule)
			}
			fleet.Signers[rule[:i]] = append(fleet.Signers[rule[:i]], rule[i+1:])
		}
		if *common != "" {
			if fleet.Common, err = service.LoadConfig(*common); err != nil {
				return err
			}
		}
		members, err := fleet.Write()
		if err != nil {
			return err
		}
		for _, m := range members {
			_ = emit(out, m, memberText(m))
		}
		if !out.json {
			fmt.Fprint(out, `
Copy each new or changed file to its machine. With the package installed:
  sudo install -m 640 -g tines NAME.json /etc/tines/config.json && sudo systemctl restart tines
Without it:
  tines serve --config NAME.json
`)
		}
		return nil
	})
}

func memberText(m service.Member) string {
	verb, notes := "kept ", ""
	if m.Created || len(m.Updated) > 0 {
		verb = "wrote"
	}
	if len(m.Updated) > 0 {
		notes += "  (changed " + strings.Join(m.Updated, ", ") + ")"
	}
	if len(m.Differs) > 0 {
		notes += "  (still differs in " + strings.Join(m.Differs, ", ") + ")"
	}
	return fmt.Sprintf("%s  %s  %s%s", m.ID, verb, m.Path, notes)
}

func keygenCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "keygen FILE",
		Short:   "Write a new fleet key",
		Long:    "Write a new fleet key to FILE, which must not exist. Copy it to each robot, and name it as key_path.",
		Example: "  tines keygen fleet.key",
		Args:    cobra.ExactArgs(1),
		RunE:    func(_ *cobra.Command, args []string) error { return service.WriteFleetKey(args[0]) },
	}
}

func takeNameCommand() *cobra.Command {
	return withClient(&cobra.Command{
		Use:   "take-name",
		Short: "Make this robot the one that its name stands for",
		Long: `Run this on a replacement robot that has the name of the one it replaces, once it
has met the fleet. The name then means this robot wherever the news spreads.
Mail that was sent to the old robot is not redirected.`,
		Example: "  tines take-name",
		Args:    cobra.NoArgs,
	}, func(ctx context.Context, c *client.Client, out *printer, _ []string) error {
		replaced, err := c.TakeName(ctx)
		for _, id := range replaced {
			_ = emit(out, struct {
				Replaced wire.NodeID `json:"replaced"`
			}{id}, "took over the name from "+id.String())
		}
		return err
	})
}
