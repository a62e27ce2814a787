package main

import (
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/tines/tines/client"
	"github.com/tines/tines/internal/must"
)

// rig owns a scratch folder and the processes started in it.
type rig struct {
	dir, tines string
	running    []*exec.Cmd
}

func newRig() *rig {
	r := &rig{dir: must.Get(os.MkdirTemp(*scratch, "tines"))}
	r.tines = r.build("../..", "./cmd/tines")
	return r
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

func (r *rig) close() {
	r.stopAll()
	os.RemoveAll(r.dir)
}

// daemon is a service with default settings and an encrypted link.
type daemon struct {
	*client.Client
	rig       *rig
	dir, addr string
	process   *exec.Cmd
}

func (r *rig) daemon(settings string, peers ...string) *daemon {
	probe := must.Get(net.ListenPacket("udp", "127.0.0.1:0"))
	defer probe.Close()
	d := &daemon{rig: r, dir: r.folder(), addr: probe.LocalAddr().String()}
	d.Client = client.New(d.dir + "/sock")
	for i, peer := range peers {
		peers[i] = strconv.Quote(peer)
	}
	must.Do(os.WriteFile(d.dir+"/config.json", fmt.Appendf(nil, `{"name": %q, "log_path": %q, "socket_path": %q, "key_path": %q,
		"links": [{"kind": "udp", "listen": %q, "discover": false, "peers": [%s]}], %s}`,
		filepath.Base(d.dir), d.dir+"/log", d.dir+"/sock", r.dir+"/fleet.key", d.addr, strings.Join(peers, ","), settings), 0o600))
	return d
}

func (d *daemon) start() *daemon {
	d.process = d.rig.start(d.rig.tines, "serve", "--config", d.dir+"/config.json")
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

func peakMB(cmd *exec.Cmd) int { return procValue(cmd, "status", "VmHWM") * 1024 / 1e6 }
