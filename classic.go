//go:build !noclassic

package tines

import (
	"github.com/tines/tines/internal/classic"
	"github.com/tines/tines/internal/exchange"
)

// addClassic lets an exchange speak wire v1.
func addClassic(cfg *exchange.Config) error {
	cfg.NewClassic = classic.NewGroup(cfg.Sizes, cfg.MaxFrame, cfg.ClassicOnly).NewSession
	return nil
}
