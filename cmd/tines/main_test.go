package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/tines/tines/client"
	"github.com/tines/tines/internal/must"
	"github.com/tines/tines/wire"
)

// TestMain lets a test run this binary as the command.
func TestMain(m *testing.M) {
	if os.Getenv("TINES_TEST_AS_COMMAND") == "1" {
		main()
	}
	os.Exit(m.Run())
}

// host is a folder in which a service with no links runs as a process.
type host struct {
	t   *testing.T
	dir string
}

func newHost(t *testing.T, settings string) host {
	h := host{t, must.Get(os.MkdirTemp("", "tines"))}
	t.Cleanup(func() { os.RemoveAll(h.dir) })
	must.Do(os.WriteFile(h.path("config.json"), []byte(`{"name": "me", "links": [], `+settings+`}`), 0o600))
	t.Setenv("TINES_SOCKET", h.path("tines/sock"))
	return h
}

func (h host) path(name string) string { return filepath.Join(h.dir, name) }

func (h host) command(args ...string) *exec.Cmd {
	cmd := exec.Command(must.Get(os.Executable()), args...)
	cmd.Env = []string{"TINES_TEST_AS_COMMAND=1", "GORACE=atexit_sleep_ms=0", "XDG_STATE_HOME=" + h.dir, "NOTIFY_SOCKET=" + h.path("notify")}
	h.t.Cleanup(func() {
		if cmd.Process != nil && cmd.Process.Kill() == nil {
			_ = cmd.Wait()
		}
	})
	return cmd
}

// serve returns once the service has said that it is ready, as it does to systemd.
func (h host) serve() *exec.Cmd {
	h.t.Helper()
	os.Remove(h.path("notify"))
	notify := must.Get(net.ListenPacket("unixgram", h.path("notify")))
	defer notify.Close()
	cmd, logs, said := h.command("serve", "--config", h.path("config.json"), "--log-format", "json"), new(bytes.Buffer), make([]byte, 64)
	cmd.Stderr = logs
	must.Do(cmd.Start())
	must.Do(notify.SetReadDeadline(time.Now().Add(30 * time.Second)))
	if n, _, err := notify.ReadFrom(said); string(said[:max(n, 0)]) != "READY=1" {
		h.t.Fatalf("not ready: %v %v %v\n%s", err, cmd.Process.Kill(), cmd.Wait(), logs)
	}
	return cmd
}

func (h host) run(code int, stdin string, args ...string) string {
	h.t.Helper()
	var out bytes.Buffer
	if got := run(h.t.Context(), args, strings.NewReader(stdin), &out, &out); got != code {
		h.t.Errorf("tines %q: exit code %d, want %d\n%s", args, got, code, &out)
	}
	return out.String()
}

func (h host) says(want string, code int, stdin string, args ...string) {
	h.t.Helper()
	if got := h.run(code, stdin, args...); !strings.Contains(got, want) || strings.ContainsAny(got, "\x1b\r\u202e") {
		h.t.Errorf("tines %q printed\n%s\nwant %s", args, got, want)
	}
}

func TestDemo(t *testing.T) {
	h := newHost(t, "")
	t.Setenv("TMPDIR", h.dir)
	h.says("C has  task/goto  dock 2  (A, ", 0, "", "demo")
	if left := must.Get(os.ReadDir(h.dir)); len(left) != 1 {
		t.Errorf("left %v", left)
	}
}

func TestCommands(t *testing.T) {
	h := newHost(t, "")
	h.says("tines serve", exitUnavailable, "", "status")
	h.says("--help", exitUsage, "", "belief")
	h.says("--help", exitUsage, "", "list", "--nope")
	service := h.serve()

	h.says("nothing is known", exitNotFound, "", "belief", "door")
	h.run(0, "", "observe", "door/3", "open")
	h.says("door/3  open  (me, ", 0, "", "belief", "door/")
	h.run(exitNotFound, "", "belief", "door/", "--exact")
	h.says(`"payload_text":"open"`, 0, "", "belief", "door/3", "--json")
	h.run(0, "", "observe", "odd\x1b[2J", "a\r\nb\u202e\xff")
	h.says(`"odd\x1b[2J"  "a\r\nb\u202e\xff"`, 0, "", "list")
	h.says(`"payload":"610d0a62e280aeff"`, 0, "", "export")
	h.run(0, "\x00\xff\n", "observe", "blob", "--file", "-")
	if got := h.run(0, "", "belief", "blob", "--raw"); got != "\x00\xff\n" {
		t.Errorf("raw payload %q", got)
	}
	h.run(0, "", "observe", "--hex", "--hex-topic", "6869", "00FF")
	h.says("hi  00ff", 0, "", "belief", "hi", "--hex")
	h.says("1025 bytes", exitUsage, "", "observe", "big", strings.Repeat("x", 1025))

	h.run(0, "\ufeffgas/1 3 ppm\r\n\r\ngas/2\t4\r\n", "observe")
	h.says("gas/1  3 ppm  (", 0, "", "list", "gas/")
	h.says("line 3", exitUsage, "5\n6\n"+strings.Repeat("x", 1<<20), "observe", "gas/2")
	h.says("gas/2  6", 0, "", "list", "gas/2", "--latest")

	other := strings.Repeat("ab", 16)
	h.says("no robot named", exitNotFound, "", "send", "nobody", "task", "go")
	h.says("unconfirmed", exitNo, "", "send", other, "task", "go", "--lifetime", "50ms", "--wait")
	id, lifetime, _ := strings.Cut(h.run(0, "", "send", other, "task", "go"), "  ")
	if lifetime != "lifetime 1h\n" {
		t.Errorf("printed %q", lifetime)
	}
	h.says("waiting", 0, "", "message", id)
	h.says("1 waiting", 0, "", "status", "--check")
	h.says("cancel", 0, "", "cancel", id)
	h.run(0, "", "send", "me", "task", "note to self")
	h.says("note to self", 0, "", "inbox", "--cursor-file", h.path("cursor"))
	if again := h.run(0, "", "inbox", "--cursor-file", h.path("cursor")); again != "" {
		t.Errorf("shown twice: %s", again)
	}

	log, live := h.path("tines/log"), strings.Count(h.run(0, "", "export"), "\n")
	must.Do(service.Process.Signal(syscall.SIGTERM))
	must.Do(service.Wait())
	for line := range strings.Lines(service.Stderr.(*bytes.Buffer).String()) {
		if !json.Valid([]byte(line)) {
			t.Errorf("logged %q", line)
		}
	}
	if fromFile := strings.Count(h.run(0, "", "export", "--log", log), "\n"); fromFile != live {
		t.Errorf("exported %d from the file, and %d from the service", fromFile, live)
	}
	h.says("ok", 0, "", "log", "check", log)
	must.Do(os.WriteFile(log, bytes.Replace(must.Get(os.ReadFile(log)), []byte("door/3"), []byte("door/4"), 1), 0o600))
	h.says("damaged", exitNo, "", "log", "check", log)
	h.serve()
	h.says("log_damaged", exitNo, "", "status", "--check")
}

func TestSetUpCommands(t *testing.T) {
	h := newHost(t, `"max_facts": -1`)
	h.says("max_facts", exitUsage, "", "serve", "--check", "--config", h.path("config.json"))
	h.run(0, "", "keygen", h.path("key"))
	h.says("exists", exitFailure, "", "keygen", h.path("key"))
	h.says("r13.json", 0, "", "fleet", h.path("fleet"), "base", "--robots", "13", "--signer", "task/=base")
	h.run(0, "", "serve", "--check", "--config", h.path("fleet/r7.json"))
	h.says("a name is", exitUsage, "", "fleet", h.path("fleet"), "../escape")
	h.says("choose lora", exitUsage, "", "sim", "--radio", "zigbee")
	h.says(`"log_format":1`, 0, "", "version", "--json")
	for _, cmd := range rootCommand().Commands() {
		h.says("Examples:\n", 0, "", cmd.Name(), "--help")
	}
}

func TestWatchPrintsAsFactsCome(t *testing.T) {
	h := newHost(t, "")
	h.serve()
	watch := h.command("watch")
	lines := bufio.NewScanner(must.Get(watch.StdoutPipe()))
	must.Do(watch.Start())
	for _, state := range []string{"open", "closed"} {
		h.run(0, "", "observe", "door", state)
		if !lines.Scan() || !strings.HasPrefix(lines.Text(), "door  "+state) {
			t.Fatalf("printed %q", lines.Text())
		}
	}
	must.Do(watch.Process.Signal(os.Interrupt))
	must.Do(watch.Wait())
}

// The chatter is trimmed as it comes, so that some kills land in a compaction.
func TestKillsUnderLoadLoseNothingAnswered(t *testing.T) {
	rounds := 30
	if os.Getenv("TINES_CI") == "1" {
		rounds = 200
	}
	h := newHost(t, `"sync_interval_ms": 5, "retention": [{"prefix": "chatter", "keep": 1}]`)
	c := client.New("")
	defer c.Close()
	var mu sync.Mutex
	answered := map[wire.ID]bool{}
	load := func(write func(context.Context, ...client.Draft) ([]wire.ID, error), topic string, n, size int) {
		batch := make([]client.Draft, n)
		for i := range batch {
			batch[i] = client.Draft{Topic: []byte(topic), Payload: make([]byte, size)}
		}
		for {
			ids, err := write(t.Context(), batch...)
			if err != nil {
				if !errors.Is(err, client.ErrUnavailable) {
					t.Error(err)
				}
				return
			}
			mu.Lock()
			for _, id := range ids {
				if answered[id] {
					t.Errorf("a seq was used twice")
				}
				answered[id] = topic != "chatter"
			}
			mu.Unlock()
			time.Sleep(time.Millisecond)
		}
	}
	for range rounds {
		service := h.serve()
		must.Get(c.Status(t.Context()))
		var writers sync.WaitGroup
		writers.Go(func() { load(c.Write, "kept/synced", 3, 8) })
		writers.Go(func() { load(c.WriteNoSync, "kept/unsynced", 1, 8) })
		writers.Go(func() { load(c.WriteNoSync, "chatter", 40, 1000) })
		time.Sleep(5*time.Millisecond + rand.N(30*time.Millisecond))
		must.Do(service.Process.Kill())
		_ = service.Wait()
		writers.Wait()
	}
	h.serve()
	found := 0
	must.Do(c.List(t.Context(), client.Query{Topic: []byte("kept/")}, func(b client.Batch) error {
		for _, f := range b.Facts {
			if answered[f.ID] {
				found++
			}
			delete(answered, f.ID)
		}
		return nil
	}))
	for id, kept := range answered {
		if kept {
			t.Fatalf("lost %s", id)
		}
	}
	if st := must.Get(c.Status(t.Context())); found == 0 || len(st.Problems) > 0 {
		t.Errorf("found %d; problems %v", found, st.Problems)
	}
	t.Logf("%d rounds, %d facts kept", rounds, found)
}
