package sim

import (
	"context"
	"fmt"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"
)

// Compare runs a scenario under each variant and then under Unlimited, which
// their lateness is measured from, and returns all those results in order.
// Runs share the processors, so stepped may be called from several goroutines.
func Compare(ctx context.Context, s Scenario, variants []Variant, stepped func()) ([]*Result, error) {
	if err := s.Check(); err != nil {
		return nil, err
	}
	variants = append(slices.Clone(variants), Unlimited)
	results := make([]*Result, len(variants))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, v := range variants {
		group.Go(func() (err error) {
			if results[i], err = Run(ctx, s, v, stepped); err != nil {
				return fmt.Errorf("%s: %w", v.Name, err)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	for _, r := range results {
		for i, best := range results[len(results)-1].beliefs {
			late := (best.born - r.beliefs[i].born) / float64(max(best.count, 1))
			r.LatenessByMoment = append(r.LatenessByMoment, late)
			r.Lateness += late / Moments
		}
	}
	return results, nil
}
