package ros2_test

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/tines/tines/client"
	"github.com/tines/tines/internal/rosfacts"
	"github.com/tines/tines/ros2"
	"github.com/tines/tines/ros2/msg"
	"github.com/tines/tines/service"
	"github.com/tines/tines/store/logstore"
	"github.com/tines/tines/transport/links"
	"github.com/tines/tines/transport/udp"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var stringType, bytesType = ros2.Type{Name: msg.StringType}, ros2.Type{Name: msg.BytesType}

// quiet is several rounds of the bridge's review.
const quiet = 300 * time.Millisecond

// graph stands in for DDS on one machine, and outlives its bridges.
type graph struct {
	mu        sync.Mutex
	endpoints []*endpoint
	readers   []ros2.Channel
	writers   []*writer
	news      chan ros2.News
	handles   ros2.Handle
}

type endpoint struct {
	ros2.Endpoint
	*graph
	// messages is what it has published or received.
	messages []ros2.Sample
	stuck    bool
	// delay is how long it holds up each write.
	delay time.Duration
}

func (g *graph) locked(do func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	do()
}

func (g *graph) tell(news ros2.News) {
	if g.news != nil {
		g.news <- news
	}
}

func (g *graph) open(e ros2.Endpoint) *endpoint {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.handles++
	e.Handle, e.GUID[0] = g.handles, byte(g.handles)
	added := &endpoint{Endpoint: e, graph: g}
	g.endpoints = append(g.endpoints, added)
	g.tell(ros2.News{Found: []ros2.Endpoint{e}})
	return added
}

// publisher is transient-local, so the test need not wait for a match.
func (g *graph) publisher(topic string, t ros2.Type) *endpoint {
	return g.open(ros2.Endpoint{Publishes: true, Channel: ros2.Channel{Topic: topic, Type: t, Reliable: true, Durable: true}})
}

func (g *graph) subscriber(topic string, t ros2.Type) *endpoint {
	return g.open(ros2.Endpoint{Channel: ros2.Channel{Topic: topic, Type: t, Reliable: true}})
}

func (e *endpoint) close() {
	e.locked(func() {
		e.endpoints = slices.DeleteFunc(e.endpoints, func(other *endpoint) bool { return other == e })
		e.tell(ros2.News{Gone: []ros2.Handle{e.Handle}})
	})
}

func (e *endpoint) matches(c ros2.Channel) bool {
	return e.Topic == c.Topic && e.Type.Name == c.Type.Name
}

func (e *endpoint) offer(reader int, samples []ros2.Sample) {
	if e.Publishes && e.matches(e.readers[reader]) {
		samples = slices.Clone(samples)
		for i := range samples {
			samples[i].Reader = ros2.ReaderID(reader)
		}
		e.tell(ros2.News{Samples: samples})
	}
}

func (e *endpoint) send(texts ...string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, text := range texts {
		cdr := msg.String(text)
		if e.Type == bytesType {
			cdr = msg.Bytes([]byte(text))
		}
		e.messages = append(e.messages, ros2.Sample{Publisher: e.Handle, Stamp: time.Now().UnixNano(), CDR: cdr, Size: len(cdr)})
	}
	for i := range e.readers {
		e.offer(i, e.messages[len(e.messages)-len(texts):])
	}
}

func (e *endpoint) got() (texts []string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, m := range e.messages {
		text, _ := msg.ParseString(m.CDR)
		data, _ := msg.ParseBytes(m.CDR)
		if e.Type == bytesType {
			text = string(data)
		} else if e.Type.Name == msg.DiagnosticsType {
			text = string(m.CDR)
		}
		texts = append(texts, text)
	}
	return texts
}

func (g *graph) Subscribe(c ros2.Channel) (ros2.ReaderID, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.readers = append(g.readers, c)
	for _, e := range g.endpoints {
		e.offer(len(g.readers)-1, e.messages)
	}
	return ros2.ReaderID(len(g.readers) - 1), nil
}

func (g *graph) Advertise(c ros2.Channel) (ros2.Writer, error) {
	w := &writer{g, c}
	g.locked(func() { g.writers = append(g.writers, w) })
	return w, nil
}

func (g *graph) Receive(ctx context.Context) (ros2.News, error) {
	select {
	case news := <-g.news:
		return news, nil
	case <-ctx.Done():
		return ros2.News{}, nil
	}
}

type writer struct {
	*graph
	ros2.Channel
}

func (w *writer) Write(cdr []byte) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, e := range w.endpoints {
		if e.Publishes || !e.matches(w.Channel) {
			continue
		} else if e.stuck {
			return errors.New("timeout")
		}
		time.Sleep(e.delay)
		e.messages = append(e.messages, ros2.Sample{CDR: bytes.Clone(cdr)})
	}
	return nil
}

func (w *writer) Heard() (heard bool) {
	w.locked(func() {
		heard = slices.ContainsFunc(w.endpoints, func(e *endpoint) bool { return !e.Publishes && e.matches(w.Channel) })
	})
	return heard
}

func (w *writer) Flush(time.Duration) bool { return true }

func (w *writer) Close() {
	w.locked(func() { w.writers = slices.DeleteFunc(w.writers, func(other *writer) bool { return other == w }) })
}

// robot is a real service on loopback, and a bridge.
type robot struct {
	*testing.T
	*client.Client
	graph
	cfg        ros2.Config
	serviceCfg service.Config
	service    *service.Service
	stopBridge func()
	keyed      bool
	clock      clock
	log        bytes.Buffer
}

// clock is the system's, with no trusted date, on a machine that can be rebooted.
type clock struct {
	logstore.SystemClock
	reboots byte
}

func (c clock) BootID() [16]byte { return [16]byte{1, c.reboots} }

func (clock) Wall() (time.Time, bool) { return time.Now(), false }

func newRobot(t *testing.T, name string, shares ...ros2.Share) *robot {
	dir, err := os.MkdirTemp("", "tines") // short enough for a socket
	r := &robot{T: t, stopBridge: func() {}}
	r.check(err)
	r.cfg = ros2.Config{Share: shares, SocketPath: filepath.Join(dir, "sock"), StatePath: filepath.Join(dir, "state")}
	r.serviceCfg = service.Config{Name: name, LogPath: filepath.Join(dir, "log"), SocketPath: r.cfg.SocketPath}
	r.Client = client.New(r.cfg.SocketPath)
	t.Cleanup(func() {
		r.stopBridge()
		r.stopService()
		os.RemoveAll(dir)
	})
	return r
}

func (r *robot) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// start restarts the service at a new address, in range of these robots only.
func (r *robot) start(peers ...*robot) *robot {
	r.stopService()
	probe, err := net.ListenPacket("udp", "127.0.0.1:0")
	r.check(err)
	wifi := udp.Config{Listen: probe.LocalAddr().String(), Discover: new(false), BeaconMS: 200}
	probe.Close()
	for _, p := range peers {
		wifi.Peers = append(wifi.Peers, p.serviceCfg.Links[0].UDP.Listen)
	}
	r.serviceCfg.KeyPath = r.serviceCfg.LogPath + ".key"
	r.serviceCfg.Links = []links.Config{{Open: !r.keyed, UDP: &wifi}}
	r.service, err = service.Start(r.serviceCfg, service.Options{Clock: r.clock, Defaults: rosfacts.Rules()})
	r.check(err)
	return r
}

func (r *robot) stopService() {
	r.Close()
	if r.service != nil {
		r.check(r.service.Close())
		r.service = nil
	}
}

// bridge restarts the bridge.
func (r *robot) bridge() *robot {
	r.stopBridge()
	r.locked(func() {
		r.news, r.readers, r.writers = make(chan ros2.News, 4096), nil, nil
		for _, e := range r.endpoints {
			r.tell(ros2.News{Found: []ros2.Endpoint{e.Endpoint}})
		}
	})
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error)
	opts := ros2.Options{Logger: slog.New(slog.NewTextHandler(r, nil)), Settle: 10 * time.Millisecond, Report: 40 * time.Millisecond}
	go func(cfg ros2.Config) { done <- ros2.Run(ctx, cfg, &r.graph, opts) }(r.cfg)
	r.stopBridge = sync.OnceFunc(func() {
		cancel()
		r.check(<-done)
	})
	return r
}

// Write takes the bridge's log.
func (r *robot) Write(line []byte) (int, error) {
	r.locked(func() { r.log.Write(line) })
	return len(line), nil
}

func (r *robot) logged() (text string) {
	r.locked(func() { text = r.log.String() })
	return text
}

func (r *robot) eventually(what string, ok func() bool) {
	r.Helper()
	for deadline := time.Now().Add(15 * time.Second); !ok(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatalf("never happened: %s\n%s", what, r.logged())
		}
	}
}

func (r *robot) awaitLog(text string) {
	r.Helper()
	r.eventually("log of "+text, func() bool { return strings.Contains(r.logged(), text) })
}

func (r *robot) awaitText(e *endpoint, parts ...string) {
	r.Helper()
	r.eventually(strings.Join(parts, " "), func() bool {
		return slices.ContainsFunc(e.got(), func(text string) bool {
			return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) })
		})
	})
}

// expect waits for exactly these messages, in any order, and sees that no more come.
func (r *robot) expect(e *endpoint, want ...string) {
	r.Helper()
	r.eventually("messages on "+e.Topic, func() bool { return len(e.got()) >= len(want) })
	time.Sleep(quiet)
	if got := e.got(); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		r.Fatalf("%s had %d messages, want %d: %.200s", e.Topic, len(got), len(want), strings.Join(got, ","))
	}
}

func (r *robot) facts(prefix string) (all []client.Fact) {
	r.check(r.List(r.Context(), client.Query{Topic: []byte(prefix), Filter: client.Filter{Prefix: true}}, func(b client.Batch) error {
		all = append(all, b.Facts...)
		return nil
	}))
	return all
}

func (r *robot) awaitFacts(prefix string, n int) []client.Fact {
	r.Helper()
	r.eventually("facts under "+prefix, func() bool { return len(r.facts(prefix)) == n })
	return r.facts(prefix)
}

func (r *robot) observe(topic string, payload []byte) {
	_, err := r.Observe(r.Context(), []byte(topic), payload)
	r.check(err)
}
