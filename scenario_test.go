package tines_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tines/tines"
	"github.com/tines/tines/internal/must"
	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/sim"
	"github.com/tines/tines/wire"
)

var rewrite = flag.Bool("rewrite", false, "refresh the expected output in testdata/scenarios")

// TestScenarios plays scripts in which each command is followed by its indented
// output: every frame, and the answer to a question. Robots are a, b, c and d.
func TestScenarios(t *testing.T) {
	files := must.Get(filepath.Glob("testdata/scenarios/*.txt"))
	equal(t, len(files) > 0, true)
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			want := string(must.Get(os.ReadFile(file)))
			s := newScript(t)
			for line := range strings.Lines(want) {
				if !strings.HasPrefix(line, "  ") {
					s.out.WriteString(line)
					s.run(strings.Fields(line))
				}
			}
			if *rewrite {
				equal(t, os.WriteFile(file, []byte(s.out.String()), 0o644), nil)
			} else if s.out.String() != want {
				t.Fatalf("got, to be accepted with -rewrite:\n%s", &s.out)
			}
		})
	}
}

type script struct {
	t     *testing.T
	world *sim.World
	out   strings.Builder
	// drop loses the next frame whose description contains each text.
	drop    []string
	sources map[uint32]string
	letter  tines.ID
}

func newScript(t *testing.T) *script {
	s := &script{t: t, sources: map[uint32]string{}}
	radio := sim.LoRa
	radio.Loss = 0
	s.world = must.Get(sim.NewWorld(sim.Config{Robots: 4, Radio: radio, Tap: s.tap}))
	for i := range 4 {
		id := s.world.ID(i)
		s.sources[packet.NameOf(&id, wire.Lane(s.world.Node(i).NextSeq())).Source()] = string(rune('a' + i))
	}
	return s
}

func (s *script) tap(f sim.Frame) bool {
	text := describe(f.Bytes, s.sources)
	lost := len(s.drop) > 0 && strings.Contains(text, s.drop[0])
	if lost {
		s.drop = s.drop[1:]
	}
	fmt.Fprintf(&s.out, "  %c>%c %s%s\n", 'a'+f.From, 'a'+f.To, text, when(lost, " (lost)"))
	return !lost
}

func (s *script) run(words []string) {
	if len(words) == 0 || words[0] == "#" {
		return
	}
	w := s.world
	robot := func(i int) int { return int(words[i][0] - 'a') }
	switch words[0] {
	case "observe": // robot, topic, then a payload or its size
		payload := []byte(words[3])
		if size, err := strconv.Atoi(words[3]); err == nil {
			payload = noise(size, 0)
		}
		must.Get(w.Observe(robot(1), []byte(words[2]), payload))
	case "send":
		s.letter = must.Get(w.Send(robot(1), robot(2), must.Get(time.ParseDuration(words[3])), []byte("task"), nil))
	case "cancel":
		equal(s.t, w.Node(robot(1)).Cancel(w.Tick(robot(1)), s.letter), nil)
		w.Poll(robot(1))
	case "contact":
		w.Connect(robot(1), robot(2))
	case "part":
		w.Disconnect(robot(1), robot(2))
	case "drop":
		s.drop = append(s.drop, strings.Join(words[1:], " "))
	case "advance":
		equal(s.t, w.RunUntil(w.Now()+must.Get(time.ParseDuration(words[1]))), nil)
	case "off":
		equal(s.t, w.Node(robot(1)).Sync(w.Tick(robot(1))), nil)
		w.PowerOff(robot(1))
	case "on":
		w.PowerOn(robot(1), sim.UnknownDowntime)
	case "belief":
		fact, _ := w.Node(robot(1)).BeliefExact(w.Tick(robot(1)), []byte(words[2]), tines.LatestWins)
		fmt.Fprintf(&s.out, "  %s\n", strings.Replace(string(fact.Payload), string(noise(1024, 0)), "1024 bytes", 1))
	case "mail": // the last that was sent
		if fact, held := w.Node(robot(1)).Get(w.Tick(robot(1)), s.letter); held {
			fmt.Fprintf(&s.out, "  %v, %d copies\n", fact.Mail, fact.Copies)
		} else {
			s.out.WriteString("  not held\n")
		}
	default:
		s.t.Fatalf("unknown command %q", words[0])
	}
}
