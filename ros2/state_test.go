package ros2_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/tines/tines/internal/must"
	"github.com/tines/tines/ros2"
)

func TestAnUnfitStateFileIsRefused(t *testing.T) {
	dir := t.TempDir()
	must.Do(os.Symlink("/dev/zero", filepath.Join(dir, "device")))
	must.Do(syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o600))
	must.Do(syscall.Mkfifo(filepath.Join(dir, "state.inbox"), 0o600))
	must.Do(os.WriteFile(filepath.Join(dir, "huge"), nil, 0o600))
	must.Do(os.Truncate(filepath.Join(dir, "huge"), 1<<36))
	for name, cause := range map[string]string{"device": "not a regular", "pipe": "not a regular", "state": "not a regular", "huge": "over the limit"} {
		cfg := ros2.Config{StatePath: filepath.Join(dir, name), SocketPath: filepath.Join(dir, "sock")}
		if err := ros2.Run(t.Context(), cfg, new(graph), ros2.Options{}); !errors.Is(err, ros2.ErrConfig) || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: %v", name, err)
		}
	}
}
