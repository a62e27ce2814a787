package sim

import (
	"github.com/tines/tines/store"
	"github.com/tines/tines/wire"
)

// disk is a store that outlives its node, and loses what was not synced when
// the power is cut.
type disk struct {
	*store.Memory
	capacity, live int
	// The changes since the last Sync. Deletions wait for it; the rest are undone.
	syncedKey, lastKey store.Key
	deleted            map[store.Key]bool
	syncedMarks        map[store.Key]store.Marks
	syncedAt           wire.Tick
	// unsynced is the size of the records that those changes touched.
	unsynced int
	// origin is the time of tick 0 since the first run, unknown downtimes apart, in ms.
	origin int64
}

func newDisk(capacity int) *disk {
	return &disk{
		Memory: store.NewMemory(), capacity: capacity,
		deleted: map[store.Key]bool{}, syncedMarks: map[store.Key]store.Marks{},
	}
}

func (d *disk) Cap() int { return d.capacity }

func (d *disk) Put(r *store.Record) (store.Key, error) {
	if d.capacity > 0 && d.live >= d.capacity {
		return 0, store.ErrFull
	}
	key, err := d.Memory.Put(r)
	if err == nil {
		d.lastKey = key
		d.unsynced += r.Obs.Len()
		d.live++
	}
	return key, err
}

func (d *disk) Get(key store.Key, r *store.Record) error {
	if d.deleted[key] {
		return store.ErrNotFound
	}
	return d.Memory.Get(key, r)
}

func (d *disk) Mark(key store.Key, m store.Marks) error {
	var r store.Record
	if err := d.Get(key, &r); err != nil {
		return err
	}
	if _, saved := d.syncedMarks[key]; !saved && key <= d.syncedKey {
		d.syncedMarks[key] = r.Marks
	}
	d.unsynced += r.Obs.Len()
	return d.Memory.Mark(key, m)
}

func (d *disk) Delete(key store.Key) error {
	var r store.Record
	if err := d.Get(key, &r); err != nil {
		return err
	}
	d.live--
	d.unsynced += r.Obs.Len()
	if key > d.syncedKey {
		return d.Memory.Delete(key)
	}
	d.deleted[key] = true
	return nil
}

func (d *disk) Next(after store.Key) (store.Key, bool) {
	key, ok := d.Memory.Next(after)
	for ok && d.deleted[key] {
		key, ok = d.Memory.Next(key)
	}
	return key, ok
}

func (d *disk) Sync(now wire.Tick) error {
	for key := range d.deleted {
		if err := d.Memory.Delete(key); err != nil {
			return err
		}
	}
	clear(d.deleted)
	clear(d.syncedMarks)
	d.syncedKey, d.syncedAt, d.unsynced = d.lastKey, now, 0
	return nil
}

// reopen returns to the last Sync, for a run whose tick 0 is known to come
// elapsed after the previous run's.
func (d *disk) reopen(elapsed wire.Tick) error {
	clear(d.deleted)
	d.live = 0
	d.origin += int64(elapsed)
	for key, ok := d.Next(0); ok; key, ok = d.Next(key) {
		if err := d.restore(key, elapsed); err != nil {
			return err
		}
	}
	return d.Sync(0)
}

func (d *disk) restore(key store.Key, elapsed wire.Tick) error {
	if key > d.syncedKey {
		return d.Memory.Delete(key)
	}
	var r store.Record
	if err := d.Get(key, &r); err != nil {
		return err
	}
	if marks, changed := d.syncedMarks[key]; changed {
		r.Marks = marks
	}
	r.Marks.At -= int64(elapsed)
	d.live++
	return d.Memory.Mark(key, r.Marks)
}
