package fleettest

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
)

// A pattern is steps with blanks. A and B are different robots, and a|b|c is one of those.
type pattern struct {
	weight int
	text   string
}

// Every script has all of these, and a few of the faults: with all faults at once, each
// would excuse what another does.
var (
	work = []pattern{
		{8, "wait 20ms|300ms|2s|12s|12s|1m|11m"},
		{1, "wait 2h|2h|2h|9h|30h"},
		{8, "meet A B"},
		{6, "part A B"},
		{4, "meet A B; wait 10ms|200ms|3s|1m|3m; part A B"},
		{8, "write A door|door|door|alarm/A|r/A/find"},
		{2, "jot A door|r/A/find"},
		{5, "send A B 3s|10m|10m|6h|168h 1|1|5"},
		{1, "cancel A"},
		{5, "read A 0|1"},
		{2, "peek A 0|1"},
		{2, "restart A"},
		{1, "settle"},
	}
	faults = [][]pattern{
		{{3, "trim A"}, {2, "poses A 30|300"}},
		{{3, "kill A"}},
		{{4, "powercut A 5s|1m|1h|30h clock"}},
		{{4, "powercut A 5s|1m|1h|30h noclock"}, {5, "powercut A 5s|1m noclock; wait 70s"}},
		{{3, "stall A 2s|20s|20s|10m"}, {2, "stall A 20s; send B A 3s 1; write B door; wait 20100ms; read A 0"}},
		{{3, "slowdisk A 500ms|8s"}},
		{{3, "delay A 300ms|4s|20s"}},
		{{4, "flip A 0|1|2|3|5|8|13"}, {1, "badsector A 0|3|8"}, {3, "restart A"}},
		{{3, "failreads A 1|2|5|20"}},
		{{2, "fill A"}, {1, "unfill A"}, {3, "poses A 300|1500"}},
		{{2, "poses A 300|2500"}, {2, "tiles A 300|2500"}},
		{{3, "backup A"}, {4, "restore A"}, {3, "restart A"}},
		{{2, "backup A"}, {2, "clone A"}},
		{{2, "wipe A"}},
	}
)

func randomScript(seed uint64) script {
	rng := rand.New(rand.NewPCG(seed, 0))
	robots := 2 + rng.IntN(3)
	patterns := work
	for range 1 + rng.IntN(4) {
		patterns = append(patterns[:len(patterns):len(patterns)], faults[rng.IntN(len(faults))]...)
	}
	var urn []string
	for _, p := range patterns {
		for range p.weight {
			urn = append(urn, p.text)
		}
	}
	lines := []string{fmt.Sprintf("fleet %d wifi|wifi|wifi|wifi|both|serial|station 0|5|20 default|default|small %d", robots, seed)}
	for range 20 + rng.IntN(60) {
		a := rng.IntN(robots)
		b := (a + 1 + rng.IntN(robots-1)) % robots
		lines = append(lines, strings.NewReplacer("A", fmt.Sprint(a), "B", fmt.Sprint(b), ";", "\n").Replace(urn[rng.IntN(len(urn))]))
	}
	s := parse(strings.Join(lines, "\n"))
	for _, words := range s {
		for i, word := range words {
			choices := strings.Split(word, "|")
			words[i] = choices[rng.IntN(len(choices))]
		}
	}
	// A night on the radio is slow to simulate, for its beacons, and so is a megabyte.
	for _, words := range s[1:] {
		switch links := s[0][2]; {
		case links != "wifi" && words[0] == "wait" && words.span(1) > 2*time.Hour:
			words[1] = "2h"
		case links != "wifi" && links != "both" && words[0] == "poses":
			words[2] = fmt.Sprint(words.number(2) / 10)
		}
	}
	return s
}
