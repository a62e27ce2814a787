//go:build manpages

package main

import (
	"os"

	"github.com/spf13/cobra/doc"

	"github.com/tines/tines/internal/must"
)

// With this tag the program only writes its help as man pages, for scripts/release:
//
//	go run -tags manpages ./cmd/tines DIR
func init() {
	root := rootCommand()
	root.DisableAutoGenTag = true
	must.Do(doc.GenManTree(root, &doc.GenManHeader{Source: "tines " + version(), Manual: "User Commands"}, os.Args[1]))
	os.Exit(0)
}
