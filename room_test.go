package tines_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/tines/tines"
	"github.com/tines/tines/internal/must"
)

func (r *robot) count(prefix string) int {
	var all payloads
	r.Fold(r.now, []byte(prefix), &all)
	return len(all)
}

func TestChatterOnManyTopicsLeavesRoomForTheRest(t *testing.T) {
	for _, layout := range []struct{ find, tile, alarm string }{
		{"find", "tile/%d", "alarm"},
		{"r1/find", "r1/tile/%d", "r1/alarm"},
		{"find/r1", "tile/%d/x", "alarm/gas"},
	} {
		for _, cfg := range []tines.Config{{MaxFacts: 20_000}, {MaxBytes: 1 << 20}} {
			r := newRobot(t, 1, cfg)
			for range 200 {
				r.observe(layout.find, "")
			}
			for i := range 30_000 {
				if _, err := r.Observe(0, fmt.Appendf(nil, layout.tile, i), nil); err != nil {
					equal(t, errors.Is(err, tines.ErrFull), true)
				}
			}
			equal(t, r.Stats().Refused > 10_000, true)
			for range 200 {
				r.observe(layout.alarm, "")
				must.Get(r.ObserveTo(0, tines.NodeID{2}, time.Hour, []byte("task"), nil))
			}
			equal(t, r.count(layout.find), 200)
			equal(t, r.Stats().Trimmed, 0)
		}
	}
}

func TestTheLargestFamilyLosesItsHistoryFirst(t *testing.T) {
	r := newRobot(t, 1, tines.Config{MaxBytes: 100_000})
	for range 300 {
		r.observe("find", "")
	}
	// Each of these topics has less history than the finds, and fewer facts in all.
	for i := range 1000 {
		r.observe(fmt.Sprint("scan/", i%20), string(make([]byte, 500)))
	}
	equal(t, r.count("find"), 300)
	equal(t, r.Bytes() <= 100_000 && r.Bytes() > 99_000, true)
}

func TestRefusedFactsAreSentOnceAndAgainWhenThereIsRoom(t *testing.T) {
	writer, r := newRobot(t, 1, tines.Config{}), newRobot(t, 2, tines.Config{MaxFacts: 400})
	for i := range 400 {
		_, _ = r.Observe(0, fmt.Append(nil, "tile/old", i), nil) // the last are refused
	}
	r.now = 60_000
	for i := range 300 {
		writer.observe(fmt.Sprint("tile/new", i), "")
	}
	meet(writer, r)
	sent := writer.Stats().FactBytes
	alarm := writer.observe("alarm", "")
	meet(writer, r)
	equal(t, r.Has(alarm), true)
	equal(t, writer.Stats().FactBytes-sent < 60, true)
	equal(t, r.count("tile/new"), 0)

	must.Get(r.Trim(r.now, tines.TrimPolicy{MaxAge: time.Minute}))
	meet(writer, r)
	equal(t, r.count("tile/new"), 300)
}

func TestARareTopicGoesAheadOfChatterThatOverflowsTheQueue(t *testing.T) {
	for _, inRange := range []bool{false, true} {
		writer, r := newRobot(t, 1, tines.Config{QueueLen: 256}), newRobot(t, 2, tines.Config{})
		join(writer, r)
		if inRange {
			converse(writer, r, 1)
		}
		chatter := func(from int) {
			for i := range 3000 {
				writer.observe(fmt.Sprint("tile/", from+i), "some bytes")
			}
		}
		chatter(0)
		alarm := writer.observe("alarm", "")
		chatter(3000)
		converse(writer, r, 1)
		fact, held := r.Get(r.now, alarm)
		equal(t, held && fact.Cursor < 20, true)
	}
}

func TestChatterByMailLeavesRoomForOrders(t *testing.T) {
	r := newRobot(t, 1, tines.Config{MaxFacts: 1000})
	for i := range 1200 {
		_, _ = r.ObserveTo(0, tines.NodeID{2}, time.Hour, fmt.Append(nil, "telemetry/", i%300), nil) // the last are refused
	}
	equal(t, r.Stats().Refused > 200, true)
	for range 20 {
		must.Get(r.ObserveTo(0, tines.NodeID{2}, time.Hour, []byte("task/stop"), nil))
		r.observe("alarm", "")
	}
}
