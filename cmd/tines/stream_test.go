package main

import (
	"os"
	"strings"
	"testing"

	"github.com/tines/tines/internal/must"
)

func TestCursorFileRemembersOrdersWhenItsCursorIsAnotherLogs(t *testing.T) {
	h := newHost(t, "")
	h.serve()
	h.run(0, "", "observe", "door", "open")
	h.run(0, "", "send", "me", "task", "first")
	for _, command := range []string{"inbox", "list", "export"} {
		file := h.path(command + ".cursor")
		h.says("first", 0, "", command, "--cursor-file", file)
		_, orders, _ := strings.Cut(string(must.Get(os.ReadFile(file))), " ")
		must.Do(os.WriteFile(file, []byte("0 "+orders), 0o600))
		again := h.run(0, "", command, "--cursor-file", file)
		if strings.Contains(again, "first") || strings.Contains(again, "open") != (command != "inbox") {
			t.Errorf("%s printed %q", command, again)
		}
	}
}
