package main

import (
	"bufio"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tines/tines/client"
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
		place := must.Get(client.LoadPlace(file))
		place.Cursor = 0
		must.Do(place.Save(file))
		again := h.run(0, "", command, "--cursor-file", file)
		if strings.Contains(again, "first") || strings.Contains(again, "open") != (command != "inbox") {
			t.Errorf("%s printed %q", command, again)
		}
	}
}

func TestACursorFileThatIsCutShortIsRefused(t *testing.T) {
	h := newHost(t, "")
	h.serve()
	h.run(0, "", "send", "me", "task", "first")
	file := h.path("cursor")
	h.says("first", 0, "", "inbox", "--cursor-file", file)
	must.Do(os.Truncate(file, 10))
	h.says(file+": the saved place is damaged", exitUsage, "", "inbox", "--cursor-file", file)
}

func TestAStalledReaderPrintsNoLapsedOrder(t *testing.T) {
	h := newHost(t, "")
	h.serve()
	h.run(0, "", "send", "me", "task", "before")
	reader := h.command("inbox", "--follow")
	lines := bufio.NewScanner(must.Get(reader.StdoutPipe()))
	must.Do(reader.Start())
	lines.Scan()
	must.Do(reader.Process.Signal(syscall.SIGSTOP))
	must.Get(syscall.Wait4(reader.Process.Pid, nil, syscall.WUNTRACED, nil))
	h.run(0, "", "send", "me", "task", "brief", "--lifetime", "1s")
	h.run(0, "", "send", "me", "task", "after")
	time.Sleep(1100 * time.Millisecond)
	must.Do(reader.Process.Signal(syscall.SIGCONT))
	lines.Scan()
	same(t, lines.Text(), strings.HasPrefix(lines.Text(), "task  after"), true)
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
