package ledger

import (
	"errors"

	"github.com/tines/tines/internal/index"
	"github.com/tines/tines/internal/table"
	"github.com/tines/tines/store"
	"github.com/tines/tines/wire"
)

// Slot is a place in the index, or among the messages.
type Slot = table.Slot

// The flags of a stored record. They are part of the stored format.
const (
	flagDoubt      = store.FlagNote << (iota + 1) // the age was uncertain on arrival
	flagHeld                                      // kept from the application
	flagOpened                                    // given to the application
	flagSent                                      // a copy may have left this node
	flagHandedOn                                  // a peer has confirmed a copy
	flagDelivered                                 // the recipient has confirmed it
	flagCancelling                                // the sender wants it cancelled
	flagCancelled                                 // and that was in time
	flagBounded                                   // the doubt has a bound: see stamp
	flagEchoed                                    // under this node's id, but from a peer
	flagLate                                      // an order that came after a later one
)

// Trust signs and verifies. The root package documents it.
type Trust interface {
	Sign(o *wire.Observation, must bool)
	Verify(o *wire.Observation) bool
	VerifyNotice(notice, order *wire.Observation) bool
}

// Auditor counts what is trimmed and refused.
type Auditor interface {
	Trimmed(topic []byte)
	Refused(topic []byte)
}

// Listener is told of changes. It must not change the ledger.
//
// Here and elsewhere the core calls back through functions, since TinyGo spends
// flash on describing every type that can be reached from an interface's value.
type Listener struct {
	// Added follows a new entry, and Removing comes before one goes.
	Added    func(entry Slot, fromPeer bool)
	Removing func(entry Slot)
	// MessageChanged says that a message may be worth offering again.
	MessageChanged func(message Slot)
	// OutcomeChanged says that there is news of the node's own mail.
	OutcomeChanged func(id *wire.ID)
	// Missing says that facts which counted as seen no longer do.
	Missing func()
}

// Config is the ledger's part of the node's configuration.
type Config struct {
	ID              wire.NodeID
	FirstSeq        uint64
	Store           store.Store
	Sizes           index.Sizes
	Messages, Notes table.Size
	// Copies is the default copy budget of mail, and MaxCopies the greatest.
	Copies, MaxCopies uint8
	// WritesNotices has the node write receipts and cancellations, and MendsForks has it
	// act on facts that show its store to be a copy.
	WritesNotices, MendsForks bool
	MaxFacts                  int
	MaxBytes                  int64
	HostSyncs, OpenAtOnce     bool
	DowntimeUnknown           bool
	// UnknownGap is the length assumed for a gap that is not known, in ms.
	UnknownGap int64
	Priorities []Priority
	Retention  []Retention
	Trust      Trust
	Auditor    Auditor
}

// Counts is what has happened to observations so far.
type Counts struct{ Stored, Duplicates, Refused, Trimmed, Damaged, Forks uint64 }

// Ledger is one node's holdings. It must not be copied.
type Ledger struct {
	ID        wire.NodeID
	Index     *index.View
	Ages      Ages
	Mail      Mailbox
	Watermark Watermark
	Counts    Counts
	Listener  Listener

	cfg   Config
	index *index.Index
	// lost is the entries whose records have turned out to be gone.
	lost     table.Set
	notes    notes
	trimming trimming

	nextFact, nextMail uint64
	// openKey is what lastKey was when the store had been read.
	lastKey, openKey store.Key
	// lastFound is what EntryAfter last returned.
	lastFound Slot
	// full says that the store refused a record and has not taken one since.
	full bool
	// refusedAt is the most that was held when a peer's fact was refused.
	refusedAt int
	fault     error

	loaded, saving store.Record
	idBuffer       wire.IDBuffer
	spare          ownedObservation
}

// NextSeq returns the seq of the next broadcast.
func (l *Ledger) NextSeq() uint64 { return l.nextFact }

// LastKey returns the key of the last record stored.
func (l *Ledger) LastKey() store.Key { return l.lastKey }

// Full reports whether the store is refusing records.
func (l *Ledger) Full() bool { return l.full }

// RetryFull forgets a refusal, since room can appear without the node's doing.
func (l *Ledger) RetryFull() {
	l.full = l.full && l.cfg.Store.Cap() > 0 && l.index.Len() >= l.cfg.Store.Cap()
}

// check keeps the first store fault for TakeFault, and reports whether err is nil.
func (l *Ledger) check(err error) bool {
	if l.fault == nil {
		l.fault = err
	}
	return err == nil
}

// TakeFault returns and forgets the first store fault since it was last called.
func (l *Ledger) TakeFault() (err error) {
	err, l.fault = l.fault, nil
	return err
}

// IDOf returns the content id of o.
func (l *Ledger) IDOf(o *wire.Observation) wire.ID { return o.IDWith(&l.idBuffer) }

// put stores l.saving.
func (l *Ledger) put() (store.Key, error) {
	key, err := l.cfg.Store.Put(&l.saving)
	if err == nil {
		l.lastKey = key
	}
	return key, err
}

// causeOf does without errors.Is, which links reflection into firmware.
func causeOf(err error) store.Error {
	e, _ := errors.AsType[store.Error](err)
	return e
}

// discard deletes a record, which damage may have taken already.
func (l *Ledger) discard(key store.Key) {
	if err := l.cfg.Store.Delete(key); !isLost(err) {
		l.check(err)
	}
}

// remove deletes an entry and its record.
func (l *Ledger) remove(s Slot) {
	e := l.index.At(s)
	l.Listener.Removing(s)
	if e.Message != 0 {
		l.Mail.removeMessage(e.Message)
	}
	l.discard(e.Key)
	l.index.Remove(s)
	l.lost.Remove(s)
	l.full = false
}

// NextDue returns when Advance next has work.
func (l *Ledger) NextDue() wire.Tick {
	if l.lost.Len() > 0 {
		return 0
	}
	return l.Mail.nextReview()
}

// Advance brings the ledger up to date with the time.
func (l *Ledger) Advance(now wire.Tick) {
	l.dropLost()
	if l.index.Len() < l.refusedAt-l.refusedAt/8 {
		l.RetryRefused()
	}
	l.Mail.reviewDue(now)
}
