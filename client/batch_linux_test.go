package client_test

import (
	"bytes"
	"net"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/tines/tines/client"
	"github.com/tines/tines/internal/ipc"
	"github.com/tines/tines/internal/must"
)

// waited is how long the batches of these tests have lain in the socket.
const waited = 5000

// replay lists from a stand-in for the service, and returns the second of its two responses.
// Their readings of the clock are so far from the true one, or absent if there are no offsets.
func replay(t *testing.T, selection client.Selection, offsets []int64, facts ...client.Fact) (last client.Batch) {
	listener := must.Get(net.Listen("unix", filepath.Join(t.TempDir(), "s")))
	defer listener.Close()
	go func() {
		conn := must.Get(listener.Accept())
		defer conn.Close()
		must.Get(ipc.NewReader(conn).Next())
		var out bytes.Buffer
		for i, b := range []client.Batch{{}, {Facts: facts, Cursor: 9, CaughtUp: true}} {
			if offsets != nil {
				b.BootMS = uint64(int64(client.BootMS()) + offsets[i])
			}
			must.Do(ipc.Append(&out, b))
		}
		must.Get(conn.Write(out.Bytes()))
	}()
	c := client.New(listener.Addr().String())
	defer c.Close()
	must.Do(c.List(t.Context(), client.Query{Filter: client.Filter{Select: selection}}, func(b client.Batch) error {
		last = b
		return nil
	}))
	return last
}

func TestTimeInTheSocketCounts(t *testing.T) {
	brief := client.Fact{State: client.Ready, LifetimeMS: waited - 1}
	lasting := client.Fact{State: client.Ready, LifetimeMS: 1 << 40}
	for selection, want := range map[client.Selection][]client.State{
		client.Facts:   {client.Ready, ""},
		client.Inbox:   {client.Ready, ""},
		client.Archive: {client.Expired, client.Ready, ""},
	} {
		b := replay(t, selection, []int64{0, -waited}, brief, lasting, client.Fact{})
		var got []client.State
		for _, f := range b.Facts {
			got = append(got, f.State)
			if f.AgeMS < waited {
				t.Errorf("%q: an age of %d ms", selection, f.AgeMS)
			}
		}
		if !slices.Equal(got, want) || b.Cursor != 9 {
			t.Errorf("%q: %q at %v", selection, got, b.Cursor)
		}
	}
}

func TestAnotherClockAddsNothing(t *testing.T) {
	for name, offsets := range map[string][]int64{"none": nil, "ahead": {1 << 40, 1 << 40}, "behind": {-waited, -waited}} {
		b := replay(t, client.Inbox, offsets, client.Fact{State: client.Ready, AgeMS: 13, LifetimeMS: 14})
		var ages []uint64
		for _, f := range b.All() {
			ages = append(ages, f.AgeMS)
		}
		if !slices.Equal(ages, []uint64{13}) {
			t.Errorf("%s: ages %v", name, ages)
		}
	}
}

func TestAnOrderLapsesWhileAnEarlierOneIsObeyed(t *testing.T) {
	b := client.Batch{BootMS: client.BootMS()}
	for seq, lifetime := range []uint64{1 << 40, 50, 1 << 40} {
		order := fact(uint64(seq), client.Ready)
		order.LifetimeMS = lifetime
		b.Facts = append(b.Facts, order)
	}
	var obeyed []uint64
	for _, order := range new(client.Place).Take(b) {
		obeyed = append(obeyed, order.Seq)
		time.Sleep(60 * time.Millisecond)
	}
	if !slices.Equal(obeyed, []uint64{0, 2}) {
		t.Errorf("obeyed %v", obeyed)
	}
}
