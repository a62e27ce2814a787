// Package must panics on errors that only a bug can cause, and on those that
// spoil the set-up of a test.
package must

// Do panics on an error.
func Do(err error) {
	if err != nil {
		panic(err)
	}
}

// Get returns v, or panics on an error.
func Get[T any](v T, err error) T {
	Do(err)
	return v
}
