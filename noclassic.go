//go:build noclassic

package tines

import "github.com/tines/tines/internal/exchange"

// addClassic adds nothing, so that firmware does not link wire v1's exchange.
func addClassic(cfg *exchange.Config) error {
	if cfg.ClassicOnly {
		return ErrNoClassic
	}
	return nil
}
