package links_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/tines/tines/internal/must"
	"github.com/tines/tines/internal/netlab"
	"github.com/tines/tines/robot"
	"github.com/tines/tines/transport/internal/daemontest"
	"github.com/tines/tines/transport/links"
	"github.com/tines/tines/transport/udp"
	"github.com/tines/tines/wire"
)

// path is a robot and a base with a router between them. The robot's backlog waits until meet.
type path struct {
	*netlab.Router
	t               testing.TB
	rover, base     *daemontest.Daemon
	atRover, atBase *netlab.Host
}

func newPath(t testing.TB, roundTrip time.Duration) *path {
	p := &path{Router: netlab.NewRouter(t), t: t}
	p.atRover, p.atBase = p.AttachFar(roundTrip), p.Attach()
	p.NFT("table inet apart {\nchain cut {\ntype filter hook prerouting priority 0\nmeta l4proto udp drop\n}\n}")
	fleet := daemontest.Fleet{T: t, Binary: daemontest.Build(t), Priorities: []robot.PriorityRule{{Prefix: "alarm", Level: 9}}}
	start := func(number byte, at, other *netlab.Host) (d *daemontest.Daemon) {
		at.Do(func() { d = fleet.Start(number, links.Config{UDP: &udp.Config{Peers: []string{other.IPv4.String()}}}) })
		return d
	}
	p.rover, p.base = start(1, p.atRover, p.atBase), start(2, p.atBase, p.atRover)
	return p
}

func (p *path) meet() { p.NFT("delete table inet apart") }

// narrow lowers the MTU towards the base, where nothing tells the sender, and no fragment passes.
func (p *path) narrow(mtu int) {
	p.Filter("output", "ip protocol icmp drop")
	p.Filter("forward", "ip frag-off & 0x3fff != 0 drop")
	p.IP("link set dev %s mtu %d", p.atBase.Port, mtu)
}

func (p *path) shape(tbf string) { p.TC("qdisc add dev %s root tbf %s", p.atBase.Port, tbf) }

func TestABacklogCrossesAPathThatNarrows(t *testing.T) {
	t.Parallel()
	p := newPath(t, 0)
	p.shape("rate 4mbit burst 3k limit 20k")
	p.narrow(1280)
	p.rover.Backlog(20, 200)
	p.meet()
	daemontest.Until(t, "a third of the backlog", func() bool { return p.base.Stored() > 700 })
	p.narrow(576)
	p.rover.Backlog(2, wire.MaxPayload)
	daemontest.Until(t, "the rest", func() bool { return p.base.Stored() > 2200 })
	p.base.Mail(p.rover)
}

// The benchmarks run real services, and are meant for -benchtime 1x.

// BenchmarkNarrowPath times a backlog of 400 kB, from the first frame that the base hears.
func BenchmarkNarrowPath(b *testing.B) {
	for _, mtu := range []int{576, 1280} {
		for _, size := range []int{200, 1000} {
			for _, narrowsAt := range []int{0, 100_000} {
				b.Run(fmt.Sprintf("mtu=%d/payload=%d/after=%d", mtu, size, narrowsAt), func(b *testing.B) {
					p, facts := newPath(b, 0), 400_000/size
					p.shape("rate 4mbit burst 3k limit 50k")
					p.rover.Backlog(facts/100, size)
					if narrowsAt == 0 {
						p.narrow(mtu)
					}
					p.meet()
					daemontest.Seconds(b, func() bool { return p.base.Link(0).Peers == 1 })
					start := time.Now()
					daemontest.Seconds(b, func() bool { return p.base.Stored() > narrowsAt/size })
					p.narrow(mtu)
					daemontest.Seconds(b, func() bool { return p.base.Stored() > facts })
					b.ReportMetric(time.Since(start).Seconds(), "s")
				})
			}
		}
	}
}

// BenchmarkPacing sends ten seconds' worth of 200-byte facts. It gives the share of the link's
// rate that their payloads took, from the first fact on, and the share of packets that its queue
// dropped. Behind a deep queue it writes alarms all the while, and gives the slowest.
func BenchmarkPacing(b *testing.B) {
	const ms, deep = time.Millisecond, 2000
	for _, c := range []struct {
		mbit, queueKB, loss int
		roundTrip           time.Duration
	}{
		{1, 20, 0, 0}, {1, 20, 0, 200 * ms}, {20, 500, 0, 200 * ms},
		{1, 100, 10, 0}, {20, 100, 10, 0}, {5, 100, 10, 50 * ms},
		{1, deep, 0, 0}, {1, deep, 0, 200 * ms}, {20, deep, 0, 200 * ms},
	} {
		b.Run(fmt.Sprintf("%dMbit/queue=%dkB/loss=%d%%/rtt=%v", c.mbit, c.queueKB, c.loss, c.roundTrip), func(b *testing.B) {
			p, facts := newPath(b, c.roundTrip), c.mbit*6200
			p.shape(fmt.Sprintf("rate %dmbit burst %d limit %d", c.mbit, 3000*max(c.mbit/4, 1), 1000*c.queueKB))
			for _, end := range []*netlab.Host{p.atRover, p.atBase} {
				end.Filter("input", fmt.Sprintf("meta l4proto udp numgen random mod 100 < %d drop", c.loss))
			}
			p.rover.Backlog(facts/100, 200)
			own := p.base.Stored()
			p.meet()
			daemontest.Seconds(b, func() bool { return p.base.Stored() > own })

			var slowest float64
			took := daemontest.Seconds(b, func() bool {
				if c.queueKB == deep {
					start, payload := time.Now(), p.rover.Tell("alarm", 16)
					daemontest.Seconds(b, func() bool { return p.base.Believes("alarm", payload) })
					slowest = max(slowest, time.Since(start).Seconds())
				}
				return p.base.Stored() >= p.rover.Stored()
			})
			var queue []struct {
				Packets float64 `json:"packets"`
				Drops   float64 `json:"drops"`
			}
			must.Do(json.Unmarshal([]byte(p.Run("tc", "-s", "-j", "qdisc", "show", "dev", p.atBase.Port)), &queue))
			b.ReportMetric(100*float64(facts)*200*8/1e6/took/float64(c.mbit), "%payload")
			b.ReportMetric(100*queue[0].Drops/(queue[0].Packets+queue[0].Drops), "%dropped")
			if c.queueKB == deep {
				b.ReportMetric(1000*slowest, "alarm-ms")
			}
		})
	}
}
