package ros2_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/tines/tines/internal/must"
	"github.com/tines/tines/service"
	"github.com/tines/tines/testdata/release1"
	"github.com/tines/tines/transport/links"
)

func TestReleasedStateResumes(t *testing.T) {
	t.Parallel()
	r := newRobot(t, "r1")
	dir := filepath.Dir(r.serviceCfg.LogPath)
	r.check(os.CopyFS(dir, must.Get(fs.Sub(release1.Files, "r1"))))
	r.cfg.StatePath = filepath.Join(dir, "ros2.state")
	r.serviceCfg.Links = []links.Config{}
	r.service = must.Get(service.Start(r.serviceCfg, service.Options{Clock: release1.AnHourLater()}))

	reports := r.subscriber("/tines/base/report", stringType)
	inbox, sent := r.subscriber("/tines/mail/inbox", stringType), r.subscriber("/tines/mail/sent", stringType)
	for range 2 {
		r.bridge()
		r.awaitText(inbox, "dock 2")
		r.awaitText(sent, "flooded", "waiting")
		r.expect(reports, "three")
		r.expect(inbox, inbox.got()[0])
		r.expect(sent, sent.got()[0])
	}
}
