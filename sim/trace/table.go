package trace

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
)

// sightingLength is the time that one SocioPatterns row covers, up to its t.
const sightingLength = 20 * time.Second

// layout says which column holds what. A table of sightings has no start.
type layout struct {
	start, end, a, b   int
	startUnit, endUnit time.Duration
}

const noColumn = -1

var (
	intervals = layout{0, 1, 2, 3, time.Millisecond, time.Millisecond}
	sightings = layout{noColumn, 0, 1, 2, 0, time.Second}
)

var units = map[string]time.Duration{
	"ms": time.Millisecond, "msec": time.Millisecond, "millis": time.Millisecond, "milliseconds": time.Millisecond,
	"s": time.Second, "sec": time.Second, "secs": time.Second, "seconds": time.Second,
	"min": time.Minute, "minutes": time.Minute, "h": time.Hour, "hours": time.Hour,
}

// readTable reads intervals (CSV) or sightings (SocioPatterns).
func readTable(text string, b *builder) (string, error) {
	var columns *layout
	var header []string
	err := eachRow(text, func(row []string) (err error) {
		switch {
		case columns == nil && !looksLikeData(row):
			header = row // or a title
			columns, err = layoutFromHeader(row)
			return err
		case columns == nil:
			if columns, err = layoutFromComment(text, len(row)); columns == nil && err == nil {
				columns, err = layoutFromRows(text)
			}
			if err != nil {
				return err
			}
			if columns == &intervals && len(header) == len(row) {
				return fmt.Errorf(`the header %q is not understood: name the columns as in "start_ms,end_ms,a,b"`, strings.Join(header, ","))
			}
		case slices.Equal(row, header): // Files were joined end to end.
			return nil
		}
		return columns.add(row, b)
	})
	if columns != nil && columns.start == noColumn {
		return "SocioPatterns", err
	}
	return "CSV", err
}

// looksLikeData accepts a row with a bad time too, so that it is reported
// rather than passed over as a title.
func looksLikeData(row []string) bool {
	return len(row) >= 3 && (isNumber(row[0]) || isNumber(row[1]) && (isNumber(row[2]) || len(row) == 4))
}

func (l *layout) add(row []string, b *builder) error {
	if need := max(l.start, l.end, l.a, l.b) + 1; len(row) < need {
		return fmt.Errorf("expected %d fields, found %d", need, len(row))
	}
	end, err := parseTime(row[l.end], l.endUnit)
	start := end - sightingLength
	if err == nil && l.start != noColumn {
		start, err = parseTime(row[l.start], l.startUnit)
	}
	if err != nil {
		return err
	}
	return b.add(start, end, row[l.a], row[l.b])
}

// layoutFromHeader returns nil for a row that names no columns.
func layoutFromHeader(row []string) (*layout, error) {
	l := layout{start: noColumn, end: noColumn}
	moment, momentUnit := noColumn, time.Second
	var nodes, others []int
	for i, field := range row {
		words := strings.FieldsFunc(strings.ToLower(field), func(r rune) bool { return !unicode.IsLetter(r) })
		has := func(names ...string) bool {
			return slices.ContainsFunc(words, func(w string) bool { return slices.Contains(names, w) })
		}
		if len(words) == 0 {
			continue
		}
		unit := units[words[len(words)-1]]
		switch {
		case has("start", "begin"):
			l.start, l.startUnit = i, unit
		case has("end", "stop"):
			l.end, l.endUnit = i, unit
		case has("t", "time", "timestamp") && moment == noColumn:
			moment = i
			if unit != 0 {
				momentUnit = unit
			}
		case has("a", "b", "i", "j", "node", "robot", "source", "target"):
			nodes = append(nodes, i)
		case has("id"):
			others = append(others, i)
		}
	}
	switch {
	case l.start != noColumn && l.end != noColumn:
		if l.startUnit == 0 || l.endUnit == 0 {
			return nil, fmt.Errorf("the columns %q and %q need a unit, as in start_ms or start_s", row[l.start], row[l.end])
		}
	case l.start != noColumn && len(nodes) >= 2:
		return nil, fmt.Errorf("the column %q needs a partner such as end_ms", row[l.start])
	case moment != noColumn:
		l = layout{start: noColumn, end: moment, endUnit: momentUnit}
	default:
		return nil, nil
	}
	if len(nodes) < 2 {
		nodes = append(nodes, others...)
	}
	if after := max(l.start, l.end); len(nodes) < 2 && l.start != noColumn && len(row) == after+3 {
		nodes = []int{after + 1, after + 2}
	}
	if len(nodes) < 2 && l.start != noColumn {
		return nil, errors.New(`the header needs two columns of nodes, such as "a" and "b"`)
	} else if len(nodes) < 2 {
		return nil, nil
	}
	l.a, l.b = nodes[0], nodes[1]
	return &l, nil
}

// layoutFromComment looks for a header that was commented out, as numpy writes it.
func layoutFromComment(text string, width int) (*layout, error) {
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" && !isComment(line) {
			break
		}
		if row, _ := split(strings.TrimLeft(line, "#%/")); len(row) == width {
			if l, err := layoutFromHeader(row); l != nil || err != nil {
				return l, err
			}
		}
	}
	return nil, nil
}

// layoutFromRows tells intervals from sightings with extra columns: in nearly
// every interval the second field is a time no earlier than the first.
func layoutFromRows(text string) (*layout, error) {
	var rows, likeIntervals, wide int
	_ = eachRow(text, func(row []string) error { // The reader reports a bad row.
		if !looksLikeData(row) {
			return nil
		}
		rows++
		start, _ := parseNumber(row[0])
		end, ok := parseNumber(row[1])
		if len(row) == 4 && ok && end >= start {
			likeIntervals++
		} else if len(row) > 4 && ok && end >= start && isNumber(row[2]) == isNumber(row[3]) {
			wide++
		}
		return nil
	})
	switch {
	case 2*likeIntervals >= rows:
		return &intervals, nil
	case 2*wide >= rows:
		return nil, errors.New(`cannot tell what the columns are: add a header such as "start_ms,end_ms,a,b" or "t,i,j"`)
	}
	return &sightings, nil
}
