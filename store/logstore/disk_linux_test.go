package logstore

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/tines/tines/internal/must"
	"github.com/tines/tines/internal/testenv"
)

// onRealDisks runs a test on small file systems, which another program can fill and empty again.
func onRealDisks(t *testing.T, test func(t *testing.T, path string, fill, unfill func())) {
	for name, mount := range map[string]func(dir string) error{
		"tmpfs": func(dir string) error { return syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=32m") },
		"ext4": func(dir string) error {
			image := dir + ".img"
			if err := exec.Command("mkfs.ext4", "-q", "-b", "4096", image, "40M").Run(); err != nil {
				return err
			}
			return exec.Command("mount", "-o", "loop", image, dir).Run()
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			testenv.Need(t, mount(dir) == nil, "root, to mount a small "+name)
			t.Cleanup(func() { must.Do(syscall.Unmount(dir, syscall.MNT_DETACH)) })
			ballast := must.Get(os.Create(filepath.Join(dir, "ballast")))
			defer ballast.Close()
			fill := func() {
				var err error
				for block := make([]byte, blockSize); err == nil; {
					_, err = ballast.Write(block)
				}
				if !errors.Is(err, syscall.ENOSPC) {
					t.Fatal(err)
				}
			}
			test(t, filepath.Join(dir, "log"), fill, func() { must.Do(errors.Join(ballast.Truncate(0), ballast.Sync())) })
		})
	}
}

func TestLivesOnRealFullDisk(t *testing.T) {
	onRealDisks(t, func(t *testing.T, path string, fill, unfill func()) {
		var l *Log
		defer func() { l.Close() }()
		restart := func() *Log {
			if l != nil {
				must.Do(l.Close())
			}
			l = must.Get(Open(path, Options{Go: inline}))
			return l
		}
		liveOnFullDisk(t, restart, fill, unfill)
	})
}

func TestRecoversWithoutAllocationsOnRealFullDisk(t *testing.T) {
	onRealDisks(t, func(t *testing.T, path string, fill, _ func()) {
		image, dead := unallocatedLog(12_000)
		must.Do(os.WriteFile(path, image, 0o600))
		fill()
		open := func() *Log { return must.Get(Open(path, Options{Go: inline})) }
		recoverWithoutAllocations(t, open, dead)
	})
}

func TestCompactionKeepsTheOwner(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	must.Do(must.Get(Open(path, Options{})).Close())
	testenv.Need(t, os.Chown(path, 1234, 5678) == nil, "root, to give a file away")
	must.Do(os.Chmod(path, 0o640))
	l := must.Get(Open(path, Options{}))
	defer l.Close()
	must.Do(l.compact())
	for _, name := range []string{path, path + spareSuffix} {
		info := must.Get(os.Stat(name))
		if owner := info.Sys().(*syscall.Stat_t); owner.Uid != 1234 || owner.Gid != 5678 || info.Mode() != 0o640 {
			t.Errorf("%s: %d:%d %v", name, owner.Uid, owner.Gid, info.Mode())
		}
	}
}

func TestSpareIsNeverALink(t *testing.T) {
	dir := t.TempDir()
	path, other := filepath.Join(dir, "log"), filepath.Join(dir, "other")
	must.Do(errors.Join(os.WriteFile(other, []byte("mine"), 0o644), os.Symlink(other, path+spareSuffix)))
	l := must.Get(Open(path, Options{}))
	defer l.Close()
	must.Do(l.compact())
	if got := string(must.Get(os.ReadFile(other))); got != "mine" {
		t.Errorf("the link's target now holds %.20q", got)
	}
}
