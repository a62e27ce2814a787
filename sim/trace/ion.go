package trace

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

func isIONContact(row []string) bool {
	words := row
	if len(row) > 0 && strings.ContainsAny(row[0], " \t") {
		words = ionWords(row)
	}
	return len(words) >= 2 && strings.EqualFold(words[0], "a") && strings.EqualFold(words[1], "contact")
}

// ionWords undoes a split at tabs, which in a plan are only white space.
func ionWords(row []string) []string { return strings.Fields(strings.Join(row, " ")) }

// readION reads an ION contact plan: "a contact +from +until sender receiver".
// A contact in either direction counts for both, and its rate is ignored.
func readION(text string, b *builder) (string, error) {
	var reference time.Duration
	return "ION", eachRow(text, func(row []string) (err error) {
		row = ionWords(row)
		if len(row) == 2 && row[0] == "@" {
			reference, err = parseIONTime(row[1], reference)
			return err
		}
		if !isIONContact(row) {
			return nil
		}
		if len(row) < 6 {
			return errors.New(`expected "a contact +from +until sender receiver"`)
		}
		start, err := parseIONTime(row[2], reference)
		if err != nil {
			return err
		}
		end, err := parseIONTime(row[3], reference)
		if err != nil {
			return err
		}
		return b.add(start, end, row[4], row[5])
	})
}

func parseIONTime(s string, reference time.Duration) (time.Duration, error) {
	var at time.Duration
	if date, err := time.Parse("2006/01/02-15:04:05", s); err == nil {
		at = date.Sub(time.Unix(0, 0))
	} else if at, err = parseTime(s, time.Second); err != nil {
		return 0, err
	} else {
		at += reference
	}
	if at.Abs() > maxTime {
		return 0, fmt.Errorf("the time %q is past the limit of 100 years", s)
	}
	return at, nil
}
