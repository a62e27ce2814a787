package ledger

import (
	"github.com/tines/tines/internal/downtime"
	"github.com/tines/tines/internal/index"
	"github.com/tines/tines/store"
	"github.com/tines/tines/wire"
)

// New returns a ledger that still needs a Listener, and then Open.
func New(cfg Config) *Ledger {
	l := &Ledger{
		Config: cfg, nextFact: cfg.FirstSeq, nextMail: cfg.FirstSeq ^ wire.MailRange,
		mail: newLetters(cfg.Letters), notes: newNotes(cfg.Sizes.Sources), trimming: newTrimming(cfg.Sizes.Topics),
	}
	l.Index = index.New(cfg.Sizes, l.Settings)
	l.mail.index = l.Index
	return l
}

// Open indexes what the store holds. Only a failed read is an error: whatever
// it could not write is written later, so a read-only or full store opens too.
func (l *Ledger) Open() error {
	if _, held := l.Store.Next(0); !held {
		return nil
	}
	var old downtime.Eras
	if err := l.openEras(&old); err != nil {
		return err
	}
	r := &l.loaded
	for key, more := l.Store.Next(0); more; key, more = l.Store.Next(key) {
		if err := l.Store.Get(key, r); err != nil {
			return err
		}
		l.lastKey = key
		if IsNote(r.Marks) {
			l.openNote(key, &r.Obs)
		} else if err := l.openRecord(key, &old); err != nil {
			return err
		}
	}
	l.saveEras(0)
	l.openMail()
	l.fault = nil
	return nil
}

// openEras reads the table of eras and adds this run's gap. It sets old to the
// table as it was.
func (l *Ledger) openEras(old *downtime.Eras) error {
	r, latest := &l.loaded, uint32(0)
	quick, isQuick := l.Store.(store.MarkReader)
	for key, more := l.Store.Next(0); more; key, more = l.Store.Next(key) {
		if isQuick {
			r.Marks = quick.Marks(key)
		}
		if !isQuick || IsNote(r.Marks) {
			if err := l.Store.Get(key, r); err != nil {
				return err
			}
		}
		latest = max(latest, r.Marks.Era)
		if IsNote(r.Marks) && noteKind(&r.Obs) == noteEras {
			l.eras.Parse(r.Obs.Payload)
		}
	}
	lost := latest > l.eras.Current()
	if lost {
		l.eras.Restart(latest)
	}
	old.Set(&l.eras)
	if lost || l.DowntimeUnknown {
		l.eras.AddGap()
		l.notes.erasStale = true
		l.notes.gapBefore = l.eras.Current()
	}
	return nil
}

func (l *Ledger) openRecord(key store.Key, old *downtime.Eras) error {
	o, marks := &l.loaded.Obs, l.loaded.Marks
	folded := !l.eras.Has(marks.Era)
	if folded {
		era, older, doubt := l.eras.Fold(old, marks.Era)
		if marks.Era, marks.At = era, marks.At-older; doubt {
			marks.Flags |= flagDoubt
		}
	}
	id := l.IDOf(o)
	twin := l.Find(&id)
	if twin != 0 {
		// A crash came between storing a record again and deleting the first.
		o = l.Spare.Set(o)
		l.remove(twin)
	}
	if !l.hasRoom(o) {
		return store.ErrFull
	}
	l.index(o, &id, key, marks)
	if l.skipPast(o) && !o.Addressed {
		l.eras.AddOwn(marks.Era, wire.Pos(o.Seq))
	}
	if folded {
		l.check(l.Store.Mark(key, marks))
	}
	return nil
}

// openMail finishes whatever a crash interrupted.
func (l *Ledger) openMail() {
	l.ApplyNotices(0)
	l.reviewAll(0)
}
