// Package daemontest runs real `tines serve` processes, for the tests of links.
package daemontest

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/tines/tines/client"
	"github.com/tines/tines/internal/testenv"
	"github.com/tines/tines/robot"
	"github.com/tines/tines/transport/links"
	"github.com/tines/tines/transport/secure"
	"github.com/tines/tines/wire"
)

// Patience is how long Until waits.
var Patience = 45 * time.Second

// Fleet starts daemons that share a key.
type Fleet struct {
	T      testing.TB
	Binary string
	// User, if set, is who they run as.
	User       *syscall.Credential
	Priorities []robot.PriorityRule
}

// Daemon is a running service.
type Daemon struct {
	*client.Client
	ID      wire.NodeID
	Process *os.Process
	t       testing.TB
}

var fleetKey = secure.NewKey()

// Build builds the command, and returns its path.
func Build(t testing.TB) string {
	t.Helper()
	binary := filepath.Join(t.TempDir(), "tines")
	if out, err := exec.Command("go", "build", "-o", binary, "github.com/tines/tines/cmd/tines").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return binary
}

// Until waits for done to say so.
func Until(t testing.TB, what string, done func() bool) {
	t.Helper()
	start := time.Now()
	for ; !done(); time.Sleep(50 * time.Millisecond) {
		if time.Since(start) > Patience {
			t.Fatalf("waited %v for %s", Patience, what)
		}
	}
	t.Logf("%5.1f s for %s", time.Since(start).Seconds(), what)
}

// Spawn starts a process, and returns how to end it before the test does. Its
// output is shown if the test fails.
func Spawn(t testing.TB, command *exec.Cmd) (stop func(syscall.Signal)) {
	t.Helper()
	var output bytes.Buffer
	command.Stdout, command.Stderr = &output, &output
	testenv.Check(t, command.Start())
	stop = func(signal syscall.Signal) {
		_ = command.Process.Signal(signal)
		_ = command.Wait()
	}
	t.Cleanup(func() {
		stop(syscall.SIGTERM)
		if t.Failed() {
			t.Logf("%v:\n%s", command.Args, &output)
		}
	})
	return stop
}

// Start runs a daemon whose id starts with a number, and waits until it answers.
func (f Fleet) Start(number byte, on ...links.Config) *Daemon {
	t := f.T
	t.Helper()
	dir, err := os.MkdirTemp("", "tines") // short, for the socket's sake
	testenv.Check(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	if f.User != nil {
		testenv.Check(t, os.Chown(dir, int(f.User.Uid), int(f.User.Gid)))
	}
	socket, file := filepath.Join(dir, "sock"), filepath.Join(dir, "config.json")
	d := &Daemon{Client: client.New(socket), ID: wire.NodeID{number}, t: t}
	t.Cleanup(func() { d.Close() })
	config, err := json.Marshal(map[string]any{
		"node_id": d.ID, "name": fmt.Sprint("robot", number), "log_path": filepath.Join(dir, "log"), "socket_path": socket,
		"fleet_keys": []secure.Key{fleetKey}, "links": on, "priorities": f.Priorities,
	})
	testenv.Check(t, err)
	testenv.Check(t, os.WriteFile(file, config, 0o600))
	if f.User != nil {
		testenv.Check(t, os.Chown(file, int(f.User.Uid), int(f.User.Gid)))
	}
	command := exec.Command(f.Binary, "serve", "--config", file)
	command.SysProcAttr = &syscall.SysProcAttr{Credential: f.User}
	Spawn(t, command)
	d.Process = command.Process
	Until(t, "the service to answer", func() bool { _, err := d.Status(t.Context()); return err == nil })
	return d
}

// Link returns the state of the daemon's nth link.
func (d *Daemon) Link(n int) client.Link {
	status, err := d.Status(d.t.Context())
	testenv.Check(d.t, err)
	return status.Links[n]
}

// AwaitHealth waits until the first link has just these problems.
func (d *Daemon) AwaitHealth(codes ...string) {
	d.t.Helper()
	Until(d.t, fmt.Sprint("health ", codes), func() bool {
		return slices.EqualFunc(d.Link(0).Problems, codes, func(p client.Problem, code string) bool { return p.Code == code })
	})
}

// AwaitPeers waits until so many are in range of the nth link.
func (d *Daemon) AwaitPeers(n, peers int) {
	d.t.Helper()
	Until(d.t, fmt.Sprintf("%d peers on link %d", peers, n), func() bool { return d.Link(n).Peers == peers })
}

// Tell observes a random payload, and returns it.
func (d *Daemon) Tell(topic string, size int) []byte {
	payload := make([]byte, size)
	rand.Read(payload)
	_, err := d.Observe(d.t.Context(), []byte(topic), payload)
	testenv.Check(d.t, err)
	return payload
}

// Believes says whether a payload is the daemon's belief on a topic.
func (d *Daemon) Believes(topic string, payload []byte) bool {
	fact, err := d.Belief(d.t.Context(), client.Question{Topic: []byte(topic), Exact: true})
	testenv.Check(d.t, err)
	return fact != nil && bytes.Equal(fact.Payload, payload)
}

// Await waits until the daemon believes a payload.
func (d *Daemon) Await(topic string, payload []byte) {
	d.t.Helper()
	Until(d.t, fmt.Sprintf("%s (%d bytes)", topic, len(payload)), func() bool { return d.Believes(topic, payload) })
}

// Mail sends an order, and waits for it to arrive and for its receipt.
func (d *Daemon) Mail(to *Daemon) {
	d.t.Helper()
	id, err := d.Send(d.t.Context(), to.ID.String(), time.Hour, []byte("order"), []byte("go"))
	testenv.Check(d.t, err)
	to.Await("order", []byte("go"))
	Until(d.t, "the receipt", func() bool {
		message, err := d.Message(d.t.Context(), id)
		return err == nil && message.State == "delivered"
	})
}
