package main

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tines/tines/store/logstore"
	"github.com/tines/tines/wire"
)

// release is set by a release build, with -ldflags "-X main.release=1.2.3".
var release string

func version() string {
	info, ok := debug.ReadBuildInfo()
	switch {
	case release != "":
		return release
	case ok && strings.HasPrefix(info.Main.Version, "v"):
		return info.Main.Version[1:]
	}
	return "dev"
}

func versionCommand() *cobra.Command {
	return withPrinter(&cobra.Command{
		Use: "version", Short: "Print the versions of the program, its frames and its log", Example: "  tines version --json", Args: cobra.NoArgs,
	}, func(out *printer, _ []string) error {
		v := struct {
			Version   string `json:"version"`
			Frame     int    `json:"frame_version"`
			LogFormat int    `json:"log_format"`
			Go        string `json:"go"`
			Platform  string `json:"platform"`
		}{version(), wire.Version, logstore.Format, runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
		return emit(out, v, fmt.Sprintf("tines %s (wire v1, log format %d, %s %s)", v.Version, v.LogFormat, v.Go, v.Platform))
	})
}
