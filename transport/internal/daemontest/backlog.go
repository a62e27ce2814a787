package daemontest

import (
	"crypto/rand"
	"fmt"
	"testing"
	"time"

	"github.com/tines/tines/client"
	"github.com/tines/tines/internal/must"
)

// Backlog writes so many hundreds of facts, with random payloads, on a hundred topics.
func (d *Daemon) Backlog(hundreds, size int) {
	for range hundreds {
		drafts := make([]client.Draft, 100)
		for i := range drafts {
			drafts[i] = client.Draft{Topic: fmt.Append(nil, "survey/", i), Payload: make([]byte, size)}
			rand.Read(drafts[i].Payload)
		}
		must.Get(d.WriteNoSync(d.t.Context(), drafts...))
	}
}

// Stored returns how many facts the daemon holds.
func (d *Daemon) Stored() int { return must.Get(d.Status(d.t.Context())).Stored }

// Seconds returns how long it takes until done says so.
func Seconds(b *testing.B, done func() bool) float64 {
	start := time.Now()
	for ; !done(); time.Sleep(5 * time.Millisecond) {
		if time.Since(start) > 3*time.Minute {
			b.Fatal("it never happened")
		}
	}
	return time.Since(start).Seconds()
}
