package main

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/errgroup"
)

// table is one section's Markdown.
type table struct {
	title, method string
	rows          [][]string
}

func newTable(title, method string, columns ...string) *table {
	rule := make([]string, len(columns))
	for i := range rule {
		rule[i] = "---"
	}
	return &table{title, method, [][]string{columns, rule}}
}

func (t *table) add(cells ...string) { t.rows = append(t.rows, cells) }

func (t *table) String() string {
	var b strings.Builder
	fmt.Fprintf(&b, "### %s\n\n%s\n\n", t.title, t.method)
	for _, row := range t.rows {
		fmt.Fprintf(&b, "| %s |\n", strings.Join(row, " | "))
	}
	return b.String()
}

// misses describes each row that misses a limit.
func (t *table) misses() (misses []string) {
	for _, row := range t.rows {
		if !slices.Contains(row, missed) {
			continue
		}
		var cells []string
		for i, cell := range row {
			if cell != skipped && cell != "" {
				cells = append(cells, strings.TrimSpace(t.rows[0][i]+" "+cell))
			}
		}
		misses = append(misses, strings.Join(cells, "; "))
	}
	return misses
}

const missed = "**missed**"

func verdict(met bool) string {
	if met {
		return "met"
	}
	return missed
}

// skipped fills the cell of a run that was not made.
const skipped = "-"

func count[N int | float64](n N) string { return humanize.Comma(int64(math.Round(float64(n)))) }
func percent(share float64) string      { return fmt.Sprintf("%.1f%%", 100*share) }
func minutes(seconds float64) string    { return count(seconds/60) + " min" }

func seconds(s float64) string {
	if s < 10 {
		return fmt.Sprintf("%.2f s", s)
	}
	return fmt.Sprintf("%.1f s", s)
}

// samples holds one measurement for each seed.
type samples[T any] []T

// sample measures with seeds 1 to n, side by side.
func sample[T any](n int, measure func(seed uint64) (T, error)) (samples[T], error) {
	results := make(samples[T], n)
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range results {
		group.Go(func() (err error) {
			if results[i], err = measure(uint64(i + 1)); err != nil {
				return fmt.Errorf("seed %d: %w", i+1, err)
			}
			return nil
		})
	}
	return results, group.Wait()
}

func (s samples[T]) mean(of func(T) float64) (mean float64) {
	for _, v := range s {
		mean += of(v)
	}
	return mean / float64(len(s))
}

func (s samples[T]) most(of func(T) float64) (most float64) {
	for _, v := range s {
		most = max(most, of(v))
	}
	return most
}

func itself(v float64) float64 { return v }
