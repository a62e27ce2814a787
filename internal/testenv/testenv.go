// Package testenv is what the tests of several packages share. Above all, it lets
// a test ask for things that a fresh clone may lack.
package testenv

import (
	"flag"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

// T is the part of testing.TB that a benchmark program can supply too.
type T interface {
	Helper()
	Cleanup(func())
	Fatalf(format string, args ...any)
	Skipf(format string, args ...any)
}

// Need skips the test unless ok. Under TINES_CI=1 it fails instead, so that CI
// cannot pass by leaving tests out.
func Need(t T, ok bool, what string) {
	t.Helper()
	switch {
	case ok:
	case os.Getenv("TINES_CI") == "1":
		t.Fatalf("needs %s", what)
	default:
		t.Skipf("needs %s", what)
	}
}

// Shared returns the path of third-party reference data, which is kept in the
// folder "shared" beside the checkout.
func Shared(t testing.TB, name string) string {
	t.Helper()
	_, here, _, _ := runtime.Caller(0)
	path := filepath.Join(filepath.Dir(here), "..", "..", "..", "shared", name)
	_, err := os.Stat(path)
	Need(t, err == nil, path)
	return path
}

// Check fails the test on an error.
func Check(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// Seeded is a TestMain that makes rapid's property tests repeatable. To search
// further, pass -rapid.seed=0 (a random seed) and -rapid.checks=10000.
func Seeded(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		log.Fatal(err)
	}
	m.Run()
}
