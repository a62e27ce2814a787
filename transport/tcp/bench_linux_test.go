package tcp_test

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tines/tines/client"
	"github.com/tines/tines/internal/must"
	"github.com/tines/tines/robot"
	"github.com/tines/tines/transport/internal/daemontest"
	"github.com/tines/tines/transport/links"
	"github.com/tines/tines/transport/tcp"
)

// These run real services, and are meant for -benchtime 1x.

func number(pattern, text string) float64 {
	return must.Get(strconv.ParseFloat(regexp.MustCompile(pattern).FindStringSubmatch(text)[1], 64))
}

// BenchmarkCatchUp times a site's backlog of 100-byte facts from contact on, and an alarm written during it.
func BenchmarkCatchUp(b *testing.B) {
	for _, c := range []struct {
		name, tbf string
		facts     int
	}{
		{"unshaped", "", 200_000},
		{"20Mbit", "rate 20mbit burst 20k limit 200k", 100_000},
		{"1Mbit", "rate 1mbit burst 3k limit 20k", 10_000},
		{"1Mbit_deep_queue", "rate 1mbit burst 3k limit 500k", 10_000},
	} {
		b.Run(c.name, func(b *testing.B) {
			n := newInternet(b)
			n.fleet.Priorities = []robot.PriorityRule{{Prefix: "alarm", Level: 9}}
			if c.tbf != "" {
				n.TC("qdisc add dev %s root tbf %s", n.office.Port, c.tbf)
			}
			site := n.startSite(1, n.office.IPv4.String())
			site.Backlog(c.facts/100, 100)
			office := n.startOffice(n.office)
			daemontest.Seconds(b, func() bool { return office.Link(0).Peers == 1 })

			took := daemontest.Seconds(b, func() bool { return office.Stored() > c.facts/2 })
			payload := site.Tell("alarm", 16)
			alarm := daemontest.Seconds(b, func() bool { return office.Believes("alarm", payload) })
			took += alarm + daemontest.Seconds(b, func() bool { return office.Stored() > c.facts })
			b.ReportMetric(float64(c.facts)/took, "facts/s")
			b.ReportMetric(float64(c.facts)*100*8/1e6/took, "payload-Mbit/s")
			b.ReportMetric(1000*alarm, "alarm-ms")
		})
	}
}

// BenchmarkIdle counts whole IP packets, both ways, at the router. Each robot reports
// hourly, so in a large fleet a small fact comes by every few seconds.
func BenchmarkIdle(b *testing.B) {
	const span = 3 * time.Minute
	for _, robots := range []int{0, 200} {
		b.Run(fmt.Sprint(robots, "_other_robots"), func(b *testing.B) {
			n := newInternet(b)
			office := n.startOffice(n.office)
			n.startSite(1, n.office.IPv4.String())
			n.startSite(2, n.office.IPv6.String())
			var others *daemontest.Daemon
			n.office.Do(func() { others = n.fleet.Start(3, links.Config{TCP: &tcp.Config{Peers: []string{"127.0.0.1"}}}) })
			office.AwaitPeers(0, 3)
			time.Sleep(20 * time.Second)

			n.NFT("table inet tally {\nchain both {\ntype filter hook forward priority -1\nmeta nfproto ipv4 counter\nmeta nfproto ipv6 counter\n}\n}")
			end := time.Now().Add(span)
			for range robots * int(span) / int(time.Hour) {
				others.Tell("report", 100)
				time.Sleep(time.Hour / time.Duration(robots))
			}
			time.Sleep(time.Until(end))
			counts := n.Run("nft", "list", "table", "inet", "tally")
			for _, family := range []string{"ipv4", "ipv6"} {
				b.ReportMetric(number(family+` counter packets \d+ bytes (\d+)`, counts)/1e6*float64(24*time.Hour/span), family+"-MB/day")
			}
		})
	}
}

// BenchmarkOutage drops every packet for a while, and times how both ends notice and recover.
func BenchmarkOutage(b *testing.B) {
	n := newInternet(b)
	office, site := n.startOffice(n.office), n.startSite(1, n.office.IPv4.String())
	var noticed, back []float64
	for i := range 8 {
		office.Mail(site)
		n.NFT("insert rule inet firewall forward drop")
		noticed = append(noticed, daemontest.Seconds(b, func() bool { return office.Link(0).Peers+site.Link(0).Peers == 0 }))
		time.Sleep(time.Duration(8+i) * time.Second)
		payload := site.Tell("door", 8)
		n.firewall()
		back = append(back, daemontest.Seconds(b, func() bool { return office.Believes("door", payload) }))
	}
	b.ReportMetric(slices.Max(noticed), "worst-notice-s")
	b.ReportMetric(slices.Max(back), "worst-return-s")
}

// BenchmarkManySites starts an office that 200 sites are calling, each with 100 facts of its own.
func BenchmarkManySites(b *testing.B) {
	const count = 200
	n := newInternet(b)
	var sites []*daemontest.Daemon
	for i := range count {
		sites = append(sites, n.startSite(byte(i+1), n.office.IPv4.String()))
		sites[i].Backlog(1, 100)
	}
	office, start := n.startOffice(n.office), time.Now()
	report := func(what string, done func() bool) {
		daemontest.Seconds(b, done)
		b.ReportMetric(time.Since(start).Seconds(), what)
	}
	report("all-connected-s", func() bool { return office.Link(0).Peers == count })
	report("all-in-sync-s", func() bool {
		time.Sleep(200 * time.Millisecond)
		status := must.Get(office.Status(b.Context()))
		return status.Stored > 100*count && !slices.ContainsFunc(status.Robots, func(r client.Robot) bool { return r.Peer == nil || !r.Peer.InSync })
	})
	for _, site := range sites {
		daemontest.Seconds(b, func() bool { return site.Stored() > 100*count })
	}
	time.Sleep(10 * time.Second) // for the sites to write it all to disk
	payload := sites[0].Tell("alarm", 16)
	start = time.Now()
	report("site-to-all-s", func() bool {
		sites = slices.DeleteFunc(sites, func(site *daemontest.Daemon) bool { return site.Believes("alarm", payload) })
		return len(sites) == 0
	})
	times := strings.Fields(string(must.Get(os.ReadFile(fmt.Sprintf("/proc/%d/stat", office.Process.Pid)))))
	b.ReportMetric(float64(must.Get(strconv.Atoi(times[13]))+must.Get(strconv.Atoi(times[14])))/100, "office-cpu-s")
	memory := must.Get(os.ReadFile(fmt.Sprintf("/proc/%d/status", office.Process.Pid)))
	b.ReportMetric(number(`VmHWM:\s*(\d+)`, string(memory))/1000, "office-peak-MB")
}
