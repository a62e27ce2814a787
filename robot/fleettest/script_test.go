package fleettest

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A script is text, with one step a line and # for comments. Its first step is
//
//	fleet ROBOTS LINKS LOSS_PERCENT STORE SEED
//
// and steps_test.go has the rest.
type script []step

// step is a verb and its arguments. Robots are numbered from 0.
type step []string

func parse(text string) (s script) {
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, "#")
		if words := strings.Fields(line); len(words) > 0 {
			s = append(s, words)
		}
	}
	return s
}

func (s script) String() string {
	var b strings.Builder
	for _, words := range s {
		fmt.Fprintln(&b, strings.Join(words, " "))
	}
	return b.String()
}

func (s step) number(i int) int {
	n, err := strconv.Atoi(s[i])
	if err != nil {
		panic(err)
	}
	return n
}

func (s step) span(i int) time.Duration {
	d, err := time.ParseDuration(s[i])
	if err != nil {
		panic(err)
	}
	return d
}

// shrink drops steps, in ever smaller runs, for as long as the script still fails.
func (s script) shrink(fails func(script) bool) script {
	for run := len(s) / 2; run > 0; {
		before := len(s)
		for end := len(s); end-run > 0; end -= run {
			if shorter := slices.Concat(s[:end-run], s[end:]); fails(shorter) {
				s = shorter
			}
		}
		if run > 1 || len(s) == before {
			run /= 2
		}
	}
	return s
}
