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
	"golang.org/x/sys/unix"

	"github.com/tines/tines/client"
	"github.com/tines/tines/internal/ipc"
	"github.com/tines/tines/internal/smallfile"
	"github.com/tines/tines/wire"
)

const (
	maxStamps    = 1024
	maxStateSize = 64 << 20
	// inboxSuffix names a cursor file beside the state. The orders that it remembers
	// are too many to write out again with every message.
	inboxSuffix = ".inbox"
)

// state is what keeps a restart from skipping or repeating a message. Its cursors may
// be another log's, which the service takes as the beginning.
type state struct {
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
	inbox client.Place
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
	// Refuse a device before a lock file is made beside it.
	if err := smallfile.CheckRegular(path); err != nil {
		return nil, fmt.Errorf("%w: state_path: %w", ErrConfig, err)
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
	if err := f.loadState(); err != nil {
		return err
	}
	var err error
	if f.inbox, err = client.LoadPlace(f.path + inboxSuffix); err != nil {
		return fmt.Errorf("%w: %w", ErrConfig, err)
	}
	// The first release kept the inbox among the streams.
	f.inbox.Cursor = cmp.Or(f.inbox.Cursor, f.state.Streams[inbox.String()])
	return nil
}

func (f *stateFile) loadState() error {
	text, err := smallfile.ReadRegularUpTo(f.path, maxStateSize)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case errors.Is(err, smallfile.ErrUnfit):
		return fmt.Errorf("%w: state_path: %w", ErrConfig, err)
	case err != nil:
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

func (f *stateFile) inboxPlace() (p client.Place) {
	f.read(func(*state) { p = f.inbox })
	return p
}

func (f *stateFile) moveInbox(p client.Place) { f.change(func(*state) { f.inbox = p }) }

func (s *state) stamp(publisher string, at int64) {
	s.Stamps[publisher] = at
	if len(s.Stamps) > maxStamps {
		delete(s.Stamps, slices.MinFunc(slices.Collect(maps.Keys(s.Stamps)), func(a, b string) int {
			return cmp.Compare(s.Stamps[a], s.Stamps[b])
		}))
	}
}

func (f *stateFile) save() (err error) {
	var text []byte
	var place client.Place
	f.read(func(s *state) {
		if f.dirty {
			text, err = json.Marshal(s)
			place, f.dirty = f.inbox, false
		}
	})
	if text != nil {
		err = errors.Join(place.Save(f.path+inboxSuffix), smallfile.Replace(f.path, text))
		if err != nil {
			f.change(func(*state) {})
		}
	}
	return err
}
