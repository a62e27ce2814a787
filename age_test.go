package tines_test

import (
	"testing"
	"time"

	"github.com/tines/tines"
	"github.com/tines/tines/internal/must"
)

func (r *robot) age(id tines.ID) time.Duration {
	fact, held := r.Get(r.now, id)
	equal(r.t, held && !fact.Uncertain, true)
	return time.Duration(fact.AgeMS) * time.Millisecond
}

// near allows for the drift that two clocks may have.
func near(t testing.TB, got, want time.Duration) {
	t.Helper()
	if (got - want).Abs() > 300*time.Millisecond+want/5000 {
		t.Fatalf("got %v, want about %v", got, want)
	}
}

func TestTimeInAQueueCounts(t *testing.T) {
	// The last is past the wrap of a stamp.
	for _, wait := range []time.Duration{20 * time.Second, 3 * time.Hour, 19 * time.Hour} {
		for _, size := range []int{4, 1000} {
			writer, r := newRobot(t, 1, tines.Config{}), newRobot(t, 2, tines.Config{})
			r.now = 123_456
			join(writer, r)
			converse(writer, r, 10)
			id := writer.observeNoise("door", size)
			order := must.Get(writer.ObserveTo(writer.now, r.ID(), 3*time.Second, []byte("task"), nil))
			relay(writer, r)
			writer.now, r.now = writer.now+tines.Tick(wait.Milliseconds()), r.now+tines.Tick(wait.Milliseconds())
			converse(r, writer, 10)
			near(t, r.age(id), wait+time.Second)
			equal(t, r.Has(order), false)
		}
	}
}

func TestDriftIsNotTakenForDelay(t *testing.T) {
	for _, ppm := range []int64{-150, 150} {
		writer, r := newRobot(t, 1, tines.Config{}), newRobot(t, 2, tines.Config{})
		join(writer, r)
		converse(writer, r, 10)
		for range 72 {
			writer.now, r.now = writer.now+3_600_000, r.now+tines.Tick(3_600_000+3_600*ppm/1000)
			id := writer.observe("door", "open")
			converse(writer, r, 10)
			near(t, r.age(id), time.Second)
		}
	}
}

// A ferry with no clock hands over the later write with a doubtful age. The two robots
// that then hold the same facts must still come to one belief.
func TestADoubtfulAgeIsSettledByAnyPeerThatKnows(t *testing.T) {
	cfg := tines.Config{Store: tines.NewMemStore()}
	writer, ferry, r := newRobot(t, 1, tines.Config{}), newRobot(t, 2, cfg), newRobot(t, 3, tines.Config{})
	r.observe("door", "open")
	meet(r, writer)
	writer.now, r.now = writer.now+60_000, r.now+60_000
	writer.observe("door", "shut")
	meet(writer, ferry)
	cfg.DowntimeUnknown, cfg.FirstSeq = true, 2<<32
	meet(newRobot(t, 2, cfg), r)
	equal(t, r.believes("door"), "open")
	meet(writer, r)
	equal(t, r.believes("door"), "shut")
}

func TestARestartedPeerWhoseHelloIsLostGivesTrueAges(t *testing.T) {
	first, r := newRobot(t, 1, tines.Config{}), newRobot(t, 2, tines.Config{})
	first.now = 600_000
	join(first, r)
	converse(first, r, 10)
	second := newRobot(t, 1, tines.Config{FirstSeq: 2 << 32})
	second.event(tines.LinkContact, 2, nil)
	second.talk()
	id := must.Get(second.ObserveTo(0, r.ID(), time.Hour, []byte("task"), nil))
	r.now, second.now = r.now+30_000, second.now+100 // r sends a check, before the Hello is repeated
	relay(r, second)
	converse(second, r, 50)
	near(t, r.age(id), 5*time.Second)
}
