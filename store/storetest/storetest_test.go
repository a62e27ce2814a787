package storetest_test

import (
	"testing"

	"github.com/tines/tines/store"
	"github.com/tines/tines/store/storetest"
)

func TestMemory(t *testing.T) {
	storetest.Run(t, storetest.Subject{New: func(*testing.T) store.Store { return store.NewMemory() }})
}

func TestFixed(t *testing.T) {
	storetest.Run(t, storetest.Subject{New: func(*testing.T) store.Store { return store.NewFixed(32, 12_000) }})
}
