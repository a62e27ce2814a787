package ledger

import (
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

// Certainty is what is known of an age.
type Certainty uint8

// A classic peer cannot say, so its ages pass for certain but settle no doubt.
const (
	Certain Certainty = iota
	Uncertain
	Unsaid
)

// CertaintyOf converts the mark that travels with an age.
func CertaintyOf(uncertain bool) Certainty {
	if uncertain {
		return Uncertain
	}
	return Certain
}

// Write stores a new observation of this node, after filling in its observer,
// seq and signature. A budget of 0 copies means the default.
func (l *Ledger) Write(now wire.Tick, o *wire.Observation, copies uint8, mustSign bool) (wire.ID, Outcome) {
	next := l.counterFor(o)
	o.Observer, o.Seq = l.ID, *next
	if l.Trust != nil {
		l.Trust.Sign(o, mustSign)
	}
	if copies == 0 || l.Classic {
		copies = l.Copies
	}
	if o.Check() != nil {
		return wire.ID{}, Untrusted
	}
	// Storing an order can write a receipt, which needs a seq of its own.
	*next++
	id := l.IDOf(o)
	_, outcome := l.admit(now, o, &id, Certain, copies)
	if outcome == Untrusted || outcome == Refused && l.fault == nil {
		*next = o.Seq
	}
	return id, outcome
}

func (l *Ledger) counterFor(o *wire.Observation) *uint64 {
	if o.Addressed {
		return &l.nextMail
	}
	return &l.nextFact
}

// skipPast reports whether o is this node's own, in its present lane. If so, later
// writes will beat it, even though FirstSeq was too low.
func (l *Ledger) skipPast(o *wire.Observation) bool {
	next := l.counterFor(o)
	own := o.Observer.Is(&l.ID) && wire.Lane(o.Seq) == wire.Lane(*next)
	if own {
		*next = max(*next, o.Seq+1)
	}
	return own
}

// Admit stores an observation from a peer, and returns its id and its entry.
func (l *Ledger) Admit(now wire.Tick, o *wire.Observation, age Certainty, copies uint8) (wire.ID, Slot, Outcome) {
	id := l.IDOf(o)
	s, outcome := l.admit(now, o, &id, age, copies)
	if outcome == Stored {
		l.Counts.Stored++
		l.skipPast(o)
	}
	return id, s, outcome
}

func (l *Ledger) admit(now wire.Tick, o *wire.Observation, id *wire.ID, age Certainty, copies uint8) (Slot, Outcome) {
	kind := KindOf(o)
	if l.Trust != nil && kind == Order && !l.Trust.Verify(o) {
		return 0, Untrusted
	}
	if s := l.Find(id); s != 0 {
		l.Counts.Duplicates++
		l.adoptSignature(s, o)
		l.Correct(now, s, o.AgeMS, age)
		return l.Find(id), Duplicate
	}
	if o.Expired() {
		return 0, Expired
	}
	if o.Addressed && kind == Order && l.ended(now, o, id) {
		return 0, Ended
	}

	marks := store.Marks{At: int64(now), Era: l.eras.Current(), Copies: copies}
	if age == Uncertain {
		marks.Flags = flagDoubt
	}
	key, ok := l.save(now, o, marks)
	if !ok {
		if l.Counts.Refused++; l.Auditor != nil {
			l.Auditor.Refused(o.Topic)
		}
		return 0, Refused
	}
	s := l.index(o, id, key, marks)
	l.Listener.Added(s)
	if o.Addressed {
		l.unsynced = true
		if kind != Order {
			l.applyNotice(now, o)
		}
		l.review(now, l.At(s).Letter)
	}
	return s, Stored
}

// save puts o in the store, evicting what it may to make room.
func (l *Ledger) save(now wire.Tick, o *wire.Observation, marks store.Marks) (store.Key, bool) {
	for l.MaxFacts > 0 && l.Len() >= l.MaxFacts {
		if !l.evict(now, o) {
			return 0, false
		}
	}
	if spent := l.mail.spent.After(0); spent != 0 && o.Addressed && l.mail.pool.Room() == 0 {
		l.trim(now, l.Letter(spent).Entry)
	}
	for {
		err := error(store.ErrFull)
		if l.hasRoom(o) {
			l.saving = store.Record{Obs: *o, Marks: marks}
			var key store.Key
			if key, err = l.put(); err == nil {
				l.full = false
				return key, true
			}
		} else if l.Len() < l.Sizes.Entries.Max {
			return 0, false // too many topics, observers or messages
		}
		// A store with no bound of its own is short of disk, which eviction is too
		// harsh a cure for.
		if !isFull(err) || l.MaxFacts == 0 || l.Store.Cap() == 0 || !l.evict(now, o) {
			if l.full = true; !isFull(err) {
				l.check(err)
			}
			return 0, false
		}
	}
}

func (l *Ledger) hasRoom(o *wire.Observation) bool {
	shown := o.Addressed && o.To.Is(&l.ID) && KindOf(o) == Order
	return l.HasRoom(o, shown) && (!o.Addressed || l.mail.pool.Room() > 0)
}

// index enters a stored record.
func (l *Ledger) index(o *wire.Observation, id *wire.ID, key store.Key, marks store.Marks) Slot {
	s := l.Add(o, id, key, l.bornOf(o.AgeMS, marks))
	e := l.At(s)
	e.Era, e.Doubt = uint8(marks.Era), marks.Flags&flagDoubt != 0
	if o.Addressed {
		l.addLetter(s, o, marks)
	} else {
		l.topicGrew(e)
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
	if l.check(l.Store.Get(l.At(s).Key, &l.loaded)) && !l.loaded.Obs.Signature.Present() {
		l.saving = store.Record{Obs: *o, Marks: l.loaded.Marks}
		l.saving.Obs.AgeMS = l.loaded.Obs.AgeMS
		if letter := l.At(s).Letter; l.replace(s) && letter != 0 {
			l.Letter(letter).Signed, l.Letter(letter).lifetime = true, capAge(o.LifetimeMS)
			l.schedule(letter, 0)
		}
	}
}

// replace swaps an entry's record for l.saving, which puts it last in the stream.
func (l *Ledger) replace(s Slot) bool {
	key, err := l.put()
	if err != nil {
		return false
	}
	e := l.At(s)
	l.check(l.Store.Delete(e.Key))
	if e.Letter == 0 {
		l.Listener.Removing(s)
		e.Key = key
		l.Listener.Added(s)
	} else {
		l.mail.byKey.Remove(keyOrder{&l.mail}, e.Letter)
		e.Key = key
		l.mail.byKey.Insert(keyOrder{&l.mail}, e.Letter)
	}
	return true
}
