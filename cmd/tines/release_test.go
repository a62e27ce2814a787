package main

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/tines/tines/client"
	"github.com/tines/tines/internal/must"
	"github.com/tines/tines/ros2/msg"
	"github.com/tines/tines/service"
	"github.com/tines/tines/testdata/release1"
	"github.com/tines/tines/transport/links"
)

// released is a copy of the first release's files.
func released(t *testing.T) desk {
	h := newHost(t, "")
	must.Do(os.CopyFS(h.dir, release1.Files))
	return desk{h}
}

// start runs a service on a state folder, an hour after the files were written.
func (d desk) start(folder string, cfg service.Config) *client.Client {
	cfg.LogPath, cfg.SocketPath = d.path(folder+"/log"), d.path(folder+"/sock")
	s := must.Get(service.Start(cfg, service.Options{Clock: release1.AnHourLater()}))
	c := client.New(cfg.SocketPath)
	d.t.Setenv("TINES_SOCKET", cfg.SocketPath)
	d.t.Cleanup(func() {
		c.Close()
		must.Do(s.Close())
	})
	return c
}

// startR1 leaves out the retention rule, so that a trimmed fact would show if it came back.
func (d desk) startR1() *client.Client {
	return d.start("r1", service.Config{Name: "r1", Signers: d.config("base").Signers, Links: []links.Config{}})
}

func (d desk) read(name string) string { return string(must.Get(os.ReadFile(d.path(name)))) }

func parseFacts(lines string) (facts []client.Fact) {
	for line := range strings.Lines(lines) {
		var f client.Fact
		must.Do(json.Unmarshal([]byte(line), &f))
		facts = append(facts, f)
	}
	return facts
}

func anHourOlder(t *testing.T, what string, now, then uint64, uncertain bool) {
	t.Helper()
	if more := time.Duration(now-then) * time.Millisecond; uncertain || more < time.Hour || more > time.Hour+5*time.Minute {
		t.Errorf("%s is %v older; uncertain is %v", what, more, uncertain)
	}
}

func TestReleasedStateFolderOpensWhole(t *testing.T) {
	d := released(t)
	want := parseFacts(d.read("facts.jsonl"))
	offline := parseFacts(d.run(0, "", "export", "--log", d.path("r1/log")))
	r1 := d.startR1()
	got := parseFacts(d.run(0, "", "export"))
	if len(want) != 14 || len(got) != len(want) || len(offline) != len(want) {
		t.Fatalf("%d facts, and %d from the file; want %d", len(got), len(offline), len(want))
	}
	for i, f := range got {
		same(t, "id in the file", offline[i].ID, want[i].ID)
		anHourOlder(t, string(f.Topic), f.AgeMS, want[i].AgeMS, f.Uncertain)
		f.AgeMS, f.SeqHex, f.Cursor = want[i].AgeMS, "", want[i].Cursor
		same(t, string(f.Topic), f, want[i])
	}
	d.says("door/3  closed  (r1, ", 0, "", "belief", "door/3")

	var then client.Status
	must.Do(json.Unmarshal([]byte(d.read("status.json")), &then))
	now := must.Get(r1.Status(t.Context()))
	same(t, "id", now.ID, then.ID)
	same(t, "public key", now.PublicKey, then.PublicKey)
	same(t, "boots", now.Boots, then.Boots+1)
	same(t, "mail", now.Mail, then.Mail)
	same(t, "problems", len(now.Problems), 0)
	if len(now.Robots) != 1 || now.Robots[0].Met == nil {
		t.Fatalf("robots: %+v", now.Robots)
	}
	base := now.Robots[0]
	same(t, "the base", base.About, then.Robots[0].About)
	anHourOlder(t, "the last meeting", base.Met.MS, then.Robots[0].Met.MS, base.Met.Uncertain)
}

func TestReleasedCursorsResume(t *testing.T) {
	d := released(t)
	d.startR1()
	payloads := func(args ...string) (all []string) {
		for _, f := range parseFacts(d.run(0, "", append(args, "--json")...)) {
			all = append(all, string(f.Payload))
		}
		return all
	}
	for command, want := range map[string][]string{"inbox": {"dock 2"}, "list": {"closed", "dock 2", string(msg.String("three"))}} {
		same(t, command, payloads(command, "--cursor-file", d.path(command+".cursor")), want)
		same(t, command+" again", payloads(command, "--cursor-file", d.path(command+".cursor")), nil)
	}
	facts := parseFacts(d.read("facts.jsonl"))
	for i, f := range facts {
		same(t, "facts after "+f.Cursor.String(), len(payloads("export", "--after", f.Cursor.String())), len(facts)-i-1)
	}
}

func TestReleasedFleetFolderGrows(t *testing.T) {
	d := released(t)
	before, base := d.files(), d.config("base")
	d.fleet("4ecd645630bc84ac5baf30b4433c2b18  kept", 0, "base", "r3")
	after, r3 := d.files(), d.config("r3")
	delete(after, "r3.json")
	same(t, "the old files", after, before)
	same(t, "keys", r3.FleetKeys, base.FleetKeys)
	same(t, "signers", r3.Signers, base.Signers)
	same(t, "robots", len(r3.Robots), 3)
	for id, name := range base.Robots {
		same(t, "name", r3.Robots[id], name)
	}

	d.fleet("r2.json  (changed", 0, "--signer", "map/=r3")
	base.Signers = d.config("r3").Signers
	same(t, "signers", len(base.Signers), 2)
	same(t, "the base", d.config("base"), base)
}
