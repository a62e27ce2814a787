package main

import (
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/tines/tines/internal/must"
)

// A limit on file size lets space be claimed, and then fails the write itself.
func TestFailedWriteIsNeverAnsweredWithSuccess(t *testing.T) {
	h := newHost(t, "")
	service := h.serve()
	h.run(0, "", "observe", "door", "open")
	h.run(0, "", "send", "me", "task", "go")
	limit := func(size uint64) {
		must.Do(unix.Prlimit(service.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: unix.RLIM_INFINITY}, nil))
	}
	limit(uint64(must.Get(os.Stat(h.path("tines/log"))).Size()) + 10)
	h.says("file too large", exitFull, "", "observe", "gas", "1")
	h.says("file too large", exitFull, "", "observe", "gas", "2", "--no-sync")
	h.says("disk_full", exitNo, "", "status", "--check")
	h.says("open", 0, "", "belief", "door")
	h.says("task  go", 0, "", "inbox")

	limit(unix.RLIM_INFINITY)
	h.run(0, "", "observe", "door", "closed")
	h.run(0, "", "status", "--check")
	must.Do(service.Process.Kill())
	_ = service.Wait()
	h.says("ok", 0, "", "log", "check", h.path("tines/log"))
	h.serve()
	h.says("closed", 0, "", "belief", "door")
}
