package service_test

import (
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tines/tines"
	"github.com/tines/tines/client"
	"github.com/tines/tines/internal/must"
	rules "github.com/tines/tines/robot"
	"github.com/tines/tines/service"
)

func TestStatusTellsOfEachRobot(t *testing.T) {
	w := newWorld(t)
	a, b, c := w.robot("a").start(), w.robot("b"), w.robot("c").start().start()
	b.meet(c)
	b.meet(a)
	if peer := a.sees(b).Peer; peer == nil || peer.Link != "udp" {
		t.Errorf("b is in range: %+v", peer)
	}
	a.stop()
	b.stop()
	w.pass(time.Hour)
	a.start()
	if r := a.sees(b); r.Peer != nil || r.Met == nil || r.Met.MS/60_000 != 60 {
		t.Errorf("b was met an hour ago: %+v, met %+v", r, r.Met)
	}
	if r := a.sees(c); r.Met != nil || r.Heard.MS/60_000 != 60 || r.Name != "c" || r.Boots != 2 || r.Version != "1.2.3" {
		t.Errorf("c was only heard of: %+v", r)
	}
}

func TestNames(t *testing.T) {
	w := newWorld(t)
	base, old, spare := w.robot("base").start(), w.robot("r7"), w.robot("R7")
	resolve := func(name string) (tines.NodeID, error) { return base.Resolve(t.Context(), name) }
	if _, err := resolve("r7"); !errors.Is(err, client.NotFound) {
		t.Errorf("an unknown name: %v", err)
	}
	old.meet(base)
	old.stop()
	same(t, "by name", must.Get(resolve("r7")), old.id)
	same(t, "by the start of its id", must.Get(resolve(old.id.String()[:8])), old.id)

	spare.meet(base)
	_, err := base.Send(t.Context(), "r7", time.Hour, nil, nil)
	if !errors.Is(err, client.Ambiguous) || !strings.Contains(err.Error(), old.id.String()) || !strings.Contains(err.Error(), spare.id.String()) {
		t.Errorf("a shared name: %v", err)
	}
	same(t, "reported", spare.has("name_shared"), true)
	same(t, "replaced", must.Get(spare.TakeName(t.Context()))[0], old.id)
	spare.meet(base) // the claim outlives a restart
	old.meet(base)   // and the old robot's return
	same(t, "taken over", must.Get(resolve("r7")), spare.id)
	must.Get(old.TakeName(t.Context()))
	old.settle(base)
	same(t, "taken back", must.Get(resolve("r7")), old.id)
}

func TestTwinsAreReported(t *testing.T) {
	t.Run("when they meet", func(t *testing.T) {
		w := newWorld(t)
		a, twin := w.robot("a"), w.robot("twin")
		a.cfg.NodeID, twin.cfg.NodeID = &tines.NodeID{7}, &tines.NodeID{7}
		twin.start(a.start())
		w.eventually("a report", func() bool { return a.has("own_id") || twin.has("own_id") })
	})
	for name, cloneLog := range map[string]bool{"by way of a third": false, "cloned from a used disk": true} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			a, twin, b := w.robot("a").start(), w.robot("twin"), w.robot("b")
			a.stop()
			for _, suffix := range map[bool][]string{false: {".identity"}, true: {".identity", ""}}[cloneLog] {
				must.Do(os.WriteFile(twin.cfg.LogPath+suffix, must.Get(os.ReadFile(a.cfg.LogPath+suffix)), 0o600))
			}
			a.start()
			twin.start()
			w.pass(time.Minute)
			b.meet(twin)
			same(t, "before the news", a.has("twin_id"), false)
			b.meet(a)
			w.eventually("a report", func() bool { return a.has("twin_id") })
			w.eventually("a report at the third", func() bool { return b.has("twin_id") })
		})
	}
}

func TestBoundSparesRareReportsThenRefuses(t *testing.T) {
	w := newWorld(t)
	a, b := w.robot("a"), w.robot("b")
	a.cfg.MaxFacts, a.cfg.SyncIntervalMS = 100, 20
	a.start().observe("report", "1")
	a.observe("report", "2")
	order := a.send(b.start(), time.Hour, "go")
	must.Get(a.Write(t.Context(), drafts(86, "pose", 4)...))
	if st := a.status(); !a.has("store_nearly_full") || st.Store.Trimmed != 0 {
		t.Errorf("below the bound: %+v", st)
	}
	must.Get(a.Write(t.Context(), drafts(1000, "pose", 4)...))
	sameList(t, "reports", a.payloads(client.Query{Topic: []byte("report")}), "1", "2")
	same(t, "pose", a.believes("pose"), "0999")

	var err error
	for i := 0; err == nil && i < 200; i++ {
		_, err = a.Observe(t.Context(), []byte{'t', byte(i)}, nil)
	}
	st := a.status()
	i := slices.IndexFunc(st.Store.Topics, func(l client.TopicLosses) bool { return string(l.Topic) == "pose" })
	poses := len(a.payloads(client.Query{Topic: []byte("pose")}))
	if !errors.Is(err, client.Full) || st.Stored > 100 || st.Store.Refused == 0 || i < 0 || st.Store.Topics[i].Trimmed != uint64(1086-poses) {
		t.Errorf("got %v, with %+v", err, st.Store)
	}
	same(t, "live mail", a.state(order), client.Waiting)
	same(t, "new mail", a.state(a.send(b, time.Hour, "stop")), client.Waiting)
	same(t, "the latest pose", a.believes("pose"), "0999")
	same(t, "status", a.has("store_full"), true)
}

func TestMaxBytes(t *testing.T) {
	const bound = 100_000
	a := newWorld(t).robot("a")
	a.cfg.MaxBytes = must.Get(service.ReadConfig(strings.NewReader(`{"max_bytes": 100000}`))).MaxBytes
	a.start().observe("report", "1")
	a.observe("report", "2")
	must.Get(a.Write(t.Context(), drafts(1000, "pose", 1000)...))
	poses := a.payloads(client.Query{Topic: []byte("pose")})
	if held := 1000 * len(poses); held > bound || held < bound*8/10 || !strings.HasSuffix(poses[len(poses)-1], "999") {
		t.Errorf("%d poses are held", len(poses))
	}
	sameList(t, "reports", a.payloads(client.Query{Topic: []byte("report")}), "1", "2")
	st := a.status()
	same(t, "the bound", st.Store.MaxBytes, bound)
	same(t, "advice", slices.ContainsFunc(st.Problems, func(p client.Problem) bool { return strings.Contains(p.Next, "max_bytes") }), true)
}

func TestARestoredLogIsReportedAndLosesNothing(t *testing.T) {
	w := newWorld(t)
	base, r := w.robot("base").start(), w.robot("r").start()
	r.stop()
	backup := must.Get(os.ReadFile(r.cfg.LogPath))
	r.start().observe("door", "open")
	r.meet(base)
	r.stop()
	must.Do(os.WriteFile(r.cfg.LogPath, backup, 0o600))
	w.pass(time.Minute)
	r.start().observe("door", "closed")
	r.meet(base)
	w.eventually("the later write", func() bool { return base.believes("door") == "closed" && r.believes("door") == "closed" })
	same(t, "log_copied", r.has("log_copied"), true)
	same(t, "twin_id", r.has("twin_id") || base.has("twin_id"), false)
}

func TestFaultsSpread(t *testing.T) {
	w := newWorld(t)
	a, b := w.robot("a"), w.robot("b")
	a.cfg.MaxFacts, a.cfg.SyncIntervalMS = 1000, 20
	must.Get(a.start().Write(t.Context(), drafts(900, "pose", 4)...))
	w.pass(2 * time.Minute)
	b.meet(a)
	w.eventually("b hears of it", func() bool { return slices.Contains(b.sees(a).Faults, "store_nearly_full") })
}

func TestRetentionRules(t *testing.T) {
	w := newWorld(t)
	a := w.robot("a")
	a.cfg.SyncIntervalMS = 20
	a.cfg.Retention = []rules.RetentionRule{{Prefix: "pose", Keep: 2}, {Prefix: "pose/all", KeepAll: true}, {Prefix: "gas", MaxAgeMS: 60_000}}
	must.Get(a.start().Write(t.Context(), slices.Concat(drafts(5, "pose/r1", 1), drafts(3, "pose/all", 1), drafts(2, "gas", 1), drafts(2, "other", 1))...))
	w.pass(time.Hour)
	a.observe("gas", "new")
	want := []string{"3", "4", "0", "1", "2", "0", "1", "new"}
	w.eventually("trimming", func() bool { return slices.Equal(a.payloads(client.Query{}), want) })
}

func TestReceivedFactsSyncOnATimer(t *testing.T) {
	w := newWorld(t)
	a, b := w.robot("a").start(), w.robot("b")
	b.cfg.SyncIntervalMS = 50
	b.meet(a)
	before := b.status().Store.Syncs
	a.observe("door", "open")
	w.eventually("a sync", func() bool {
		return b.status().Store.Syncs > before && strings.Contains(string(must.Get(os.ReadFile(b.cfg.LogPath))), "open")
	})
}

func TestMetrics(t *testing.T) {
	w := newWorld(t)
	a := w.robot("a")
	a.cfg.MetricsListen = ":0"
	w.robot("b").meet(a.start())
	addr := a.running.MetricsAddr()
	same(t, "on loopback", strings.HasPrefix(addr, "127.0.0.1:"), true)
	response := must.Get((&http.Client{Transport: &http.Transport{DisableKeepAlives: true}}).Get("http://" + addr + "/metrics")) //nolint:bodyclose // next line
	defer response.Body.Close()
	page := string(must.Get(io.ReadAll(response.Body)))
	for _, want := range []string{`tines_link_peers{link="udp"} 1`, `tines_mail{state="waiting"} 0`, `tines_robot_heard_age_seconds{id="`} {
		same(t, want, strings.Contains(page, want), true)
	}
}

func TestFleetFiles(t *testing.T) {
	w := newWorld(t)
	fleet := service.Fleet{Dir: filepath.Join(w.dir, "fleet"), Names: []string{"base"}, Signers: map[string][]string{"task": {"base"}}}
	members := must.Get(fleet.Write())
	fleet.Names, fleet.Signers = []string{"r1"}, nil // added later, and still gets the rule
	members = append(members, must.Get(fleet.Write())...)
	if again := must.Get(fleet.Write())[0]; again.Created || again.ID != members[1].ID {
		t.Errorf("a second run changed %+v", again)
	}
	var robots []*robot
	for _, m := range members {
		same(t, "mode", must.Get(os.Stat(m.Path)).Mode().Perm(), 0o600)
		r, cfg := w.robot(""), must.Get(service.LoadConfig(m.Path))
		cfg.LogPath, cfg.SocketPath = r.cfg.LogPath, r.cfg.SocketPath
		r.cfg = cfg
		same(t, "id", r.start().id, m.ID)
		robots = append(robots, r)
	}
	base, r1 := robots[0], robots[1]
	r1.meet(base)
	order := must.Get(base.Send(t.Context(), "r1", time.Hour, []byte("task"), nil))
	base.reaches(order, client.Delivered)
	same(t, "verified", must.Get(r1.Message(t.Context(), order)).Verified, true)
}

func TestRobotsOfTheConfigAreNamedBeforeTheyAreHeardOf(t *testing.T) {
	w := newWorld(t)
	members := must.Get(service.Fleet{Dir: filepath.Join(w.dir, "fleet"), Names: []string{"base", "r10", "r9"}}.Write())
	base := w.robot("base")
	cfg := must.Get(service.LoadConfig(members[0].Path))
	base.cfg.SigningKey, base.cfg.Robots = cfg.SigningKey, cfg.Robots

	var names []string
	for _, r := range base.start().status().Robots {
		same(t, "heard of", r.Heard, nil)
		names = append(names, r.Name)
	}
	sameList(t, "robots", names, "r9", "r10")
	order := must.Get(base.Message(t.Context(), must.Get(base.Send(t.Context(), "R9", time.Hour, []byte("task"), nil))))
	same(t, "recipient", *order.To, members[2].ID)
	same(t, "its name", order.ToName, "r9")

	replacement := w.robot("r9")
	replacement.meet(base)
	same(t, "r9", must.Get(base.Resolve(t.Context(), "r9")), replacement.id)
}

func TestARobotWithANewLogHasOneCard(t *testing.T) {
	w := newWorld(t)
	base, old := w.robot("base").start(), w.robot("r7")
	old.cfg.SigningKey = make([]byte, 32)
	old.meet(base)
	for _, name := range []string{"r7", "scout", "hauler"} {
		old.stop()
		w.pass(time.Minute)
		fresh := w.robot(name)
		fresh.cfg.SigningKey = old.cfg.SigningKey
		fresh.meet(base)
		same(t, "in status", base.sees(fresh).Name, name)
		same(t, "on mail", must.Get(base.Message(t.Context(), base.send(fresh, time.Hour, "go"))).ToName, name)
		old = fresh
	}
	if id, err := base.Resolve(t.Context(), "r7"); err == nil {
		t.Errorf("a former name stands for %v", id)
	}
}

func TestMetricsWaitForTheirPort(t *testing.T) {
	w := newWorld(t)
	holder := must.Get(net.Listen("tcp", "127.0.0.1:0"))
	a := w.robot("a")
	a.cfg.MetricsListen = holder.Addr().String()
	same(t, "the problem", a.start().status().Problems[0].Code, "no_metrics")
	base := w.robot("base").start()
	base.meet(a)
	w.eventually("word of it", func() bool { return slices.Contains(base.sees(a).Faults, "no_metrics") })
	holder.Close()
	w.eventually("the problem clears", func() bool { return len(a.status().Problems) == 0 })
	same(t, "the address", a.running.MetricsAddr(), a.cfg.MetricsListen)
}
