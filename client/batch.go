package client

import (
	"iter"
	"time"
)

// Batch is one response of a Watch.
type Batch struct {
	// Facts are as they stood when the batch was handed over. A reader of orders uses All.
	Facts []Fact `json:"facts"`
	// Cursor is where to resume once Facts have been dealt with.
	Cursor Cursor `json:"cursor"`
	// CaughtUp says that the stream has no more for now.
	CaughtUp bool `json:"caught_up"`
	// BootMS is what the function BootMS read when the ages held, or 0 if that is unknown.
	BootMS uint64 `json:"boot_ms,omitzero"`

	selection Selection
}

// All yields each of Facts, with its index, as it stands when its turn comes. So an order
// that lapses while the reader obeys an earlier one is left out, or shows as Expired in
// a selection that has mail in any state.
func (b Batch) All() iter.Seq2[int, Fact] {
	return func(yield func(int, Fact) bool) {
		now, read := BootMS(), time.Now()
		for i, f := range b.Facts {
			// BootMS is a system call. Go's own clock is cheap, but misses a suspend, which mail must not.
			if f.State != "" || time.Since(read) >= time.Millisecond {
				now, read = BootMS(), time.Now()
			}
			if b.age(&f, now) && !yield(i, f) {
				return
			}
		}
	}
}

// advance makes the whole batch stand as it does now.
func (b *Batch) advance(now uint64) {
	kept := b.Facts[:0]
	for _, f := range b.Facts {
		if b.age(&f, now) {
			kept = append(kept, f)
		}
	}
	b.Facts = kept
	if b.BootMS != 0 {
		b.BootMS = max(b.BootMS, now)
	}
}

// age adds the time since BootMS to a fact, and reports whether the selection still has it.
func (b *Batch) age(f *Fact, now uint64) bool {
	if b.BootMS == 0 || now <= b.BootMS {
		return true
	}
	f.AgeMS = max(f.AgeMS, f.AgeMS+now-b.BootMS) // the greatest age must not wrap
	if f.State != Ready && f.State != HeldBack || f.AgeMS <= f.LifetimeMS {
		return true
	}
	f.State = Expired
	return b.selection != Facts && b.selection != Inbox
}
