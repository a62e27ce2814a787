package main

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tines/tines/client"
	"github.com/tines/tines/internal/must"
)

// mirror is a JetStream hub with a full stream, which leaf servers then mirror over TLS.
type mirror struct {
	rig                          *rig
	hub                          *exec.Cmd
	leafAt                       place
	program, leaves, certificate string
	compression                  string
}

// newMirrors makes a hub for each mode of compression.
func newMirrors(r *rig, hubAt, leafAt place, drafts []client.Draft, modes ...string) (all []*mirror) {
	program, certificate := r.build(".", "github.com/nats-io/nats-server/v2"), r.certificate(hubAt.ip)
	for _, mode := range modes {
		m := &mirror{rig: r, leafAt: leafAt, program: program, leaves: hubAt.freeTCP(), certificate: certificate, compression: mode}
		hub, _, conn := m.server(hubAt, "hub", fmt.Sprintf("listen: %q, compression: %q, tls {cert_file: %q, key_file: %[3]q}", m.leaves, mode, certificate))
		m.hub = hub
		publish(conn, drafts)
		conn.Close()
		all = append(all, m)
	}
	return all
}

func publish(conn *nats.Conn, drafts []client.Draft) {
	js := must.Get(jetstream.New(conn, jetstream.WithPublishAsyncMaxPending(1000)))
	stream := must.Get(js.CreateStream(ctx, jetstream.StreamConfig{Name: "facts", Subjects: []string{"*"}, Storage: jetstream.FileStorage}))
	for _, d := range drafts {
		must.Get(js.PublishAsync(string(d.Topic), d.Payload, jetstream.WithStallWait(time.Minute)))
	}
	waitFor("the hub", func() bool { return int(must.Get(stream.Info(ctx)).State.Msgs) == len(drafts) })
}

func (p place) freeTCP() string {
	var probe net.Listener
	p.do(func() { probe = must.Get(net.Listen("tcp", p.ip+":0")) })
	defer probe.Close()
	return probe.Addr().String()
}

// certificate returns a file with a self-signed certificate and its key.
func (r *rig) certificate(ip string) (path string) {
	public, private, err := ed25519.GenerateKey(nil)
	must.Do(err)
	self := &x509.Certificate{IPAddresses: []net.IP{net.ParseIP(ip)}, NotAfter: time.Now().Add(24 * time.Hour)}
	signed := must.Get(x509.CreateCertificate(rand.Reader, self, self, public, private))
	text := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must.Get(x509.MarshalPKCS8PrivateKey(private))})...)
	path = r.folder() + "/hub.pem"
	must.Do(os.WriteFile(path, text, 0o600))
	return path
}

func (m *mirror) server(at place, domain, leafnodes string) (process *exec.Cmd, dir string, conn *nats.Conn) {
	dir, addr := m.rig.folder(), at.freeTCP()
	config := fmt.Appendf(nil, "listen: %q\njetstream {store_dir: %q, domain: %q}\nleafnodes {%s}\n", addr, dir, domain, leafnodes)
	must.Do(os.WriteFile(dir+"/nats.conf", config, 0o600))
	at.do(func() {
		process = m.rig.start(m.program, "-c", dir+"/nats.conf")
		waitFor("NATS", func() bool { conn, _ = nats.Connect("nats://"+addr, nats.NoReconnect()); return conn != nil })
	})
	return process, dir, conn
}

// receive starts the clock only when the leaf is running and its link is up.
func (m *mirror) receive(t *transfer) {
	process, dir, conn := m.server(m.leafAt, "leaf",
		fmt.Sprintf(`remotes: [{url: "tls://%s", compression: %q, tls {ca_file: %q}}]`, m.leaves, m.compression, m.certificate))
	defer stop(process)
	defer conn.Close()
	hub := must.Get(jetstream.NewWithDomain(conn, "hub"))
	waitFor("the leaf link", func() bool { _, err := hub.Stream(ctx, "facts"); return err == nil })
	var stream jetstream.Stream
	t.measure(m.hub, func() *exec.Cmd {
		stream = must.Get(must.Get(jetstream.New(conn)).CreateStream(ctx, jetstream.StreamConfig{Name: "copy", Storage: jetstream.FileStorage,
			Mirror: &jetstream.StreamSource{Name: "facts", External: &jetstream.ExternalStream{APIPrefix: "$JS.hub.API"}}}))
		return process
	}, func() int { return int(must.Get(stream.Info(ctx)).State.Msgs) }, func() { syncFiles(dir) })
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
