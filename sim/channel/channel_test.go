package channel

import (
	"testing"

	"github.com/tines/tines/wire"
)

func TestOverlappingPacketsAreLost(t *testing.T) {
	// Modems 0 to 3 stand in a line, and each hears only the next.
	for _, c := range []struct {
		name   string
		second int
		at     wire.Tick
		want   [4]int
	}{
		{"one after the other", 2, 1000, [4]int{0, 2, 0, 1}},
		{"hidden from each other", 2, 999, [4]int{0, 0, 0, 1}},
		{"half duplex", 1, 500, [4]int{0, 0, 1, 0}},
		{"far apart", 3, 0, [4]int{0, 1, 1, 0}},
		{"queued in one modem", 0, 0, [4]int{0, 2, 0, 0}},
	} {
		var now wire.Tick
		var heard [4]int
		air := New(Config{Rate: 100, Overhead: 16, InRange: func(a, b int) bool { return a-b == 1 || b-a == 1 }},
			func() wire.Tick { return now })
		var modems []*Modem
		for i := range heard {
			modems = append(modems, air.Attach(func() { heard[i]++ }))
		}
		modems[0].Transmit(make([]byte, 84))
		if air.Next() != 1000 {
			t.Fatalf("a second's packet ends at %d", air.Next())
		}
		now = c.at
		modems[c.second].Transmit(make([]byte, 84))
		now = 2000
		air.Deliver()
		if heard != c.want {
			t.Errorf("%s: heard %v, want %v", c.name, heard, c.want)
		}
	}
}
