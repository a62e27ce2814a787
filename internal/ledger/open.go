package ledger

import (
	"github.com/tines/tines/internal/downtime"
	"github.com/tines/tines/internal/index"
	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/internal/table"
	"github.com/tines/tines/store"
	"github.com/tines/tines/wire"
)

// New returns a ledger that still needs a Listener, and then Open.
func New(cfg Config) *Ledger {
	entries := cfg.Sizes.Entries
	entries.Max++
	l := &Ledger{
		ID: cfg.ID, cfg: cfg, nextFact: cfg.FirstSeq, nextMail: cfg.FirstSeq ^ wire.MailRange,
		trimming: newTrimming(cfg.Sizes.Topics), lost: table.NewSet(entries),
	}
	l.index = index.New(cfg.Sizes, index.Rules{Settings: l.settingsOf, LikelyBorn: l.Ages.LikelyBorn})
	l.Index = &l.index.View
	l.Ages.ledger, l.Ages.index = l, l.index
	l.Ages.disputes.topics = table.NewSet(cfg.Sizes.Topics)
	l.Mail = newMailbox(l, cfg.Messages)
	l.Watermark.ledger = l
	l.notes.trimmed = newTrimmedNotes(cfg.Notes)
	return l
}

// Open indexes what the store holds. Only a failed read is an error: a damaged record is
// passed over, and whatever it could not write is written later, so a read-only or full
// store opens too.
func (l *Ledger) Open() error {
	if _, held := l.cfg.Store.Next(0); !held {
		return nil
	}
	old := &l.Ages.oldEras
	if err := l.openEras(old); err != nil {
		return err
	}
	r, forked := &l.loaded, false
	for key, more := l.cfg.Store.Next(0); more; key, more = l.cfg.Store.Next(key) {
		err := l.cfg.Store.Get(key, r)
		l.lastKey = key
		switch {
		case isLost(err):
			l.discard(key)
			l.Counts.Damaged++
		case err != nil:
			return err
		case r.Marks.IsNote():
			l.openNote(key, &r.Obs)
		default:
			forked = r.Obs.Observer.Is(&l.ID) && l.openOwn(&r.Obs, r.Marks) || forked
			if err := l.openRecord(key, old); err != nil {
				return err
			}
		}
	}
	l.openKey = l.lastKey
	if forked {
		l.moveLane(0)
	}
	l.saveEras(0)
	l.openMail()
	l.fault = nil
	return nil
}

// openEras reads the lane and the table of eras, and adds this run's gap. It sets old to
// the table as it was.
func (l *Ledger) openEras(old *downtime.Eras) error {
	r, latest := &l.loaded, uint32(0)
	quick, isQuick := l.cfg.Store.(store.MarkReader)
	for key, more := l.cfg.Store.Next(0); more; key, more = l.cfg.Store.Next(key) {
		if isQuick {
			r.Marks = quick.Marks(key)
		}
		if !isQuick || r.Marks.IsNote() {
			if err := l.cfg.Store.Get(key, r); isLost(err) {
				continue
			} else if err != nil {
				return err
			}
		}
		if r.Marks.Flags&flagBounded == 0 {
			latest = max(latest, r.Marks.Era)
		}
		switch {
		case !r.Marks.IsNote():
		case noteKind(&r.Obs) == noteEras:
			l.Ages.eras.Parse(r.Obs.Payload)
		case noteKind(&r.Obs) == noteLane:
			l.openLane(r.Obs.Payload)
		}
	}
	lost := latest > l.Ages.eras.Current()
	if lost {
		l.Ages.eras.Restart(latest)
	}
	old.Set(&l.Ages.eras)
	if lost || l.cfg.DowntimeUnknown {
		l.Ages.eras.AddGap()
		l.notes.erasStale = true
		l.notes.gapBefore = l.Ages.eras.Current()
	}
	l.Ages.shiftEras()
	return nil
}

func (l *Ledger) openRecord(key store.Key, old *downtime.Eras) error {
	o, marks := &l.loaded.Obs, l.loaded.Marks
	era, doubt := stampOf(&marks, old)
	folded := !l.Ages.eras.Has(era)
	if folded {
		to, older, lost := l.Ages.eras.Fold(old, era)
		if lost {
			doubt = packet.Unbounded
		}
		era, marks.At = to, marks.At-older
		stamp(&marks, era, doubt)
	}
	id := l.IDOf(o)
	twin := l.index.Find(&id)
	if twin != 0 {
		// A crash came between storing a record again and deleting the first.
		o = l.Copy(o)
		l.remove(twin)
	}
	if !l.hasRoom(o) {
		return store.ErrFull
	}
	s := l.addEntry(o, &id, key, marks)
	if e := l.index.At(s); e.Source != 0 && doubt == 0 && o.Observer.Is(&l.ID) && marks.Flags&flagEchoed == 0 {
		l.Ages.eras.AddOwn(era, l.index.Source(e.Source).Tag, e.Pos())
	}
	if folded {
		l.check(l.cfg.Store.Mark(key, marks))
	}
	return nil
}

// openMail finishes whatever a crash interrupted.
func (l *Ledger) openMail() {
	l.Mail.ApplyNotices(0)
	l.Mail.reviewAll(0)
}
