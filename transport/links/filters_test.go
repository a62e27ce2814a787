package links_test

import (
	"bytes"
	"fmt"
	"net"
	"net/netip"
	"sync"
	"testing"
	"time"

	"github.com/tines/tines/client"
	"github.com/tines/tines/internal/must"
	"github.com/tines/tines/transport/internal/daemontest"
	"github.com/tines/tines/transport/links"
	"github.com/tines/tines/transport/udp"
)

// tap joins two UDP links that both list it, and records what each sends.
type tap struct {
	conn *net.UDPConn
	mu   sync.Mutex
	sent map[netip.AddrPort][]byte
}

func newTap(t *testing.T) *tap {
	w := &tap{conn: must.Get(net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})), sent: map[netip.AddrPort][]byte{}}
	t.Cleanup(func() { w.conn.Close() })
	go func() {
		buf := make([]byte, 2000)
		for n, from, err := w.conn.ReadFromUDPAddrPort(buf); err == nil; n, from, err = w.conn.ReadFromUDPAddrPort(buf) {
			w.mu.Lock()
			w.sent[from] = append(w.sent[from], buf[:n]...)
			for to := range w.sent {
				if to != from {
					_, _ = w.conn.WriteToUDPAddrPort(buf[:n], to)
				}
			}
			w.mu.Unlock()
		}
	}()
	return w
}

func (w *tap) carried(payload []byte) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, sent := range w.sent {
		if bytes.Contains(sent, payload[:16]) {
			return true
		}
	}
	return false
}

// through returns a link with the settings of c, which calls the taps.
func through(c links.Config, taps ...*tap) links.Config {
	c.UDP = &udp.Config{Listen: "127.0.0.1:0", BeaconMS: 300}
	for _, w := range taps {
		c.UDP.Peers = append(c.UDP.Peers, w.conn.LocalAddr().String())
	}
	return c
}

func TestEachLinkCarriesWhatItsFilterPasses(t *testing.T) {
	binary := daemontest.Build(t)
	for _, open := range []bool{true, false} {
		plain := links.Config{Open: open}
		alarms, maps := links.Config{Open: open, Topics: []string{"alarm/"}, MaxPayload: 100}, links.Config{Open: open, Topics: []string{"map/"}}
		for name, linksOfB := range map[string]func(one, two *tap) []links.Config{
			"the same filters": func(one, two *tap) []links.Config { return []links.Config{through(alarms, one), through(maps, two)} },
			"no filters":       func(one, two *tap) []links.Config { return []links.Config{through(plain, one), through(plain, two)} },
			"one link":         func(one, two *tap) []links.Config { return []links.Config{through(plain, one, two)} },
		} {
			t.Run(fmt.Sprintf("open %t, a peer with %s", open, name), func(t *testing.T) {
				t.Parallel()
				fleet, one, two := daemontest.Fleet{T: t, Binary: binary}, newTap(t), newTap(t)
				a := fleet.Start(1, through(alarms, one), through(maps, two))
				hasAlarms, hasMaps := tellMany(a, "alarm/old/", 200), tellMany(a, "map/old/", 200)
				barred := map[string][]byte{"pose/a": a.Tell("pose/a", 16), "alarm/large": a.Tell("alarm/large", 101)}
				b := fleet.Start(2, linksOfB(one, two)...)
				daemontest.Until(t, "the backlog", func() bool { return hasAlarms(b) && hasMaps(b) })

				alarm, tile := a.Tell("alarm/a", 16), a.Tell("map/a", 1000)
				b.Await("alarm/a", alarm)
				b.Await("map/a", tile)
				a.Await("alarm/b", b.Tell("alarm/b", 16))
				a.Await("map/b", b.Tell("map/b", 16))
				for _, topic := range []string{"alarm/order", "map/order"} {
					id := must.Get(a.Send(t.Context(), b.ID.String(), time.Hour, []byte(topic), []byte("go")))
					daemontest.Until(t, "the receipt of "+topic, func() bool { return must.Get(a.Message(t.Context(), id)).State == client.Delivered })
				}

				for topic, payload := range barred {
					if b.Believes(topic, payload) {
						t.Errorf("%s crossed", topic)
					}
				}
				if open && (!one.carried(alarm) || !two.carried(tile) || one.carried(tile) || two.carried(alarm)) {
					t.Error("a fact took the wrong link")
				}
				if status := must.Get(a.Status(t.Context())); len(status.Robots) != 1 || len(status.AllProblems()) > 0 {
					t.Errorf("robots %+v, problems %v", status.Robots, status.AllProblems())
				}
			})
		}
	}
}
