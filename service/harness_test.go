package service_test

import (
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/tines/tines"
	"github.com/tines/tines/client"
	"github.com/tines/tines/internal/must"
	"github.com/tines/tines/service"
	"github.com/tines/tines/store/logstore"
	"github.com/tines/tines/transport/links"
	"github.com/tines/tines/transport/udp"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// world is a fleet of real services on loopback, whose time can be skipped forward.
type world struct {
	t     testing.TB
	dir   string
	began time.Time
	mu    sync.Mutex
	skip  time.Duration
}

func newWorld(t *testing.T) *world {
	t.Parallel()
	return newWorldFor(t)
}

func newWorldFor(t testing.TB) *world {
	dir := must.Get(os.MkdirTemp("", "tines")) // short enough for a socket
	t.Cleanup(func() { os.RemoveAll(dir) })
	return &world{t: t, dir: dir, began: time.Now()}
}

func (w *world) pass(d time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.skip += d
}

func (w *world) eventually(what string, ok func() bool) {
	w.t.Helper()
	for deadline := time.Now().Add(10 * time.Second); !ok(); time.Sleep(3 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.t.Fatalf("never happened: %s", what)
		}
	}
}

// robot is a machine: a service that may be running, and its clocks.
type robot struct {
	*client.Client
	*world
	cfg     service.Config
	addr    string
	open    bool
	disk    logstore.Disk
	running *service.Service
	id      tines.NodeID

	boot      uint64
	bootedAt  time.Duration
	trusted   bool
	wallError time.Duration
}

func (w *world) robot(name string) *robot {
	path := filepath.Join(must.Get(os.MkdirTemp(w.dir, "")), "r")
	r := &robot{Client: client.New(path + ".sock"), world: w, boot: 1, cfg: service.Config{
		Name: name, LogPath: path + ".log", SocketPath: path + ".sock", KeyPath: filepath.Join(w.dir, "fleet.key"),
	}}
	w.t.Cleanup(r.stop)
	return r
}

func (r *robot) set(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
}

func (r *robot) BootID() (id [16]byte) {
	r.set(func() { binary.LittleEndian.PutUint64(id[:], r.boot) })
	return id
}

func (r *robot) Uptime() (d time.Duration) {
	r.set(func() { d = time.Since(r.began) + r.skip - r.bootedAt })
	return d
}

func (r *robot) Wall() (t time.Time, trusted bool) {
	r.set(func() { t, trusted = time.Now().Add(r.skip+r.wallError), r.trusted })
	return t, trusted
}

// start restarts the service at a new address, in range of these running peers only.
func (r *robot) start(peers ...*robot) *robot {
	r.t.Helper()
	r.stop()
	probe := must.Get(net.ListenPacket("udp", "127.0.0.1:0"))
	r.addr = probe.LocalAddr().String()
	probe.Close()
	wifi := udp.Config{Listen: r.addr, Discover: new(false), BeaconMS: 200}
	for _, p := range peers {
		wifi.Peers = append(wifi.Peers, p.addr)
	}
	r.cfg.Links = []links.Config{{Open: r.open, UDP: &wifi}}
	var err error
	if r.running, err = service.Start(r.cfg, service.Options{Clock: r, Disk: r.disk, Version: "1.2.3"}); err != nil {
		r.t.Fatal(err)
	}
	r.id = r.running.ID()
	return r
}

// stop leaves the machine on, so the service will know how long it was down.
func (r *robot) stop() {
	r.Close()
	if r.running != nil {
		_ = r.running.Close() // a test of a failing disk checks this itself
		r.running = nil
	}
}

// powerOff switches machines off for a time.
func (w *world) powerOff(d time.Duration, robots ...*robot) {
	for _, r := range robots {
		r.stop()
	}
	w.pass(d)
	for _, r := range robots {
		r.set(func() { r.boot, r.bootedAt = r.boot+1, time.Since(w.began)+w.skip })
	}
}

// meet restarts r in range of a running peer, and waits until they are in sync.
func (r *robot) meet(peer *robot) {
	r.t.Helper()
	r.start(peer)
	r.settle(peer)
}

func (r *robot) settle(peer *robot) {
	r.t.Helper()
	for _, pair := range [][2]*robot{{r, peer}, {peer, r}} {
		from, to := pair[0], pair[1]
		word := fmt.Sprint(time.Now().UnixNano())
		from.observe("~settle/"+word, word)
		r.eventually("a fact from "+from.cfg.Name+" at "+to.cfg.Name, func() bool { return to.believes("~settle/"+word) == word })
	}
	r.eventually("in sync", func() bool {
		a, b := r.sees(peer).Peer, peer.sees(r).Peer
		return a != nil && b != nil && a.InSync && b.InSync
	})
}

func (r *robot) status() client.Status { return must.Get(r.Status(r.t.Context())) }

func (r *robot) sees(other *robot) client.Robot {
	for _, seen := range r.status().Robots {
		if seen.ID == other.id {
			return seen
		}
	}
	return client.Robot{}
}

func (r *robot) has(problem string) bool {
	return slices.ContainsFunc(new(r.status()).AllProblems(), func(p client.Problem) bool { return p.Code == problem && p.Next != "" })
}

func (r *robot) observe(topic, payload string) tines.ID {
	return must.Get(r.Observe(r.t.Context(), []byte(topic), []byte(payload)))
}

func (r *robot) send(to *robot, lifetime time.Duration, payload string) tines.ID {
	return must.Get(r.Send(r.t.Context(), to.id.String(), lifetime, []byte("task"), []byte(payload)))
}

func (r *robot) belief(topic string) *client.Fact {
	return must.Get(r.Belief(r.t.Context(), client.Question{Topic: []byte(topic), Exact: true}))
}

func (r *robot) believes(topic string) string {
	if f := r.belief(topic); f != nil {
		return string(f.Payload)
	}
	return ""
}

func (r *robot) list(q client.Query) (facts []client.Fact, end client.Cursor) {
	must.Do(r.List(r.t.Context(), q, func(b client.Batch) error {
		facts, end = append(facts, b.Facts...), b.Cursor
		return nil
	}))
	return facts, end
}

func (r *robot) payloads(q client.Query) (all []string) {
	facts, _ := r.list(q)
	for _, f := range facts {
		all = append(all, string(f.Payload))
	}
	return all
}

func inbox(after client.Cursor) client.Query {
	return client.Query{Filter: client.Filter{Select: client.Inbox}, After: after}
}

// state is "" for a message that the robot does not hold.
func (r *robot) state(id tines.ID) client.State {
	m, _ := r.Message(r.t.Context(), id)
	return m.State
}

func (r *robot) reaches(id tines.ID, want client.State) {
	r.t.Helper()
	r.eventually(fmt.Sprintf("the message is %q at %s", want, r.cfg.Name), func() bool { return r.state(id) == want })
}

func same[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func sameList(t testing.TB, what string, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s: got %q, want %q", what, got, want)
	}
}

// raw is a client that shares no code with the service.
type raw struct{ net.Conn }

func (r *robot) dial() raw {
	conn := must.Get(net.Dial("unix", r.cfg.SocketPath))
	r.t.Cleanup(func() { conn.Close() })
	return raw{conn}
}

func framed(body string) []byte {
	return append(binary.LittleEndian.AppendUint32(nil, uint32(len(body))), body...)
}

func (c raw) ask(body string) string {
	must.Get(c.Write(framed(body)))
	return c.read()
}

func (c raw) read() string {
	must.Do(c.SetReadDeadline(time.Now().Add(30 * time.Second)))
	var n uint32
	must.Do(binary.Read(c, binary.LittleEndian, &n))
	body := make([]byte, n)
	must.Get(io.ReadFull(c, body))
	return string(body)
}
