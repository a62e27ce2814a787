package ros2

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"

	"github.com/tines/tines/client"
	"github.com/tines/tines/internal/ipc"
	"github.com/tines/tines/wire"
)

const maxStamps = 1024

// state is what keeps a restart from skipping or repeating a message.
type state struct {
	// Log names the service's log, in which alone the cursors mean anything.
	Log string `json:"log"`
	// Streams is how far each has been published. One that is missing has no fact up to Floor.
	Streams map[string]client.Cursor `json:"streams"`
	Floor   client.Cursor            `json:"floor"`
	// Stamps has the last message stored from each transient-local publisher,
	// which will offer it again.
	Stamps map[string]int64 `json:"stamps"`
	// Mail is what ROS was last told of each message sent from here.
	Mail map[wire.ID]client.State `json:"mail"`
}

type stateFile struct {
	path string
	lock *os.File

	mu    sync.Mutex
	state state
	dirty bool
}

func openState(path string) (*stateFile, error) {
	if path == "" {
		dir, err := ipc.StateDir()
		if err != nil {
			return nil, err
		}
		path = filepath.Join(dir, "ros2.state")
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	lock, err := os.OpenFile(path+".lock", os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	f := &stateFile{path: path, lock: lock}
	if err := f.load(); err != nil {
		f.close()
		return nil, err
	}
	return f, nil
}

func (f *stateFile) load() error {
	if err := unix.Flock(int(f.lock.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		return fmt.Errorf("another tines-ros2 is using %s: %w", f.path, err)
	}
	f.state = state{Streams: map[string]client.Cursor{}, Stamps: map[string]int64{}}
	text, err := os.ReadFile(f.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if json.Unmarshal(text, &f.state) != nil || f.state.Streams == nil || f.state.Stamps == nil {
		return fmt.Errorf("%w: %s is damaged, or is not the bridge's state; without it, every stored message is published again", ErrConfig, f.path)
	}
	return nil
}

func (f *stateFile) close() { f.lock.Close() }

func (f *stateFile) read(look func(*state)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	look(&f.state)
}

func (f *stateFile) change(edit func(*state)) {
	f.read(func(s *state) { edit(s); f.dirty = true })
}

func logOf(status *client.Status) string {
	return fmt.Sprintf("%s/%04x", status.ID, wire.Lane(status.NextSeq))
}

// follow starts afresh if the service has another log than before.
func (f *stateFile) follow(status *client.Status) {
	f.change(func(s *state) {
		if log := logOf(status); s.Log != log {
			s.Log, s.Floor, s.Streams = log, 0, map[string]client.Cursor{}
		}
	})
}

func (s *state) stamp(publisher string, at int64) {
	if s.Stamps[publisher] = at; len(s.Stamps) > maxStamps {
		delete(s.Stamps, slices.MinFunc(slices.Collect(maps.Keys(s.Stamps)), func(a, b string) int {
			return cmp.Compare(s.Stamps[a], s.Stamps[b])
		}))
	}
}

func (f *stateFile) save() (err error) {
	var text []byte
	f.read(func(s *state) {
		if f.dirty {
			text, err = json.Marshal(s)
			f.dirty = false
		}
	})
	if text != nil {
		if err = renameio.WriteFile(f.path, text, 0o600, renameio.WithTempDir(filepath.Dir(f.path))); err != nil {
			f.change(func(*state) {})
		}
	}
	return err
}
