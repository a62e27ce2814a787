package main

import (
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tines/tines/client"
	"github.com/tines/tines/internal/must"
)

// mirror is a JetStream hub with a full stream, which leaf servers then mirror.
type mirror struct {
	rig             *rig
	program, leaves string
}

func freeTCP() string {
	probe := must.Get(net.Listen("tcp", "127.0.0.1:0"))
	defer probe.Close()
	return probe.Addr().String()
}

func newMirror(r *rig, drafts []client.Draft) *mirror {
	m := &mirror{rig: r, program: r.build(".", "github.com/nats-io/nats-server/v2"), leaves: freeTCP()}
	_, _, conn := m.server("hub", fmt.Sprintf("listen: %q", m.leaves))
	defer conn.Close()
	js := must.Get(jetstream.New(conn))
	must.Get(js.CreateStream(ctx, jetstream.StreamConfig{Name: "facts", Subjects: []string{"*"}, Storage: jetstream.FileStorage}))
	for _, d := range drafts {
		must.Get(js.Publish(ctx, string(d.Topic), d.Payload))
	}
	return m
}

func (m *mirror) server(domain, leafnodes string) (process *exec.Cmd, dir string, conn *nats.Conn) {
	dir, addr := m.rig.folder(), freeTCP()
	config := fmt.Appendf(nil, "listen: %q\njetstream {store_dir: %q, domain: %q}\nleafnodes {%s}\n", addr, dir, domain, leafnodes)
	must.Do(os.WriteFile(dir+"/nats.conf", config, 0o600))
	process = m.rig.start(m.program, "-c", dir+"/nats.conf")
	waitFor("NATS", func() bool { conn, _ = nats.Connect("nats://" + addr); return conn != nil })
	return process, dir, conn
}

func (m *mirror) receive(t *transfer) {
	process, dir, conn := m.server("leaf", fmt.Sprintf(`remotes: [{url: "nats://%s"}]`, m.leaves))
	defer stop(process)
	defer conn.Close()
	hub := must.Get(jetstream.NewWithDomain(conn, "hub"))
	waitFor("the leaf link", func() bool { _, err := hub.Stream(ctx, "facts"); return err == nil })
	var stream jetstream.Stream
	t.measure(func() {
		stream = must.Get(must.Get(jetstream.New(conn)).CreateStream(ctx, jetstream.StreamConfig{Name: "copy", Storage: jetstream.FileStorage,
			Mirror: &jetstream.StreamSource{Name: "facts", External: &jetstream.ExternalStream{APIPrefix: "$JS.hub.API"}}}))
	}, func() int { return int(must.Get(stream.Info(ctx)).State.Msgs) }, func() { syncFiles(dir) })
	t.peakMB = peakMB(process)
}

func syncFiles(dir string) {
	must.Do(filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		if f, err := os.Open(path); err == nil { // NATS renames files as it works
			defer f.Close()
			return f.Sync()
		}
		return nil
	}))
}
