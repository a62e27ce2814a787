package fleettest

import (
	"flag"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/tines/tines/internal/must"
)

var (
	oneSeed  = flag.Uint64("seed", 0, "run only this random script")
	searchIn = flag.Duration("for", 0, "run random scripts from fresh seeds for this long")
	file     = flag.String("script", "testdata/*.txt", "the kept scripts")
)

func TestKeptScripts(t *testing.T) {
	paths := must.Get(filepath.Glob(*file))
	if len(paths) == 0 {
		t.Fatalf("no script matches %s", *file)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			if broken, _ := play(t, parse(string(must.Get(os.ReadFile(path)))), len(paths) == 1); broken != nil {
				t.Error(broken)
			}
		})
	}
}

func TestRandomScripts(t *testing.T) {
	first, count := uint64(1), uint64(60)
	switch {
	case *oneSeed != 0:
		first, count = *oneSeed, 1
	case *searchIn > 0:
		first, count = rand.Uint64N(1<<40), 1<<40
	case testing.Short():
		count = 8
	}
	began, played, virtual := time.Now(), uint64(0), time.Duration(0)
	found, failed := map[string]int{}, 0
	for ; played < count && failed < 12 && (*searchIn == 0 || time.Since(began) < *searchIn); played++ {
		s := randomScript(first + played)
		broken, took := play(t, s, count == 1)
		virtual += took
		if broken == nil {
			continue
		}
		found[broken.rule]++
		failed++
		t.Errorf("seed %d: %v", first+played, broken)
		if found[broken.rule] > 1 {
			continue // shrinking is slow, and one of a kind shows a cause
		}
		deadline := time.Now().Add(time.Minute)
		s = s.shrink(func(shorter script) bool {
			if time.Now().After(deadline) {
				return false
			}
			again, _ := play(t, shorter, false)
			if again == nil || again.rule != broken.rule {
				return false
			}
			broken = again
			return true
		})
		t.Logf("in short, %v\n%v", broken, s)
	}
	t.Logf("%d scripts from seed %d, %.0f days of virtual time; broken: %v", played, first, virtual.Hours()/24, found)
}

func TestARunIsExactForItsScript(t *testing.T) {
	for seed := range uint64(6) {
		var traffic [2]uint64
		for i := range traffic {
			f := newFleet(t, randomScript(seed))
			f.play()
			for _, m := range f.machines {
				traffic[i] += m.status().Traffic.BytesSent
			}
		}
		if traffic[0] != traffic[1] || traffic[0] == 0 {
			t.Errorf("seed %d sent %d bytes, and then %d", seed, traffic[0], traffic[1])
		}
	}
}

// play returns the first promise that was broken, if any, and the virtual time that passed.
func play(t *testing.T, s script, verbose bool) (*breach, time.Duration) {
	f := newFleet(t, s)
	f.verbose = verbose
	f.play()
	return f.broken, f.now
}
