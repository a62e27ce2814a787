package service_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/tines/tines/client"
	"github.com/tines/tines/internal/must"
	"github.com/tines/tines/internal/testenv"
)

func TestFullDisk(t *testing.T) {
	w := newWorld(t)
	disk := must.Get(os.MkdirTemp(w.dir, ""))
	testenv.Need(t, syscall.Mount("tmpfs", disk, "tmpfs", 0, "size=4m") == nil, "root, to mount a small disk")
	t.Cleanup(func() { must.Do(syscall.Unmount(disk, syscall.MNT_DETACH)) })
	a, ballast := w.robot("a"), filepath.Join(disk, "ballast")
	a.cfg.LogPath = filepath.Join(disk, "log")
	a.start().observe("door", "open")
	if err := os.WriteFile(ballast, make([]byte, 5<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
		t.Fatal(err)
	}
	stored, err := a.Write(t.Context(), drafts(1000, "bulk", 1000)...)
	if !errors.Is(err, client.Full) || !strings.Contains(err.Error(), "no space left") {
		t.Fatalf("got %v", err)
	}
	for range 2 {
		same(t, "status", a.has("disk_full"), true)
		same(t, "a read", a.believes("door"), "open")
		same(t, "what was answered", len(a.payloads(client.Query{Topic: []byte("bulk")})), len(stored))
		a.start()
	}
	must.Do(os.Remove(ballast))
	a.observe("door", "closed")
	same(t, "status", a.has("disk_full"), false)
	same(t, "recovered", a.start().believes("door"), "closed")
}
