package tcp

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tines/tines/internal/must"
	"github.com/tines/tines/transport"
	"github.com/tines/tines/transport/secure"
	"github.com/tines/tines/transport/transporttest"
	"github.com/tines/tines/wire"
)

var (
	fleetKey  = []secure.Key{secure.NewKey()}
	listening = Config{Listen: "127.0.0.1:0"}
)

// open gives an end a link, which is keyed if there are keys.
func open(e *transporttest.End, config Config, keys []secure.Key) *Link {
	l := must.Get(Open(e.Host, config))
	e.Transport = l
	if keys != nil {
		e.Transport = must.Get(secure.New(e.Host, l, keys))
	}
	return l
}

func calling(l *Link) Config { return Config{Peers: []string{l.LocalAddr().String()}} }

func eachWay(t *testing.T, test func(*testing.T, []secure.Key)) {
	t.Run("open", func(t *testing.T) { test(t, nil) })
	t.Run("keyed", func(t *testing.T) { test(t, fleetKey) })
}

func TestContract(t *testing.T) {
	eachWay(t, func(t *testing.T, keys []secure.Key) {
		transporttest.Run(t, func(_ *testing.T, r *transporttest.Rig) {
			office := open(r.B, listening, keys)
			open(r.A, calling(office), keys)
			r.Part = func() {
				office.listener.Close()
				for _, c := range office.conns {
					c.socket.Close()
				}
			}
			r.Rejoin = func() {
				r.B.Stop()
				open(r.B, Config{Listen: office.LocalAddr().String()}, keys)
			}
		})
	})
}

// rig is a driver whose ends' clocks can be put forward.
type rig struct {
	*transporttest.Driver
	t       *testing.T
	ends    []*transporttest.End
	skipped atomic.Uint64
}

func newRig(t *testing.T) *rig { return &rig{Driver: transporttest.NewDriver(t), t: t} }

func (r *rig) start(config Config, keys []secure.Key) (*transporttest.End, *Link) {
	e := r.Add(wire.NodeID{1, byte(len(r.ends))})
	e.Host.Now = func() wire.Tick { return r.Now() + wire.Tick(r.skipped.Load()) }
	e.Step = func(wire.Tick) wire.Tick {
		for event, ok := e.Transport.Poll(); ok; event, ok = e.Transport.Poll() {
			e.Events = append(e.Events, transport.Event{Kind: event.Kind, Addr: event.Addr, Frame: slices.Clone(event.Frame)})
		}
		return r.Now() + 2 // the driver's clock does not skip, so it cannot tell when timers are due
	}
	r.ends = append(r.ends, e)
	return e, open(e, config, keys)
}

// pass lets seconds go by, each with time for what was sent in it to arrive.
func (r *rig) pass(seconds int) {
	for range seconds {
		r.skipped.Add(1000 - 20)
		r.For(20)
	}
}

// call connects from an address of the loopback network, and sends some bytes.
func (r *rig) call(to *Link, from byte, data []byte) net.Conn {
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, from)}}
	socket := must.Get(dialer.Dial("tcp", to.LocalAddr().String()))
	r.t.Cleanup(func() { socket.Close() })
	must.Get(socket.Write(data))
	return socket
}

func hungUp(socket net.Conn) bool {
	_ = socket.SetReadDeadline(time.Now().Add(time.Millisecond))
	_, err := io.Copy(io.Discard, socket)
	return !errors.Is(err, os.ErrDeadlineExceeded)
}

func TestBadConfigsNameTheKey(t *testing.T) {
	for want, c := range map[string]Config{
		`peers: missing; a tcp link needs "peers" to call, or "listen" to be called`:          {},
		`listen: "7148" is not an IP address and port, like "0.0.0.0:7148"`:                   {Listen: "7148"},
		`peers: "tcp://a:1" is not a host or a host and port, like "office.example.net:7148"`: {Peers: []string{"tcp://a:1"}},
	} {
		if err := c.Validate(); fmt.Sprint(err) != want {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestAPeerThatCouldNeverResolveIsRefused(t *testing.T) {
	for peer, valid := range map[string]bool{
		"10.0.0.2;7148": false, "10.0.0.2.7148": false, "10.0.0.256:7148": false, "10.0.2": false,
		"7148": false, "me@office": false, "office..net": false, "office.net.7148": false,
		"office": true, "office.example.net.": true, "3com.example:1": true, "my_pc-2": true, "7b": true,
		"10.0.0.2": true, "fd00::1": true, "[fe80::1%eth0]:9": true,
	} {
		if err := (Config{Peers: []string{peer}}).Validate(); (err == nil) != valid {
			t.Errorf("%s: got %v", peer, err)
		}
	}
}

func TestAnIdlePairStaysInContactAndASilentPeerIsLost(t *testing.T) {
	r := newRig(t)
	office, link := r.start(listening, fleetKey)
	site, _ := r.start(calling(link), fleetKey)
	r.Until("contact", func() bool { return len(office.Peers()) == 1 })
	r.pass(40)
	if len(office.Events)+len(site.Events) != 2 {
		t.Fatalf("events %v and %v", office.Events, site.Events)
	}
	office.Step = func(wire.Tick) wire.Tick { return wire.Never } // its kernel still answers
	r.pass(15)
	if len(site.Peers()) > 0 || !slices.Equal(site.Problems(), []string{"connect_failed"}) {
		t.Fatalf("peers %v, problems %v", site.Peers(), site.Problems())
	}
}

func TestAPeerThatDoesNotReadHoldsLittleAndIsDropped(t *testing.T) {
	r := newRig(t)
	office, link := r.start(listening, nil)
	socket := r.call(link, 1, preamble{Instance: 1, ID: wire.NodeID{9}}.marshal())
	r.Until("contact", func() bool { return len(office.Peers()) == 1 })
	taken := 0
	for peer := office.Peers()[0]; r.Within(300, func() bool { return link.Ready(peer) }); taken += wire.MaxFrame {
		must.Do(link.Send(peer, office.Frame(0, wire.MaxFrame)))
	}
	if taken > 300_000 { // nearly all of it is in the peer's own receive buffer
		t.Errorf("the link took %d bytes", taken)
	}
	for range 25 {
		must.Get(socket.Write(record(nil)))
		r.pass(1)
	}
	if len(office.Peers()) != 1 {
		t.Fatal("dropped too soon")
	}
	r.pass(7)
	if len(office.Peers()) != 0 {
		t.Fatal("not dropped")
	}
}

func TestWhatAStrangerCanHold(t *testing.T) {
	r := newRig(t)
	office, link := r.start(listening, fleetKey)
	hello := preamble{Instance: 1}.marshal()
	for name, data := range map[string][]byte{
		"another protocol": []byte("GET / HTTP/1.1\r\n\r\n"),
		"too long a frame": append(hello[:len(hello):len(hello)], 0xFF, 0xFF),
		"endless frames":   slices.Concat(hello, slices.Repeat(record([]byte("x")), maxUnprovenFrames+1)),
	} {
		socket := r.call(link, 1, data)
		if !r.Within(proveWithin/2, func() bool { return hungUp(socket) }) {
			t.Errorf("%s: still connected", name)
		}
	}
	r.call(link, 1, nil)
	r.call(link, 1, hello)
	r.Until("both calls", func() bool { return len(link.conns) == 2 })
	r.pass(11)
	if len(link.conns)+len(link.strangers.bySource)+link.strangers.count+len(office.Events)+len(office.Problems()) > 0 {
		t.Errorf("%d connections, events %v, problems %v", len(link.conns), office.Events, office.Problems())
	}
}

func TestAFloodPushesOutOnlyItself(t *testing.T) {
	r := newRig(t)
	office, link := r.start(listening, fleetKey)
	early, _ := r.start(calling(link), fleetKey)
	r.Until("contact", func() bool { return len(office.Peers()) == 1 })
	slow := r.call(link, 2, nil) // as a member is, until its handshake has crossed
	for range maxStrangers + 200 {
		r.call(link, 1, nil)
		r.For(0)
	}
	r.start(calling(link), fleetKey) // from the flood's own address
	r.Until("the later member", func() bool { return len(office.Peers()) == 2 })
	if hungUp(slow) || early.Count(transport.Lost) > 0 || len(link.conns) > maxStrangers+2 {
		t.Errorf("%d connections, and the first member has seen %v", len(link.conns), early.Events)
	}
}

func TestSources(t *testing.T) {
	for addr, want := range map[string]string{"::ffff:10.1.2.3": "10.1.2.3/32", "fd00:1:2:3::4": "fd00:1:2::/48", "fe80::1%eth0": "fe80::/48"} {
		if got := sourceOf(netip.MustParseAddr(addr)); got.String() != want {
			t.Errorf("%s is of %v", addr, got)
		}
	}
}

func TestACallerSaysWhyItIsNotAnswered(t *testing.T) {
	for code, keys := range map[string][2][]secure.Key{
		"wrong_key": {fleetKey, {secure.NewKey()}}, "open_peer": {fleetKey, nil}, "keyed_peer": {nil, fleetKey},
	} {
		r := newRig(t)
		office, link := r.start(listening, keys[1])
		site, _ := r.start(calling(link), keys[0])
		r.Until(code, func() bool { r.pass(1); return slices.Equal(site.Problems(), []string{code}) })
		if len(site.Events)+len(office.Events) > 0 {
			t.Errorf("%s: events %v and %v", code, site.Events, office.Events)
		}
	}
}

func TestCallsSlowDownAndGoOn(t *testing.T) {
	r := newRig(t)
	server := must.Get(net.Listen("tcp", "127.0.0.1:0"))
	var calls atomic.Int32
	go func() {
		for socket, err := server.Accept(); err == nil; socket, err = server.Accept() {
			calls.Add(1)
			socket.Close()
		}
	}()
	site, _ := r.start(Config{Peers: []string{server.Addr().String()}}, fleetKey)
	r.pass(60)
	if n := calls.Load(); n < 6 || n > 16 || !slices.Equal(site.Problems(), []string{"connect_failed"}) {
		t.Errorf("%d calls in a minute, and problems %v", n, site.Problems())
	}
	server.Close()
	r.start(Config{Listen: server.Addr().String()}, fleetKey)
	r.skipped.Add(uint64(maxBackoff))
	r.Until("contact", func() bool { return len(site.Peers()) == 1 && len(site.Problems()) == 0 })
}

func TestEndsThatCallEachOtherAndThemselvesKeepOneConnection(t *testing.T) {
	eachWay(t, func(t *testing.T, keys []secure.Key) {
		r := newRig(t)
		a, linkA := r.start(listening, keys)
		b, linkB := r.start(listening, keys)
		for _, l := range []*Link{linkA, linkB} {
			for _, to := range []*Link{linkA, linkB, linkA, linkB} {
				l.targets = append(l.targets, &target{address: to.LocalAddr().String()})
			}
		}
		r.pass(20)
		r.Until("one connection", func() bool { return len(linkA.conns) == 1 && len(linkB.conns) == 1 })
		events := len(a.Events) + len(b.Events)
		r.pass(20)
		if len(a.Events)+len(b.Events) != events || len(a.Peers()) != 1 || len(a.Problems())+len(b.Problems()) > 0 {
			t.Errorf("events %v and %v, problems %v and %v", a.Events, b.Events, a.Problems(), b.Problems())
		}
		r.Cross(a, b, a.Frame(1, 0))
		r.Cross(b, a, b.Frame(2, 0))
	})
}
