package packaging_test

import (
	"errors"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/coreos/go-systemd/v22/unit"

	"github.com/tines/tines/internal/must"
)

var deaths = map[string]func(){
	"panic":       func() { go panic("a bug") },
	"fatal error": func() { new(sync.Mutex).Unlock() },
	"SIGSEGV":     func() { must.Do(syscall.Kill(os.Getpid(), syscall.SIGSEGV)) },
	"bad config":  func() { os.Exit(2) },
}

// TestMain lets a test run this binary as a program that dies.
func TestMain(m *testing.M) {
	if die := deaths[os.Getenv("TINES_TEST_DEATH")]; die != nil {
		must.Do(syscall.Setrlimit(syscall.RLIMIT_CORE, new(syscall.Rlimit)))
		die()
		time.Sleep(time.Minute)
		return
	}
	m.Run()
}

func TestUnitsRestartAfterAnyDeathButABadConfig(t *testing.T) {
	for _, path := range []string{"tines.service", "../ros2/deploy/tines-ros2.service"} {
		settings := map[string][]string{}
		for _, o := range must.Get(unit.DeserializeOptions(strings.NewReader(string(must.Get(os.ReadFile(path)))))) {
			settings[o.Name] = append(settings[o.Name], strings.Fields(o.Value)...)
		}
		for name := range deaths {
			cmd := exec.Command(must.Get(os.Executable()))
			cmd.Env = slices.Concat(settings["Environment"], []string{"TINES_TEST_DEATH=" + name})
			exit, died := errors.AsType[*exec.ExitError](cmd.Run())
			if !died {
				t.Fatalf("%s did not end the program", name)
			}
			restarts := slices.Contains(settings["Restart"], "always") && !slices.Contains(settings["RestartPreventExitStatus"], strconv.Itoa(exit.ExitCode()))
			if restarts != (name != "bad config") {
				t.Errorf("%s, after %s (%v): restarts is %v", path, name, exit, restarts)
			}
		}
	}
}
