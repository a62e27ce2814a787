package tcp_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/tines/tines/internal/must"
	"github.com/tines/tines/internal/netlab"
	"github.com/tines/tines/transport/internal/daemontest"
	"github.com/tines/tines/transport/links"
	"github.com/tines/tines/transport/tcp"
)

// internet joins an office to a site behind NAT, from which only TCP to the office's port gets out.
type internet struct {
	*netlab.Router
	site, office *netlab.Host
	fleet        daemontest.Fleet
}

func newInternet(t testing.TB) internet {
	router := netlab.NewRouter(t)
	n := internet{router, router.Attach(), router.Attach(), daemontest.Fleet{T: t, Binary: daemontest.Build(t)}}
	n.firewall()
	return n
}

func (n internet) firewall() {
	n.NFT("flush ruleset")
	n.Masquerade(n.site)
	n.Filter("forward", "tcp dport 7148 accept", "tcp sport 7148 accept", "drop")
}

func (n internet) startOffice(on *netlab.Host) (d *daemontest.Daemon) {
	on.Do(func() { d = n.fleet.Start(255, links.Config{TCP: &tcp.Config{Listen: "0.0.0.0:7148"}}) })
	return d
}

func (n internet) startSite(number byte, office string) (d *daemontest.Daemon) {
	n.site.Do(func() { d = n.fleet.Start(number, links.Config{TCP: &tcp.Config{Peers: []string{office}}}) })
	return d
}

// backlog writes facts with random payloads, on a hundred topics.
func TestASiteReachesItsOfficeOverANarrowHopThatSendsNoICMP(t *testing.T) {
	t.Parallel()
	n := newInternet(t)
	n.IP("link set dev %s mtu 576", n.office.Port)
	n.office.IP("link set dev eth0 gso_max_segs 1")
	n.site.IP("link set dev eth0 gso_max_segs 1")
	n.Filter("output", "ip protocol icmp drop")

	site := n.startSite(1, n.office.IPv4.String())
	site.AwaitHealth("connect_failed")
	site.Backlog(4, 1000)
	office := n.startOffice(n.office)
	site.AwaitHealth()
	daemontest.Until(t, "the backlog", func() bool { return office.Stored() > 400 })
	site.Await("plan", office.Tell("plan", 1024))
	office.Mail(site)
}

func TestASiteFollowsItsOfficesName(t *testing.T) {
	t.Parallel()
	n, dir := newInternet(t), t.TempDir()
	second := n.Attach()
	offices := []*daemontest.Daemon{n.startOffice(n.office), n.startOffice(second)}

	hosts, launcher := filepath.Join(dir, "hosts"), filepath.Join(dir, "tines")
	script := fmt.Sprintf("#!/bin/sh\nexec unshare --mount sh -c 'mount --bind %s /etc/hosts && exec \"$0\" \"$@\"' %s \"$@\"\n", hosts, n.fleet.Binary)
	must.Do(os.WriteFile(launcher, []byte(script), 0o700))
	must.Do(os.WriteFile(hosts, nil, 0o600))
	n.site.Filter("output", "meta l4proto udp reject") // so no name server is asked
	n.fleet.Binary = launcher
	site := n.startSite(1, "office.test")
	site.AwaitHealth("unknown_host")

	for i, host := range []*netlab.Host{n.office, second} {
		must.Do(os.WriteFile(hosts, fmt.Appendln(nil, host.IPv4, "office.test"), 0o600))
		offices[i].Await("door", site.Tell("door", 8))
		must.Do(offices[i].Process.Kill())
	}
}
