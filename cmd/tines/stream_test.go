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

func TestATopicEndsAtASlash(t *testing.T) {
	h := newHost(t, "")
	h.serve()
	topics := []string{"pose/r1", "pose/r1/arm", "pose/r12"}
	for _, topic := range topics {
		h.run(0, "", "send", "me", topic, "order")
		h.run(0, "", "observe", topic, "fact")
	}
	for match, count := range map[string]int{"pose/r1": 2, "pose/r1 --exact": 1, "pose/r1 --prefix": 3, "pose/": 3, "pose": 3} {
		h.says(topics[count-1]+"  fact", 0, "", strings.Fields("belief "+match)...)
		for command, each := range map[string]int{"inbox": 1, "list": 2, "export": 2, "export --log " + h.path("tines/log"): 2} {
			printed := h.run(0, "", strings.Fields(command+" "+match)...)
			same(t, command+" "+match, strings.Count(printed, "\n"), each*count)
		}
	}
	h.says("nothing is known", exitNotFound, "", "belief", "pose/r")
	h.says("prefix", exitUsage, "", "belief", "pose", "--exact", "--prefix")
	h.says(`"seq_hex":"`, 0, "", "belief", "pose", "--json")
}
