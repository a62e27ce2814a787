// Package storetest checks that a store.Store keeps its contract.
//
//	func TestMyStore(t *testing.T) {
//		storetest.Run(t, storetest.Subject{New: func(t *testing.T) store.Store { return newMyStore(t) }})
//	}
package storetest

import (
	"bytes"
	"errors"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tines/tines/store"
	"github.com/tines/tines/wire"
)

// Subject is a kind of store to check.
type Subject struct {
	// New returns an empty store with room for at least 8 records of the largest size.
	New func(t *testing.T) store.Store
	// Reopen, for a store that outlives a run, ends the run of s and returns the
	// store as the next run finds it, after no downtime.
	Reopen func(t *testing.T, s store.Store) store.Store
}

// Run runs every check as a subtest.
func Run(t *testing.T, subject Subject) {
	run := func(name string, check func(*model)) {
		t.Run(name, func(t *testing.T) {
			m := &model{t: t, subject: subject, store: subject.New(t), want: map[store.Key]store.Record{}}
			check(m)
			m.compare()
		})
	}
	run("Empty", func(m *model) { m.absent(0); m.absent(1); m.absent(math.MaxUint64) })
	run("EveryField", everyField)
	run("KeepsACopy", keepsACopy)
	run("Delete", deletion)
	run("Capacity", capacity)
	run("RandomChanges", randomChanges)
	if subject.Reopen != nil {
		run("ReopenRebasesTicks", reopenRebasesTicks)
		run("ReopenReusesNoKey", reopenReusesNoKey)
	}
}

func everyField(m *model) {
	m.put(store.Record{})
	m.put(store.Record{}) // a duplicate is a second record
	key := m.put(store.Record{
		Obs: wire.Observation{
			Observer: wire.NodeID{1, 15: 2}, Seq: math.MaxUint64, AgeMS: math.MaxUint64,
			ObservedAt: math.MaxUint64, HasObservedAt: true,
			Addressed: true, To: wire.NodeID{3, 15: 4}, LifetimeMS: math.MaxUint64,
			Topic: bytes.Repeat([]byte{0xff}, wire.MaxTopic), Payload: make([]byte, wire.MaxPayload),
			Signature: wire.Signature{Version: 128, Algo: wire.AlgoEd25519, Bytes: bytes.Repeat([]byte{7}, wire.MaxSignature)},
		},
		Marks: store.Marks{At: -1 << 50, Era: math.MaxUint32, Flags: math.MaxUint16, Copies: math.MaxUint8},
	})
	m.compare()
	m.reopen(0)
	m.compare()
	m.mark(key, store.Marks{})
}

func keepsACopy(m *model) {
	r := fact(1)
	key, err := m.store.Put(&r)
	m.must(err)
	clear(r.Obs.Topic)
	clear(r.Obs.Payload)
	m.want[key] = fact(1)
}

func deletion(m *model) {
	first, middle, last := m.put(fact(1)), m.put(fact(2)), m.put(fact(3))
	m.delete(middle)
	if next, ok := m.store.Next(middle); !ok || next != last {
		m.t.Errorf("Next(a deleted key) = %d, %v, want %d", next, ok, last)
	}
	m.delete(last)
	m.delete(first)
	m.put(fact(4))
}

func capacity(m *model) {
	limit := m.store.Cap()
	if limit == 0 || limit > 1<<16 {
		m.t.Skip("the store has no bound small enough to reach")
	}
	for i := 0; m.tryPut(fact(i)); i++ {
		if len(m.want) > limit {
			m.t.Fatalf("holds more than Cap() = %d records", limit)
		}
	}
	m.compare()
	m.delete(m.last)
	m.put(store.Record{})
}

func randomChanges(m *model) {
	rng := rand.New(rand.NewPCG(1, 2))
	for i := range 3000 {
		keys := m.keys()
		switch op := rng.IntN(10); {
		case op < 4 || len(keys) == 0:
			r := fact(i)
			r.Obs.Payload = bytes.Repeat([]byte{byte(i)}, rng.IntN(wire.MaxPayload+1))
			m.tryPut(r)
		case op < 7:
			m.delete(keys[rng.IntN(len(keys))])
		default:
			m.mark(keys[rng.IntN(len(keys))], store.Marks{At: -rng.Int64N(1e9), Era: rng.Uint32(), Flags: uint16(i), Copies: uint8(i)})
		}
		if i%500 == 499 {
			m.compare()
			m.reopen(wire.Tick(i))
		}
	}
}

func reopenRebasesTicks(m *model) {
	r := fact(1)
	r.Marks.At = 2000
	m.put(r)
	m.reopen(5000)
	m.compare()
	m.put(r)
	m.reopen(7000)
}

func reopenReusesNoKey(m *model) {
	m.put(fact(1))
	m.delete(m.put(fact(2)))
	m.reopen(0)
	m.reopen(0)
	m.put(fact(3))
}

func fact(n int) store.Record {
	return store.Record{Obs: wire.Observation{
		Observer: wire.NodeID{1}, Seq: uint64(n), Topic: []byte("door/3"), Payload: []byte{'v', byte(n)},
	}}
}

// model makes each change to both the store and a map.
type model struct {
	t       *testing.T
	subject Subject
	store   store.Store
	want    map[store.Key]store.Record
	last    store.Key
}

func (m *model) must(err error) {
	m.t.Helper()
	if err != nil {
		m.t.Fatal(err)
	}
}

func (m *model) keys() []store.Key { return slices.Sorted(maps.Keys(m.want)) }

func (m *model) tryPut(r store.Record) bool {
	m.t.Helper()
	key, err := m.store.Put(&r)
	if errors.Is(err, store.ErrFull) {
		return false
	}
	m.must(err)
	if key <= m.last {
		m.t.Fatalf("Put gave key %d after %d: keys must rise", key, m.last)
	}
	m.last, m.want[key] = key, r
	return true
}

func (m *model) put(r store.Record) store.Key {
	m.t.Helper()
	if !m.tryPut(r) {
		m.t.Fatalf("full with %d records", len(m.want))
	}
	return m.last
}

func (m *model) mark(key store.Key, marks store.Marks) {
	m.t.Helper()
	m.must(m.store.Mark(key, marks))
	m.want[key] = store.Record{Obs: m.want[key].Obs, Marks: marks}
}

func (m *model) delete(key store.Key) {
	m.t.Helper()
	m.must(m.store.Delete(key))
	delete(m.want, key)
	m.absent(key)
}

func (m *model) absent(key store.Key) {
	m.t.Helper()
	for call, err := range map[string]error{
		"Get": m.store.Get(key, new(store.Record)), "Mark": m.store.Mark(key, store.Marks{}), "Delete": m.store.Delete(key),
	} {
		if !errors.Is(err, store.ErrNotFound) {
			m.t.Errorf("%s(absent key %d) = %v, want ErrNotFound", call, key, err)
		}
	}
}

// reopen syncs at the given tick and, if the subject can, starts a new run.
func (m *model) reopen(now wire.Tick) {
	m.t.Helper()
	m.must(m.store.Sync(now))
	if m.subject.Reopen == nil {
		return
	}
	m.store = m.subject.Reopen(m.t, m.store)
	for key, r := range m.want {
		r.Marks.At -= int64(now)
		m.want[key] = r
	}
}

func (m *model) compare() {
	m.t.Helper()
	var after store.Key
	var got store.Record // reused, so that a Get which leaves a field alone shows
	for _, key := range m.keys() {
		if next, ok := m.store.Next(after); !ok || next != key {
			m.t.Fatalf("Next(%d) = %d, %v, want %d", after, next, ok, key)
		}
		m.must(m.store.Get(key, &got))
		if want := m.want[key]; got.Marks != want.Marks || !bytes.Equal(got.Obs.Append(nil), want.Obs.Append(nil)) {
			m.t.Fatalf("Get(%d) = %+v, want %+v", key, got, want)
		}
		after = key
	}
	for _, key := range []store.Key{after, math.MaxUint64} {
		if next, ok := m.store.Next(key); ok {
			m.t.Fatalf("Next(%d) = %d, want none", key, next)
		}
	}
}
