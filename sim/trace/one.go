package trace

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

func isONEConnection(row []string) bool {
	return len(row) >= 2 && strings.EqualFold(row[1], "CONN")
}

// readONE reads the connection events of The ONE simulator: "t CONN a b up".
func readONE(text string, b *builder) (string, error) {
	type change struct {
		at   time.Duration
		a, b int
		step int
	}
	var changes []change
	err := eachRow(text, func(row []string) error {
		if !isONEConnection(row) {
			return nil
		}
		if len(row) < 5 {
			return errors.New(`expected "time CONN a b up" or "time CONN a b down"`)
		}
		at, err := parseTime(row[0], time.Second)
		if err != nil {
			return err
		}
		c := change{at: at, step: 1}
		if strings.EqualFold(row[4], "down") {
			c.step = -1
		} else if !strings.EqualFold(row[4], "up") {
			return fmt.Errorf("expected up or down, found %q", row[4])
		}
		c.a, c.b, err = b.pair(row[2], row[3])
		changes = append(changes, c)
		return err
	})
	if err != nil {
		return "", err
	}

	// Within an instant ups go first, so a contact of no length opens and closes.
	slices.SortFunc(changes, func(x, y change) int { return cmp.Or(cmp.Compare(x.at, y.at), y.step-x.step) })
	type state struct{ depth, contact int }
	pairs := map[[2]int]state{}
	for _, c := range changes {
		s := pairs[[2]int{c.a, c.b}]
		switch {
		case s.depth == 0 && c.step < 0:
			continue
		case s.depth == 0: // If never closed, it lasts until the last event.
			s.contact = len(b.contacts)
			b.contacts = append(b.contacts, Contact{c.at, changes[len(changes)-1].at, c.a, c.b})
		case s.depth+c.step == 0:
			b.contacts[s.contact].End = c.at
		}
		s.depth += c.step
		pairs[[2]int{c.a, c.b}] = s
	}
	return "The ONE", nil
}
