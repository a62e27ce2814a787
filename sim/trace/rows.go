package trace

import (
	"encoding/csv"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// errStop ends eachRow early.
var errStop = errors.New("stop")

// eachRow visits the fields of each line that is neither blank nor a comment,
// and adds the line's number to any error.
func eachRow(text string, visit func(row []string) error) error {
	for number := 1; text != ""; number++ {
		line := text
		if end := strings.IndexAny(text, "\r\n"); end < 0 {
			text = ""
		} else if line, text = text[:end], strings.TrimLeft(text[end:], "\r"); strings.HasPrefix(text, "\n") {
			text = text[1:]
		}
		row, err := split(line)
		if err == nil && len(row) > 0 {
			err = visit(row)
		}
		if errors.Is(err, errStop) {
			break
		} else if err != nil {
			return fmt.Errorf("line %d: %w", number, err)
		}
	}
	return nil
}

// split returns a line's fields, without the empty ones at its end.
func split(line string) ([]string, error) {
	if len(line) > MaxLine {
		return nil, fmt.Errorf("longer than the limit of %d bytes", MaxLine)
	}
	if bare := strings.TrimSpace(line); bare == "" || isComment(bare) {
		return nil, nil
	}
	row := splitFields(line)
	for i := range row {
		row[i] = strings.TrimSpace(row[i])
	}
	for len(row) > 0 && row[len(row)-1] == "" {
		row = row[:len(row)-1]
	}
	return row, nil
}

// spreadsheetError matches a cell such as #N/A or #REF!, which is no comment.
var spreadsheetError = regexp.MustCompile(`^#(N/A|[A-Z/0]+[!?])`)

func isComment(line string) bool {
	return strings.HasPrefix(line, "#") && !spreadsheetError.MatchString(line) ||
		strings.HasPrefix(line, "%") || strings.HasPrefix(line, "//")
}

// splitFields splits at the first separator that gives a row's worth of fields.
// Commas come last, since with any other separator they may be decimal marks.
func splitFields(line string) []string {
	for _, separator := range []string{"\t", ";", "|", ","} {
		// Doubled tabs line up columns of words.
		if strings.Count(line, separator) < 2 || separator == "\t" && strings.Contains(line, "\t\t") {
			continue
		}
		if !strings.Contains(line, `"`) {
			return strings.Split(line, separator)
		}
		r := csv.NewReader(strings.NewReader(line))
		r.Comma, r.LazyQuotes, r.TrimLeadingSpace = rune(separator[0]), true, separator != "\t"
		if row, err := r.Read(); err == nil && len(row) > 2 {
			return row
		}
	}
	return strings.Fields(line)
}

// maxTime leaves room to add and subtract times without overflow.
const maxTime = 100 * 365 * 24 * time.Hour

// grouped matches a number whose comma may mark thousands or decimals.
var grouped = regexp.MustCompile(`^[-+]?[1-9]\d{0,2},\d{3}$`)

func parseNumber(s string) (float64, bool) {
	v, err := strconv.ParseFloat(strings.Replace(s, ",", ".", 1), 64)
	return v, err == nil && !math.IsNaN(v) && !math.IsInf(v, 0)
}

func isNumber(s string) bool {
	_, ok := parseNumber(s)
	return ok
}

// parseTime reads a count of units, to the nearest millisecond.
func parseTime(s string, unit time.Duration) (time.Duration, error) {
	v, ok := parseNumber(s)
	ms := math.Round(v * float64(unit) / float64(time.Millisecond))
	switch {
	case !ok:
		return 0, fmt.Errorf("the time %q is not a plain number", s)
	case strings.Contains(s, ",") && grouped.MatchString(s):
		return 0, fmt.Errorf("the comma in %q may mark thousands or decimals: remove it, or write a point", s)
	case math.Abs(ms) > float64(maxTime.Milliseconds()):
		return 0, fmt.Errorf("the time %q is past the limit of 100 years: check its unit", s)
	}
	return time.Duration(ms) * time.Millisecond, nil
}
