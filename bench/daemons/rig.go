package main

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/tines/tines/client"
	"github.com/tines/tines/internal/must"
	"github.com/tines/tines/internal/netlab"
	"github.com/tines/tines/transport/udp"
)

// rig owns a scratch folder and the processes started in it.
type rig struct {
	dir, tines string
	running    []*exec.Cmd
	cleanups   []func()
}

func newRig() *rig {
	r := &rig{dir: must.Get(os.MkdirTemp(*scratch, "tines"))}
	r.tines = *program
	if r.tines == "" {
		r.tines = r.build("../..", "./cmd/tines")
	}
	return r
}

// run gives a benchmark a goroutine of its own, for Skipf to end.
func (r *rig) run(benchmark func(*rig)) {
	var done sync.WaitGroup
	done.Go(func() {
		defer r.closeOnPanic()
		benchmark(r)
	})
	done.Wait()
	r.stopAll()
	for _, cleanup := range slices.Backward(r.cleanups) {
		cleanup()
	}
	r.cleanups = nil
}

// A rig stands in for a test, where netlab wants one.

func (r *rig) Helper() {}

func (r *rig) Cleanup(f func()) { r.cleanups = append(r.cleanups, f) }

func (r *rig) Fatalf(format string, args ...any) { panic(fmt.Sprintf(format, args...)) }

func (r *rig) Skipf(format string, args ...any) {
	row("skipped", format, args...)
	runtime.Goexit()
}

// place is a machine that programs run on.
type place struct {
	// do runs work so that its sockets and processes are there.
	do func(work func())
	ip string
}

var loopback = place{func(work func()) { work() }, "127.0.0.1"}

// route makes two machines, with a router between them that limits the rate each way.
// Its queues hold 100 ms of traffic.
func (r *rig) route(mbit int, roundTrip time.Duration) (from, to place) {
	router := netlab.NewRouter(r)
	far, near := router.AttachFar(roundTrip), router.Attach()
	for _, h := range []*netlab.Host{far, near} {
		router.TC("qdisc add dev %s root tbf rate %dmbit burst 6k latency 100ms", h.Port, mbit)
	}
	return place{far.Do, far.IPv4.String()}, place{near.Do, near.IPv4.String()}
}

func (r *rig) build(module, pkg string) string {
	path := filepath.Join(r.folder(), "program")
	cmd := exec.Command("go", "-C", module, "build", "-o", path, pkg)
	cmd.Env, cmd.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	must.Do(cmd.Run())
	return path
}

func (r *rig) folder() string { return must.Get(os.MkdirTemp(r.dir, "")) }

func (r *rig) start(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	must.Do(cmd.Start())
	r.running = append(r.running, cmd)
	return cmd
}

func stop(cmd *exec.Cmd) {
	if cmd.Process.Signal(syscall.SIGTERM) == nil {
		_ = cmd.Wait()
	}
}

func (r *rig) stopAll() {
	for _, cmd := range r.running {
		stop(cmd)
	}
	r.running = nil
}

func (r *rig) closeOnPanic() {
	if cause := recover(); cause != nil {
		r.close()
		panic(cause)
	}
}

func (r *rig) close() {
	r.stopAll()
	os.RemoveAll(r.dir)
}

// daemon is a service with default settings and an encrypted link.
type daemon struct {
	*client.Client
	rig       *rig
	at        place
	dir, addr string
	process   *exec.Cmd
	// ownAtStart is how many facts a new service writes about itself.
	ownAtStart int
}

func (r *rig) daemon(settings string, peers ...string) *daemon {
	probe := must.Get(net.ListenPacket("udp", "127.0.0.1:0"))
	defer probe.Close()
	addr := probe.LocalAddr().String()
	d := r.configure(loopback, udpLink(addr, peers...)+settings)
	d.addr = addr
	return d
}

// daemonAt listens on the default port of a machine that has no other service.
func (r *rig) daemonAt(at place, peers ...string) *daemon {
	addr := fmt.Sprint(at.ip, ":", udp.DefaultPort)
	d := r.configure(at, udpLink(addr, peers...))
	d.addr = addr
	return d
}

func udpLink(listen string, peers ...string) string {
	return fmt.Sprintf(`"links": [{"kind": "udp", "listen": %q, "discover": false, "peers": %s}], `,
		listen, must.Get(json.Marshal(append([]string{}, peers...))))
}

// configure gives a service a name, its paths, and the settings.
func (r *rig) configure(at place, settings string) *daemon {
	d := &daemon{rig: r, at: at, dir: r.folder()}
	d.Client = client.New(d.dir + "/sock")
	must.Do(os.WriteFile(d.dir+"/config.json", fmt.Appendf(nil, `{"name": %q, "log_path": %q, "socket_path": %q, "key_path": %q, %s}`,
		filepath.Base(d.dir), d.dir+"/log", d.dir+"/sock", r.dir+"/fleet.key", settings), 0o600))
	return d
}

func (d *daemon) start() *daemon {
	d.at.do(func() { d.process = d.rig.start(d.rig.tines, "serve", "--config", d.dir+"/config.json") })
	waitFor("the service", func() bool { _, err := d.Belief(ctx, client.Question{Exact: true}); return err == nil })
	return d
}

func (r *rig) pair(settings string) (a, b *daemon) {
	a = r.daemon(settings).start()
	b = r.daemon(settings, a.addr).start()
	waitFor("contact", func() bool {
		robots := must.Get(b.Status(ctx)).Robots
		return len(robots) > 0 && robots[0].Peer != nil && robots[0].Peer.InSync
	})
	return a, b
}

// facts have 12-byte topics and random payloads.
func facts(n, topics, size int) []client.Draft {
	all, payloads := make([]client.Draft, n), make([]byte, n*size)
	rand.Read(payloads)
	for i := range all {
		all[i] = client.Draft{Topic: fmt.Appendf(nil, "r7/d/%07d", i%topics), Payload: payloads[i*size:][:size]}
	}
	return all
}

// procValue sums one key's number over the /proc files that match a pattern.
func procValue(cmd *exec.Cmd, pattern, key string) (sum int) {
	for _, path := range must.Get(filepath.Glob(fmt.Sprintf("/proc/%d/%s", cmd.Process.Pid, pattern))) {
		text, _ := os.ReadFile(path) // a thread may have ended
		if _, rest, ok := strings.Cut(string(text), "\n"+key+":"); ok {
			sum += must.Get(strconv.Atoi(strings.Fields(rest)[0]))
		}
	}
	return sum
}

// cpuTime is how long a process has run, over all its threads.
func cpuTime(cmd *exec.Cmd) (sum time.Duration) {
	for _, path := range must.Get(filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", cmd.Process.Pid))) {
		if text, err := os.ReadFile(path); err == nil { // a thread may have ended
			sum += time.Duration(must.Get(strconv.Atoi(strings.Fields(string(text))[0])))
		}
	}
	return sum
}

func peakMB(cmd *exec.Cmd) int { return procValue(cmd, "status", "VmHWM") * 1024 / 1e6 }
