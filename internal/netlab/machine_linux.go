package netlab

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/tines/tines/internal/must"
	"github.com/tines/tines/internal/testenv"
)

const threadNamespace = "/proc/thread-self/ns/net"

// Machine is a network namespace. It starts with only loopback.
type Machine struct {
	t         testenv.T
	namespace *os.File
}

// NewMachine skips the test without root, iproute2 and nftables.
func NewMachine(t testenv.T) *Machine {
	t.Helper()
	for _, program := range []string{"ip", "tc", "nft"} {
		_, err := exec.LookPath(program)
		testenv.Need(t, err == nil && os.Geteuid() == 0, "root, iproute2 and nftables")
	}
	m := &Machine{t: t}
	onThread(t, func() {
		testenv.Need(t, unix.Unshare(unix.CLONE_NEWNET) == nil, "network namespaces")
		m.namespace = must.Get(os.Open(threadNamespace))
	})
	t.Cleanup(func() { m.namespace.Close() })
	m.Sysctl("net/ipv6/conf/default/accept_dad", "0") // so that addresses work at once
	m.IP("link set lo up")
	return m
}

// onThread runs work that moves its thread to another namespace, and moves it back.
func onThread(t testenv.T, work func()) {
	runtime.LockOSThread()
	home := must.Get(os.Open(threadNamespace))
	defer func() {
		defer home.Close()
		testenv.Check(t, unix.Setns(int(home.Fd()), unix.CLONE_NEWNET))
		runtime.UnlockOSThread()
	}()
	work()
}

// Do runs work on the machine. The sockets that it opens and the processes that it
// starts stay there, but the goroutines that it starts are not on the machine.
func (m *Machine) Do(work func()) {
	onThread(m.t, func() {
		testenv.Check(m.t, unix.Setns(int(m.namespace.Fd()), unix.CLONE_NEWNET))
		work()
	})
}

// Run runs a program to its end, and returns its output.
func (m *Machine) Run(program string, args ...string) string {
	m.t.Helper()
	return m.feed("", program, args...)
}

func (m *Machine) feed(input, program string, args ...string) string {
	m.t.Helper()
	command := exec.Command(program, args...)
	command.Stdin = strings.NewReader(input)
	var out []byte
	var err error
	m.Do(func() { out, err = command.CombinedOutput() })
	if err != nil {
		m.t.Fatalf("%v %s: %v: %s", command.Args, input, err, out)
	}
	return string(out)
}

func (m *Machine) batch(program, commands string) {
	m.t.Helper()
	m.feed(strings.ReplaceAll(commands, "; ", "\n"), program, "-batch", "-")
}

// IP runs commands of ip, separated by "; ".
func (m *Machine) IP(format string, args ...any) {
	m.t.Helper()
	m.batch("ip", fmt.Sprintf(format, args...))
}

// TC runs commands of tc, separated by "; ".
func (m *Machine) TC(format string, args ...any) {
	m.t.Helper()
	m.batch("tc", fmt.Sprintf(format, args...))
}

// NFT runs a script of nft. "flush ruleset" undoes all of them.
func (m *Machine) NFT(format string, args ...any) {
	m.t.Helper()
	m.feed(fmt.Sprintf(format, args...)+"\n", "nft", "-f", "-")
}

// Filter adds firewall rules to the hook "input", "output" or "forward".
func (m *Machine) Filter(hook string, rules ...string) {
	m.t.Helper()
	m.NFT("table inet firewall {\nchain %s {\ntype filter hook %[1]s priority filter\n%s\n}\n}", hook, strings.Join(rules, "\n"))
}

// Sysctl sets a kernel parameter, named like "net/ipv4/ip_forward".
func (m *Machine) Sysctl(name, value string) {
	m.t.Helper()
	m.Do(func() { testenv.Check(m.t, os.WriteFile("/proc/sys/"+name, []byte(value), 0)) })
}
