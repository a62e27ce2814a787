package service_test

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/tines/tines/client"
	"github.com/tines/tines/internal/must"
)

func TestADeletedLogLosesNothing(t *testing.T) {
	a := newWorld(t).robot("a").start()
	a.observe("door", "before")
	must.Do(os.Remove(a.cfg.LogPath))
	a.observe("door", "after")
	same(t, "disk_fault", a.has("disk_fault"), false)
	sameList(t, "after a restart", a.start().payloads(client.Query{Topic: []byte("door")}), "before", "after")
}

func TestARestoreUnderARunningServiceIsAFault(t *testing.T) {
	a := newWorld(t).robot("a").start()
	a.observe("door", "backed up")
	backup := must.Get(os.ReadFile(a.cfg.LogPath))
	must.Do(errors.Join(os.Remove(a.cfg.LogPath), os.WriteFile(a.cfg.LogPath, backup, 0o600)))
	for range 2 {
		_, err := a.Observe(t.Context(), []byte("door"), []byte("refused"))
		if !errors.Is(err, client.Storage) || !strings.Contains(err.Error(), "another file") {
			t.Errorf("got %v", err)
		}
		same(t, "disk_fault", a.has("disk_fault"), true)
	}
	a.stop()
	same(t, "the backup", string(must.Get(os.ReadFile(a.cfg.LogPath))), string(backup))
	same(t, "after a restart", a.start().believes("door"), "backed up")
}
