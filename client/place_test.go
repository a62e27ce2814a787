package client_test

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tines/tines/client"
	"github.com/tines/tines/internal/must"
)

func fact(n uint64, state client.State) client.Fact {
	f := client.Fact{Seq: n, State: state}
	binary.BigEndian.PutUint64(f.ID[:], n)
	return f
}

func take(p *client.Place, cursor client.Cursor, facts ...client.Fact) (given []uint64) {
	for _, f := range p.Take(client.Batch{Facts: facts, Cursor: cursor}) {
		given = append(given, f.Seq)
	}
	return given
}

func TestPlaceGivesEachOrderOnce(t *testing.T) {
	batch := []client.Fact{fact(1, client.Ready), fact(2, ""), fact(3, client.HeldBack), fact(1, client.Ready)}
	var place, resumed client.Place
	if got := take(&place, 1<<63, batch...); !slices.Equal(got, []uint64{1, 2, 3}) {
		t.Fatalf("at first: %v", got)
	}
	must.Do(resumed.UnmarshalText(must.Get(place.MarshalText())))
	if resumed.Cursor != 1<<63 {
		t.Fatalf("the saved cursor is %v", resumed.Cursor)
	}
	batch[2].State = client.Ready
	if got := take(&resumed, 7, batch...); !slices.Equal(got, []uint64{2, 3}) || resumed.Cursor != 7 {
		t.Fatalf("again: %v at %v", got, resumed.Cursor)
	}
}

func TestPlaceForgetsTheOldestOrder(t *testing.T) {
	var place client.Place
	for n := range uint64(client.RememberedOrders + 1) {
		take(&place, 1, fact(n, client.Ready))
	}
	if got := take(&place, 1, fact(0, client.Ready), fact(1, client.Ready)); !slices.Equal(got, []uint64{0}) {
		t.Fatalf("given again: %v", got)
	}
}

func TestCopiesOfAPlaceAreIndependent(t *testing.T) {
	var place client.Place
	take(&place, 1, fact(1, client.Ready), fact(2, client.Ready), fact(3, client.Ready))
	other := place
	take(&place, 2, fact(4, client.Ready))
	take(&other, 2, fact(5, client.Ready))
	if got := take(&place, 3, fact(4, client.Ready), fact(5, client.Ready)); !slices.Equal(got, []uint64{5}) {
		t.Fatalf("given: %v", got)
	}
}

// savedPlace is in the Python client's tests too.
const savedPlace = "042 19ade1f2 00000000000000ab"

func TestADamagedCursorFileIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "cursor")
	for i := 1; i < len(savedPlace); i++ {
		flipped := []byte(savedPlace)
		flipped[i] ^= 1
		for _, text := range []string{savedPlace[:i], string(flipped)} {
			must.Do(os.WriteFile(path, []byte(text), 0o600))
			_, err := client.LoadPlace(path)
			if err == nil || !strings.Contains(err.Error(), path) || !strings.Contains(err.Error(), "delete it") {
				t.Errorf("%q: %v", text, err)
			}
		}
	}
}

func TestPlaceAsText(t *testing.T) {
	const beginning, bare = "00 b84614a0", "042 a8d79ef5"
	for text, want := range map[string]string{
		"": beginning, " \n": beginning, "0\n": beginning, "42": bare, "42\n": bare, "\ufeff42\r\n": bare,
		savedPlace: savedPlace, strings.ToUpper(savedPlace) + "\r\n": savedPlace,
		"soon": "", "-1": "", "42 43": "", "42 00000000000000ab": "", "\x00\x00": "", bare + " zzzzzzzzzzzzzzzz": "",
	} {
		var place client.Place
		got := ""
		if place.UnmarshalText([]byte(text)) == nil {
			got = string(must.Get(place.MarshalText()))
		}
		if got != want {
			t.Errorf("%q reads as %q, want %q", text, got, want)
		}
	}
}

func TestSavingBroadcastsLeavesTheOrdersInPlace(t *testing.T) {
	path := filepath.Join(t.TempDir(), "cursor")
	place := must.Get(client.LoadPlace(path))
	rewrites := func(cursor client.Cursor, f client.Fact) bool {
		before, _ := os.Stat(path)
		take(&place, cursor, f)
		must.Do(place.Save(path))
		saved := must.Get(client.LoadPlace(path))
		if got, want := must.Get(saved.MarshalText()), must.Get(place.MarshalText()); !slices.Equal(got, want) {
			t.Fatalf("saved %s, want %s", got, want)
		}
		return !os.SameFile(before, must.Get(os.Stat(path)))
	}
	got := []bool{rewrites(10, fact(1, client.Ready)), rewrites(11, fact(2, "")), rewrites(9, fact(3, "")), rewrites(9, fact(4, client.Ready))}
	if !slices.Equal(got, []bool{true, false, true, true}) {
		t.Errorf("rewritten: %v", got)
	}
}
