package sim

import (
	"errors"
	"testing"

	"github.com/tines/tines/store"
	"github.com/tines/tines/store/storetest"
)

func TestDiskKeepsTheStoreContract(t *testing.T) {
	for name, capacity := range map[string]int{"unbounded": 0, "bounded": 16} {
		t.Run(name, func(t *testing.T) {
			storetest.Run(t, storetest.Subject{
				New: func(*testing.T) store.Store { return newDisk(capacity) },
				Reopen: func(t *testing.T, s store.Store) store.Store {
					d := s.(*disk)
					if err := d.reopen(d.syncedAt); err != nil {
						t.Fatal(err)
					}
					return d
				},
			})
		})
	}
}

func TestDiskForgetsUnsyncedMarks(t *testing.T) {
	d, r := newDisk(0), store.Record{Marks: store.Marks{At: 5, Copies: 4}}
	key, err := d.Put(&r)
	err = errors.Join(err, d.Sync(10), d.Mark(key, store.Marks{Copies: 2}), d.Mark(key, store.Marks{}), d.reopen(30), d.Get(key, &r))
	if want := (store.Marks{At: -25, Copies: 4}); err != nil || r.Marks != want {
		t.Errorf("got %+v, %v", r.Marks, err)
	}
}
