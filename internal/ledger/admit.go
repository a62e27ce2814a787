package ledger

import (
	"github.com/tines/tines/internal/index"
	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/store"
	"github.com/tines/tines/wire"
)

// Outcome is what became of an observation that was offered to the ledger.
type Outcome uint8

// The outcomes.
const (
	Stored    Outcome = iota
	Duplicate         // already held
	Ended             // mail that was delivered or cancelled
	Expired
	Untrusted
	Refused // no room, or a store fault
)

// Write stores a new observation of this node, after filling in its observer,
// seq and signature. A budget of 0 copies means the default.
func (l *Ledger) Write(now wire.Tick, o *wire.Observation, copies uint8, mustSign bool) (wire.ID, Outcome) {
	if copies == 0 {
		copies = l.cfg.Copies
	}
	copies = min(copies, l.cfg.MaxCopies)
	return l.write(now, o, store.Marks{At: int64(now), Era: l.Ages.eras.Current(), Copies: copies}, mustSign)
}

func (l *Ledger) write(now wire.Tick, o *wire.Observation, marks store.Marks, mustSign bool) (wire.ID, Outcome) {
	next := l.counterFor(o)
	o.Observer, o.Seq = l.ID, *next
	if l.cfg.Trust != nil {
		l.cfg.Trust.Sign(o, mustSign)
	}
	if o.Check() != nil || !l.trusts(o) {
		return wire.ID{}, Untrusted
	}
	// Storing an order can write a receipt, which needs a seq of its own.
	*next++
	id := l.IDOf(o)
	if l.index.Find(&id) != 0 {
		return id, Duplicate
	}
	_, outcome := l.enter(now, o, &id, marks, false)
	if outcome == Refused && l.fault == nil {
		*next = o.Seq
	}
	return id, outcome
}

func (l *Ledger) trusts(o *wire.Observation) bool {
	return l.cfg.Trust == nil || o.Kind() != wire.KindData || l.cfg.Trust.Verify(o)
}

func (l *Ledger) counterFor(o *wire.Observation) *uint64 {
	if o.Addressed {
		return &l.nextMail
	}
	return &l.nextFact
}

// Admit stores an observation from a peer, and returns its id and its entry.
func (l *Ledger) Admit(now wire.Tick, o *wire.Observation, doubt packet.Doubt, copies uint8) (wire.ID, Slot, Outcome) {
	id := l.IDOf(o)
	if !l.trusts(o) {
		return id, 0, Untrusted
	}
	if s := l.index.Find(&id); s != 0 {
		l.Counts.Duplicates++
		l.adoptSignature(s, o)
		l.Ages.Correct(now, s, o.AgeMS, doubt)
		return id, l.index.Find(&id), Duplicate
	}
	if doubt == Unsaid {
		doubt = 0
	}
	marks := store.Marks{At: int64(now), Copies: copies}
	if o.Observer.Is(&l.ID) {
		marks.Flags = flagEchoed
		if !o.Addressed && l.cfg.MendsForks {
			l.echoed(now, o, doubt)
		}
	}
	stamp(&marks, l.Ages.eras.Current(), doubt)
	s, outcome := l.enter(now, o, &id, marks, true)
	if outcome == Stored {
		l.Counts.Stored++
	}
	return id, s, outcome
}

// CameVia notes which peer brought an entry, if it is the newest fact of its source.
func (l *Ledger) CameVia(entry Slot, peer *wire.NodeID) {
	if e := l.index.At(entry); e.Source != 0 && e.Pos()+1 == l.index.Source(e.Source).End {
		l.index.Source(e.Source).Via = packet.RecipientOf(peer)
	}
}

// enter stores an observation that is new here.
func (l *Ledger) enter(now wire.Tick, o *wire.Observation, id *wire.ID, marks store.Marks, fromPeer bool) (Slot, Outcome) {
	kind := o.Kind()
	if o.Expired() {
		return 0, Expired
	}
	if o.Addressed && kind == wire.KindData {
		if l.Mail.ended(now, o, id) {
			return 0, Ended
		}
		marks.Flags |= l.Mail.arrivalFlags(o, &marks)
	}
	key, err := l.save(now, o, marks)
	if err != nil {
		l.Counts.Refused++
		if l.cfg.Auditor != nil {
			l.cfg.Auditor.Refused(o.Topic)
		}
		if fromPeer && !o.Addressed && causeOf(err) == store.ErrRationed {
			l.refuse(o)
		}
		return 0, Refused
	}
	s := l.addEntry(o, id, key, marks)
	l.Listener.Added(s, fromPeer)
	if o.Addressed {
		l.Watermark.advance(l.Mail.At(l.index.At(s).Message))
		if kind != wire.KindData {
			l.Mail.applyNotice(now, o)
		}
		l.Mail.review(now, l.index.At(s).Message)
	}
	return s, Stored
}

// save puts o in the store, evicting what it may to make room. ErrRationed says that
// other records would still fit.
func (l *Ledger) save(now wire.Tick, o *wire.Observation, marks store.Marks) (store.Key, error) {
	if !l.makeRoom(now, o) {
		return 0, store.ErrRationed
	}
	if spent := l.Mail.spent.After(0); spent != 0 && o.Addressed && l.Mail.pool.Room() == 0 {
		l.trim(now, l.Mail.At(spent).Entry)
	}
	for {
		key, err := store.Key(0), error(store.ErrFull)
		if l.hasRoom(o) {
			l.saving = store.Record{Obs: *o, Marks: marks}
			key, err = l.put()
		} else if l.index.Len() < l.cfg.Sizes.Entries.Max {
			return 0, err // too many topics, observers or messages
		}
		switch cause := causeOf(err); {
		case err == nil:
			l.full = false
			return key, nil
		case cause == store.ErrRationed:
			return 0, err
		case cause != store.ErrFull:
			l.check(err)
		// A store with no bound of its own is short of disk, which eviction is too
		// harsh a cure for.
		case l.cfg.MaxFacts > 0 && l.cfg.Store.Cap() > 0 && l.evict(now, o):
			continue
		}
		l.full = true
		return 0, err
	}
}

func (l *Ledger) hasRoom(o *wire.Observation) bool {
	shown := o.Addressed && o.To.Is(&l.ID) && o.Kind() == wire.KindData
	return l.index.HasRoom(o, shown) && (!o.Addressed || l.Mail.pool.Room() > 0)
}

// addEntry indexes a stored record.
func (l *Ledger) addEntry(o *wire.Observation, id *wire.ID, key store.Key, marks store.Marks) Slot {
	era, doubt := stampOf(&marks, &l.Ages.eras)
	s := l.index.Add(o, id, key, index.Birth{Tick: marks.At - capAge(o.AgeMS), Era: uint8(era), Doubt: doubt})
	e, doubtful := l.index.At(s), l.Ages.Doubt(s) != 0
	l.Ages.disputes.doubted = l.Ages.disputes.doubted || doubtful
	if o.Addressed {
		l.Mail.addMessage(s, o, marks)
	} else {
		l.topicGrew(e)
		l.Ages.dispute(e.Topic, doubtful && e.Latest)
	}
	return s
}

// adoptSignature lets a signed copy replace one that lost its signature on the way.
func (l *Ledger) adoptSignature(s Slot, o *wire.Observation) {
	if !o.Signature.Present() {
		return
	}
	// Mail that the application may have seen must not enter the stream again.
	if o.Addressed && o.To.Is(&l.ID) {
		return
	}
	// The signature covers fields that the id does not, so all but the age is taken.
	if l.fetch(s) && !l.loaded.Obs.Signature.Present() {
		l.saving = store.Record{Obs: *o, Marks: l.loaded.Marks}
		l.saving.Obs.AgeMS = l.loaded.Obs.AgeMS
		if message := l.index.At(s).Message; l.replace(s) && message != 0 {
			l.Mail.At(message).Signed, l.Mail.At(message).lifetime = true, capAge(o.LifetimeMS)
			l.Mail.schedule(message, 0)
		}
	}
}

// replace swaps an entry's record for l.saving, which puts it last in the stream.
func (l *Ledger) replace(s Slot) bool {
	key, err := l.put()
	if err != nil {
		return false
	}
	e := l.index.At(s)
	l.discard(e.Key)
	if e.Message == 0 {
		l.Listener.Removing(s)
		e.Key = key
		l.Listener.Added(s, true)
	} else {
		l.Mail.byKey.Remove(keyOrder{&l.Mail}, e.Message)
		e.Key = key
		l.Mail.byKey.Insert(keyOrder{&l.Mail}, e.Message)
	}
	return true
}
