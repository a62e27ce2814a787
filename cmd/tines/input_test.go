package main

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/spf13/pflag"

	"github.com/tines/tines/client"
	"github.com/tines/tines/internal/must"
	"github.com/tines/tines/service"
	"github.com/tines/tines/wire"
)

func TestUnfitFilesAreRefused(t *testing.T) {
	h := newHost(t, "")
	must.Do(os.WriteFile(h.path("huge"), nil, 0o600))
	must.Do(os.Truncate(h.path("huge"), 1<<36))
	for file, cause := range map[string]string{"/dev/zero": "not a regular file", h.dir: "not a regular file", h.path("huge"): "limit"} {
		dir := t.TempDir()
		serve := func(settings string) []string {
			text := fmt.Sprintf(`{"log_path": %q, "socket_path": %q, %s}`, dir+"/log", h.path("sock"), settings)
			must.Do(os.WriteFile(dir+"/config", []byte(text), 0o600))
			return []string{"serve", "--config", dir + "/config"}
		}
		refused := func(args ...string) { t.Helper(); h.says(cause, exitUsage, "", args...) }
		refused(serve(fmt.Sprintf(`"key_path": %q, "links": [{"kind": "udp", "listen": "127.0.0.1:0", "discover": false}]`, file))...)
		os.Remove(dir + "/log.identity")
		must.Do(os.Symlink(file, dir+"/log.identity"))
		refused(serve(`"links": []`)...)
		must.Do(os.Symlink(file, dir+"/fleet.key"))
		refused("fleet", dir, "base")
		refused("fleet", dir, "base", "--common", file)
		refused("serve", "--check", "--config", file)
		refused("inbox", "--cursor-file", file)
		refused("observe", "map", "--file", file)
		refused("send", "me", "map", "--file", file)
		refused("sim", file)
	}
}

// pipe returns a named pipe that gives one reader this text, so many times over.
func (h host) pipe(text string, times int) string {
	path := filepath.Join(h.t.TempDir(), "pipe")
	must.Do(syscall.Mkfifo(path, 0o600))
	go func() {
		f, err := os.OpenFile(path, os.O_WRONLY, 0)
		for i := 0; err == nil && i < times; i++ {
			_, err = f.WriteString(text)
		}
		f.Close()
	}()
	return path
}

func TestWhatIsOnlyReadMayBeAPipe(t *testing.T) {
	h := newHost(t, "")
	keyed := func(key string) string {
		return fmt.Sprintf(`{"log_path": %q, "socket_path": %q, "key_path": %q, "links": [{"kind": "udp", "listen": "127.0.0.1:0", "discover": false}]}`,
			h.path("log"), h.path("tines/sock"), key)
	}
	endless := func() string { return h.pipe(strings.Repeat(" ", 4096), math.MaxInt) }
	h.says("limit", exitUsage, "", "serve", "--check", "--config", endless())
	h.says("limit", exitUsage, "", "serve", "--config", h.pipe(keyed(endless()), 1))

	must.Do(os.Remove(h.path("config.json")))
	must.Do(os.Symlink(h.pipe(keyed(h.pipe(strings.Repeat("ab", 32), 1)), 1), h.path("config.json")))
	h.serve()
	h.says("limit", exitUsage, "", "observe", "map", "--file", endless())
	h.run(0, "", "observe", "map", "--file", h.pipe("piped", 1))
	h.says("piped", 0, "", "belief", "map")
	h.run(0, "", "fleet", h.path("fleet"), "base", "--common", h.pipe(`{"max_facts": 1234}`, 1))
	if got := must.Get(service.LoadConfig(h.path("fleet/base.json"))).MaxFacts; got != 1234 {
		t.Errorf("max_facts is %d", got)
	}
	h.run(0, "", "sim", h.pipe("0 CONN 1 2 up\n60 CONN 1 2 down\n", 1))

	must.Do(syscall.Mkfifo(h.path("cursor"), 0o600))
	h.says("not a regular file", exitUsage, "", "inbox", "--cursor-file", h.path("cursor"))
}

func TestEveryDurationTakesDays(t *testing.T) {
	h := newHost(t, "")
	h.serve()
	for text, want := range map[string]string{"2d": "2d", "1.5d": "1d12h", "1w1d": "8d", "1.5h": "1h30m", "50ms": "50ms"} {
		h.says("lifetime "+want+"\n", 0, "", "send", "me", "task", "go", "--lifetime", text)
	}
	for _, text := range []string{"2", "two days", "999999d", "-1d"} {
		h.says("--lifetime", exitUsage, "", "send", "me", "task", "go", "--lifetime", text)
	}
	for _, cmd := range rootCommand().Commands() {
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			if f.Value.Type() == "duration" && f.Value.Set("2d") != nil {
				t.Errorf("%s --%s takes no days", cmd.Name(), f.Name)
			}
		})
	}
}

func TestAMessageByItsFirstDigits(t *testing.T) {
	h := newHost(t, "")
	h.serve()
	stranger := strings.Repeat("ab", 16)
	id := h.run(0, "", "send", stranger, "task", "go")[:32]
	h.says(id, 0, "", "message", strings.ToUpper(id[:6]))
	h.says(id, 0, "", "cancel", id[:7])
	h.says("6 to 32", exitUsage, "", "message", id[:5])
	h.says("no message", exitNotFound, "", "message", "0123456789abcdef")

	// Two ids share 6 digits after about 5,000 messages.
	c := client.New("")
	defer c.Close()
	drafts := slices.Repeat([]client.Draft{client.Letter(stranger, time.Hour, []byte("task"), []byte("go"))}, 1000)
	seen := map[string]wire.ID{}
	for {
		for _, id := range must.Get(c.Write(t.Context(), drafts...)) {
			start := id.String()[:6]
			if other, taken := seen[start]; taken {
				h.says(other.String(), exitUsage, "", "cancel", start)
				h.says("waiting", 0, "", "message", id.String()[:20])
				return
			}
			seen[start] = id
		}
	}
}
