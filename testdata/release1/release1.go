// Package release1 gives tests the files that the first release wrote, and a clock to open them by.
package release1

import (
	"embed"
	"time"
)

// Files is what README.md describes.
//
//go:embed r1 damaged fleet *.cursor facts.jsonl status.json
var Files embed.FS

// written is up to a minute after the service of r1/ last stopped. damaged/ is some minutes younger.
var written = time.Date(2027, time.January, 2, 16, 30, 16, 0, time.UTC)

// Clock is a logstore.Clock of a machine that has just booted, and trusts its date.
type Clock struct{ boot time.Time }

// AnHourLater starts a clock an hour after the files were written.
func AnHourLater() Clock { return Clock{time.Now()} }

// BootID is not that of the files.
func (Clock) BootID() [16]byte { return [16]byte{1} }

// Uptime runs in real time.
func (c Clock) Uptime() time.Duration { return time.Since(c.boot) }

// Wall is the same on any day.
func (c Clock) Wall() (time.Time, bool) { return written.Add(time.Hour + c.Uptime()), true }
