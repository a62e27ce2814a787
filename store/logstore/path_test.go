package logstore

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/tines/tines/internal/must"
)

func TestALostFileIsWrittenAgain(t *testing.T) {
	for name, lose := range map[string]func(path string) error{
		"log":       os.Remove,
		"log moved": func(path string) error { return os.Rename(path, path+".old") },
		"folders":   func(path string) error { return os.RemoveAll(filepath.Dir(filepath.Dir(path))) },
		"folder moved": func(path string) error {
			return os.Rename(filepath.Dir(path), filepath.Join(t.TempDir(), "moved"))
		},
		"spare": func(path string) error { return os.RemoveAll(path + spareSuffix) },
		"spare replaced": func(path string) error {
			return errors.Join(os.RemoveAll(path+spareSuffix), os.WriteFile(path+spareSuffix, []byte("other"), 0o600))
		},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "a", "b", "log")
			l := must.Get(Open(path, Options{}))
			sync := func() error { return l.Sync(0) }
			for i, step := range []func() error{sync, l.compact, sync, l.Close} {
				if i > 0 { // a sync with nothing new must notice too
					putMany(l, 10)
				} else {
					must.Do(l.Sync(0))
				}
				want := contents(l)
				must.Do(errors.Join(lose(path), step()))
				stored := must.Get(Open(path, Options{ReadOnly: true}))
				if !maps.Equal(contents(stored), want) {
					t.Errorf("step %d lost records", i)
				}
				must.Do(stored.Close())
			}
		})
	}
}

func TestAnotherFileAtThePathIsUntouched(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	l := must.Get(Open(path, Options{}))
	defer l.Close()
	must.Do(errors.Join(os.Remove(path), os.WriteFile(path, []byte("backup"), 0o600)))
	key := putMany(l, 1)[0]
	first := l.Sync(0)
	l.runCompaction(0)
	_, put := l.Put(kilobyte)
	for i, err := range []error{first, put, l.compact(), l.Sync(0), l.Stats().Fault} {
		if !errors.Is(err, ErrReplaced) {
			t.Errorf("call %d: %v", i, err)
		}
	}
	if got := string(must.Get(os.ReadFile(path))); got != "backup" || l.Durable(key) {
		t.Errorf("the file holds %.20q; durable: %v", got, l.Durable(key))
	}
	must.Do(errors.Join(os.Remove(path), l.Sync(0)))
	if must.Get(Check(path)).Records != 1 || l.Stats().Fault != nil {
		t.Errorf("once it is out of the way: %+v", l.Stats())
	}
}

func TestAFileThatComesDuringACompactionIsUntouched(t *testing.T) {
	d := newMemDisk(nil)
	l := openInline(d)
	w := must.Get(l.beginRewrite())
	d.Remove("log")
	must.Get(d.Open("log", false))
	if err := w.run(); !errors.Is(err, ErrReplaced) || len(d.Bytes("log")) > 0 {
		t.Errorf("got %v", err)
	}
}

func TestSyncOfALostFileSucceedsOnlyIfDurable(t *testing.T) {
	for failAt := range 20 {
		d := newMemDisk(nil)
		l := openInline(d)
		putMany(l, 10)
		d.Remove("log")
		must.Do(d.SyncDir("log"))
		d.FailCalls(func(call int) error {
			if call == failAt {
				return syscall.EIO
			}
			return nil
		})
		err := l.Sync(0)
		d.FailCalls(nil)
		if err != nil {
			must.Do(l.Sync(0))
		}
		if got := len(contents(openInline(loseUnsynced(d)))); got != 10 {
			t.Errorf("call %d failed: %d records, after %v", failAt, got, err)
		}
	}
}

func TestAChangeOfDirectoryDoesNotLoseTheLog(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	l := must.Get(Open("log", Options{}))
	t.Chdir(t.TempDir())
	putMany(l, 1)
	must.Do(l.Close())
	if _, err := os.Stat("log"); err == nil || must.Get(Check(filepath.Join(dir, "log"))).Records != 1 {
		t.Error("the log moved")
	}
}
