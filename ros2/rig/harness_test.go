//go:build cyclone

package rig

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/tines/tines/client"
)

var (
	programs   = os.Getenv("TINES_RIG")
	namespaces atomic.Int32
)

// quiet is long enough for something that should not happen to have happened.
const quiet = 2 * time.Second

// site is a Wi-Fi network, which machines join and leave.
type site struct {
	testing.TB
	air      string
	machines int
}

func newSite(t testing.TB) *site {
	if programs == "" {
		t.Skip("run scripts/test-ros2")
	}
	if t, ok := t.(*testing.T); ok {
		t.Parallel()
	}
	s := &site{TB: t}
	s.air = s.namespace()
	s.ip(s.air, "link add air up type bridge mcast_snooping 0")
	return s
}

func (s *site) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) run(args ...string) string {
	out, err := exec.Command(args[0], args[1:]...).CombinedOutput()
	if err != nil {
		s.Fatalf("%v: %v\n%s", args, err, out)
	}
	return string(out)
}

func (s *site) namespace() string {
	name := fmt.Sprint("n", namespaces.Add(1))
	s.run("ip", "netns", "add", name)
	s.ip(name, "link set lo up")
	return name
}

func (s *site) ip(namespace, command string) {
	s.run(append([]string{"ip", "-n", namespace}, strings.Fields(command)...)...)
}

func (s *site) eventually(what string, ok func() bool) {
	s.Helper()
	for deadline := time.Now().Add(20 * time.Second); !ok(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatalf("never happened: %s", what)
		}
	}
}

// machine has its own network stack and shared memory. It starts out of range.
type machine struct {
	*site
	*client.Client
	name, ns, dir, address string
	service, bridge        *process
}

func (s *site) machine(name string) *machine {
	s.machines++
	m := &machine{site: s, name: name, ns: s.namespace(), address: fmt.Sprint("10.0.0.", s.machines)}
	m.dir = filepath.Join(programs, m.ns)
	s.check(os.MkdirAll(m.dir+"/shm", 0o700))
	m.Client = client.New(m.dir + "/sock")
	s.ip(s.air, "link add "+m.ns+" up type veth peer name wlan0 netns "+m.ns)
	s.ip(m.ns, "address add "+m.address+"/24 broadcast + dev wlan0")
	s.ip(m.ns, "link set wlan0 up")
	s.ip(m.ns, "route add default dev wlan0")
	return m
}

func (s *site) meet(machines ...*machine) {
	for _, m := range machines {
		s.ip(s.air, "link set "+m.ns+" master air")
	}
}

func (s *site) robot(name, config string, env ...string) *machine {
	m := s.machine(name)
	m.startService()
	m.startBridge(config, env...)
	return m
}

func (m *machine) file(name, text string) string {
	path := filepath.Join(m.dir, name)
	m.check(os.WriteFile(path, []byte(text), 0o600))
	return path
}

func (m *machine) startService() {
	config := fmt.Sprintf(`{"name": %q, "fleet_keys": [%q], "links": [{"kind": "udp", "beacon_ms": 200}]}`, m.name, strings.Repeat("5a", 32))
	m.service = m.start(nil, "tines", "serve", "--config", m.file("config.json", config))
	m.eventually("the service starts", func() bool { _, err := m.Len(m.Context()); return err == nil })
}

func (m *machine) startBridge(config string, env ...string) {
	m.bridge = m.start(env, "tines-ros2", "--config", m.file("ros2.json", config), "--ros-args", "-r", "__node:=tines")
	m.bridge.await("joined ROS")
}

// node starts a ROS program on default settings.
func (m *machine) node(commands ...string) *process { return m.nodeAt("0", "default", commands...) }

func (m *machine) nodeAt(domain, reach string, commands ...string) *process {
	p := m.start(nil, "peer", domain, reach)
	p.do(commands...)
	return p
}

func (m *machine) facts(prefix string) (all []client.Fact) {
	m.check(m.List(m.Context(), client.Query{Topic: []byte(prefix), Filter: client.Filter{Prefix: true}}, func(b client.Batch) error {
		all = append(all, b.Facts...)
		return nil
	}))
	return all
}

func (m *machine) awaitFacts(prefix string, n int) {
	m.Helper()
	m.eventually(fmt.Sprintf("%s holds %d facts under %s", m.name, n, prefix), func() bool { return len(m.facts(prefix)) == n })
}

type process struct {
	*site
	cmd   *exec.Cmd
	stdin io.WriteCloser
	ended chan struct{}
	mu    sync.Mutex
	lines []string
}

func (m *machine) start(env []string, program string, args ...string) *process {
	enter := []string{"netns", "exec", m.ns, "sh", "-ec", `mount --bind "$0" /dev/shm; exec "$@"`, m.dir + "/shm", filepath.Join(programs, program)}
	p := &process{site: m.site, cmd: exec.Command("ip", append(enter, args...)...), ended: make(chan struct{})}
	p.cmd.Env = append(env, "PATH="+os.Getenv("PATH"), "STATE_DIRECTORY="+m.dir, "TINES_SOCKET="+m.dir+"/sock")
	out, err := p.cmd.StdoutPipe()
	m.check(err)
	p.cmd.Stderr = p.cmd.Stdout
	p.stdin, err = p.cmd.StdinPipe()
	m.check(err)
	m.check(p.cmd.Start())
	go func() {
		defer close(p.ended)
		lines := bufio.NewScanner(out)
		for lines.Buffer(nil, 1<<20); lines.Scan(); {
			p.mu.Lock()
			p.lines = append(p.lines, lines.Text())
			p.mu.Unlock()
		}
		_ = p.cmd.Wait() // stop looks at the status
	}()
	m.Cleanup(func() {
		p.signal(syscall.SIGKILL)
		if m.Failed() {
			for _, line := range p.lines[max(0, len(p.lines)-20):] {
				m.Logf("%s on %s: %.300s", program, m.name, line)
			}
		}
	})
	return p
}

func (p *process) signal(s syscall.Signal) {
	_ = p.cmd.Process.Signal(s) // it may have ended
	<-p.ended
}

func (p *process) stop() {
	p.signal(syscall.SIGTERM)
	if !p.cmd.ProcessState.Success() {
		p.Errorf("%v ended with %v", p.cmd.Args[7:], p.cmd.ProcessState)
	}
}

// quit makes a ROS program leave in good order.
func (p *process) quit() {
	p.stdin.Close()
	<-p.ended
}

func (p *process) do(commands ...string) {
	for _, c := range commands {
		_, err := fmt.Fprintln(p.stdin, c)
		p.check(err)
	}
}

func (p *process) output() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.lines
}

// find returns the last group of each match.
func (p *process) find(pattern string) (all []string) {
	re := regexp.MustCompile(pattern)
	for _, line := range p.output() {
		if groups := re.FindStringSubmatch(line); groups != nil {
			all = append(all, groups[len(groups)-1])
		}
	}
	return all
}

func (p *process) await(pattern string) string {
	p.Helper()
	p.eventually(pattern, func() bool { return p.find(pattern) != nil })
	return p.find(pattern)[0]
}

func (p *process) got(topic string) (texts []string) {
	for _, line := range p.output() {
		if rest, ok := strings.CutPrefix(line, "got "+topic+" "); ok {
			texts = append(texts, rest[:strings.LastIndex(rest, " @")])
		}
	}
	return texts
}

// expect waits for exactly these messages, in any order.
func (p *process) expect(topic string, want ...string) {
	p.Helper()
	p.eventually(fmt.Sprint(len(want), " messages on ", topic), func() bool { return len(p.got(topic)) >= len(want) })
	if got := slices.Sorted(slices.Values(p.got(topic))); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		p.Fatalf("%s had %d messages, want %d: %.300s", topic, len(got), len(want), strings.Join(got, ","))
	}
}
