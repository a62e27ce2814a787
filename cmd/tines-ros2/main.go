// Command tines-ros2 is a ROS 2 node that shares topics across a fleet, through
// this robot's tines service. Build it with -tags cyclone.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/tines/tines/internal/smallfile"
	"github.com/tines/tines/ros2"
	"github.com/tines/tines/ros2/cyclone"
)

// release is set by a release build, with -ldflags "-X main.release=1.2.3".
var release string

func main() {
	// A second signal must not kill, since a terminal and a launcher each send one.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	code := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	os.Exit(code)
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	cmd := &cobra.Command{
		Use:   "tines-ros2",
		Short: "Share ROS 2 topics across the fleet",
		Long: `Share ROS 2 topics across the fleet, through this robot's tines service.

Other robots' messages appear on /tines/<robot>/<topic>. The config lists the
topics that this robot shares; without one, it only receives.

Exit codes: 0 success; 1 failure; 2 bad usage or config.`,
		Example: `  echo '{"share": [{"topic": "/odom", "mode": "latest", "max_rate": 1}]}' > ros2.json
  tines-ros2 --config ros2.json`,
		Args: cobra.NoArgs, Version: cmp.Or(release, "dev"), SilenceErrors: true, SilenceUsage: true,
	}
	path := cmd.Flags().String("config", "", "read the config from `FILE`")
	socket := cmd.Flags().String("socket", "", "the service's socket at `PATH` (default $TINES_SOCKET, or the service's default)")
	check := cmd.Flags().Bool("check", false, "only check the config, and print what would be shared")
	parsed := false
	cmd.RunE = func(*cobra.Command, []string) error {
		parsed = true
		cfg, err := loadConfig(*path)
		if err != nil {
			return err
		}
		domain, err := ros2.DomainFromEnv(cfg, os.Getenv)
		if err != nil {
			return err
		} else if *check {
			describe(stdout, cfg, domain)
			return nil
		}
		cfg.SocketPath = cmp.Or(*socket, cfg.SocketPath)
		return bridge(ctx, cfg, domain, slog.New(slog.NewTextHandler(stderr, nil)))
	}
	if i := slices.Index(args, "--ros-args"); i >= 0 {
		args = args[:i] // which a launch file adds to every node
	}
	cmd.SetArgs(args)
	cmd.SetOut(stdout)
	err := cmd.Execute()
	if err == nil {
		return 0
	}
	fmt.Fprintln(stderr, "tines-ros2:", err)
	if !parsed || errors.Is(err, ros2.ErrConfig) {
		return 2
	}
	return 1
}

func loadConfig(path string) (ros2.Config, error) {
	if path == "" {
		return ros2.Config{}, nil
	}
	f, err := smallfile.Open(path)
	if err != nil {
		return ros2.Config{}, fmt.Errorf("%w: %w", ros2.ErrConfig, err)
	}
	defer f.Close()
	cfg, err := ros2.ReadConfig(f)
	if err != nil {
		return cfg, fmt.Errorf("%s: %w", path, err)
	}
	return cfg, nil
}

func describe(out io.Writer, cfg ros2.Config, domain ros2.Domain) {
	fmt.Fprintf(out, "domain %d, %s\n", domain.ID, reach(domain))
	for _, s := range cfg.Share {
		fmt.Fprintf(out, "%s: %s, priority %d", s.Topic, s.Mode, s.Priority)
		if s.MaxRate != nil {
			fmt.Fprintf(out, ", at most %g a second", *s.MaxRate)
		}
		fmt.Fprintln(out)
	}
	if len(cfg.SendMail) > 0 {
		fmt.Fprintf(out, "mail may be sent under %q\n", cfg.SendMail)
	}
}

func reach(d ros2.Domain) string {
	if d.Network {
		return "open to the network"
	}
	return "this machine only"
}

func bridge(ctx context.Context, cfg ros2.Config, domain ros2.Domain, log *slog.Logger) error {
	node, err := cyclone.Join(domain)
	if err != nil {
		return err
	}
	defer node.Close()
	log.Info("joined ROS", "domain", domain.ID, "reach", reach(domain), "shared", len(cfg.Share))
	if os.Getenv("RMW_IMPLEMENTATION") == "rmw_zenoh_cpp" {
		log.Warn("nodes on rmw_zenoh_cpp are out of reach; use rmw_fastrtps_cpp or rmw_cyclonedds_cpp")
	}
	return ros2.Run(ctx, cfg, node, ros2.Options{Logger: log})
}
