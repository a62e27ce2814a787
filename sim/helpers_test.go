package sim_test

import (
	"testing"
	"time"

	"github.com/tines/tines"
	"github.com/tines/tines/sim"

	"github.com/tines/tines/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Seeded(m) }

// tester is what testing.T and rapid.T share.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
}

func check(t tester, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// lossless is a radio that loses nothing.
var lossless = sim.Radio{MTU: 244, Rate: 25_000}

func newWorld(t tester, c sim.Config) *sim.World {
	t.Helper()
	w, err := sim.NewWorld(c)
	check(t, err)
	return w
}

func wait(t tester, w *sim.World, d time.Duration) {
	t.Helper()
	check(t, w.RunUntil(w.Now()+d))
}

func meet(t tester, w *sim.World, a, b int, d time.Duration) {
	t.Helper()
	w.Connect(a, b)
	wait(t, w, d)
	w.Disconnect(a, b)
}

func observe(t tester, w *sim.World, robot int, topic string, payload []byte) tines.ID {
	t.Helper()
	id, err := w.Observe(robot, []byte(topic), payload)
	check(t, err)
	return id
}

func send(t tester, w *sim.World, from, to int, lifetime time.Duration) tines.ID {
	t.Helper()
	id, err := w.Send(from, to, lifetime, []byte("task"), []byte("inspect door/3"))
	check(t, err)
	return id
}

// inCustody reports whether a robot would still offer a message to a carrier.
func inCustody(w *sim.World, robot int, id tines.ID) bool {
	held, ok := w.Node(robot).Get(w.Tick(robot), id)
	return ok && held.Copies > 0
}

func timesOpened(w *sim.World, robot int, id tines.ID) (n int) {
	for _, o := range w.Opened() {
		if o.ID == id && o.Robot == robot {
			n++
		}
	}
	return n
}
