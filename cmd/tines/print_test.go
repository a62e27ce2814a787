package main

import (
	"strings"
	"testing"

	"github.com/tines/tines/client"
	"github.com/tines/tines/internal/must"
	"github.com/tines/tines/wire"
)

func TestALateOrderIsMarked(t *testing.T) {
	for asJSON, mark := range map[bool]string{false: ", late", true: `"late":true`} {
		for _, late := range []bool{false, true} {
			var text strings.Builder
			out := newPrinter(&text, asJSON)
			must.Do(out.fact(&client.Fact{To: new(wire.NodeID), State: client.Ready, Late: late}))
			must.Do(out.Flush())
			same(t, text.String(), strings.Contains(text.String(), mark), late)
		}
	}
}

func TestStatusShowsTheBoundInBytes(t *testing.T) {
	for bound, want := range map[int64]string{0: "taking 4.1 kB; 9.5 kB on disk;", 5000: "taking 4.1 kB of at most 5.0 kB; 9.5 kB on disk;"} {
		text := statusText(&client.Status{Store: client.StoreStatus{LiveBytes: 4100, FileBytes: 9500, MaxBytes: bound}})
		same(t, text, strings.Contains(text, want), true)
	}
}
