package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"

	"github.com/coreos/go-systemd/v22/daemon"
	"github.com/spf13/cobra"

	"github.com/tines/tines/internal/rosfacts"
	"github.com/tines/tines/service"
)

// Most of the heap is long-lived tables with no pointers, so collecting often is
// cheap and saves much. The ballast is never touched, and so takes no memory: it
// keeps a small heap from being collected all the time.
const (
	gcPercent = 8
	gcBallast = 64 << 20
)

func serveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run this robot's service",
		Long: `Run this robot's service until SIGTERM or SIGINT.

Without --config it reads ~/.config/tines/config.json, if there is one. With no
config at all, it keeps its log, identity, fleet key and socket in
~/.local/state/tines, and looks on the LAN for robots with the same fleet key.`,
		Example: `  tines serve
  tines serve --config r7.json --log-format json
  tines serve --config r7.json --check`,
		Args: cobra.NoArgs,
	}
	var level slog.Level
	path := cmd.Flags().String("config", "", "read the config from `FILE`")
	socket := cmd.Flags().String("socket", "", "listen at `PATH`, whatever the config says")
	group := cmd.Flags().String("socket-group", "", "let `GROUP` use the socket, unless the config names one")
	check := cmd.Flags().Bool("check", false, "only check the config")
	format := cmd.Flags().String("log-format", "text", "write logs to standard error as `text` or json")
	cmd.Flags().TextVar(&level, "log-level", slog.LevelInfo, "log from this `LEVEL` up: info, warn or error")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		logs := &slog.HandlerOptions{Level: level}
		handler := map[string]slog.Handler{
			"text": slog.NewTextHandler(cmd.ErrOrStderr(), logs), "json": slog.NewJSONHandler(cmd.ErrOrStderr(), logs),
		}[*format]
		if handler == nil {
			return fmt.Errorf("%w: --log-format is text or json", errUsage)
		}
		cfg, err := loadConfig(*path)
		if err != nil || *check {
			return err
		}
		cfg.SocketPath, cfg.SocketGroup = cmp.Or(*socket, cfg.SocketPath), cmp.Or(cfg.SocketGroup, *group)
		if os.Getenv("GOGC") == "" {
			debug.SetGCPercent(gcPercent)
			defer runtime.KeepAlive(make([]byte, gcBallast))
		}
		ctx, stop := interruptible(cmd.Context())
		defer stop()
		s, err := service.Start(cfg, service.Options{Logger: slog.New(handler), Version: version(), Defaults: rosfacts.Rules()})
		if err != nil {
			return err
		}
		_, _ = daemon.SdNotify(false, daemon.SdNotifyReady) // systemd reports it if this is lost
		<-ctx.Done()
		_, _ = daemon.SdNotify(false, daemon.SdNotifyStopping)
		return s.Close()
	}
	return cmd
}

func loadConfig(path string) (service.Config, error) {
	if path != "" {
		return service.LoadConfig(path)
	}
	dir := os.Getenv("CONFIGURATION_DIRECTORY")
	if home, err := os.UserConfigDir(); dir == "" && err == nil {
		dir = filepath.Join(home, "tines")
	}
	if cfg, err := service.LoadConfig(filepath.Join(cmp.Or(dir, "/etc/tines"), "config.json")); !errors.Is(err, fs.ErrNotExist) {
		return cfg, err
	}
	return service.Config{}, nil
}
