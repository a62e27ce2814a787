// Package ledger is what a node holds: its store, the index above it, and the
// rules for what enters, how it ages and when it leaves. It knows no peers.
package ledger

import (
	"errors"

	"github.com/tines/tines/internal/downtime"
	"github.com/tines/tines/internal/index"
	"github.com/tines/tines/internal/table"
	"github.com/tines/tines/store"
	"github.com/tines/tines/wire"
)

// Slot is a place in the index, or among the letters.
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
	// Added and Removing are about entries.
	Added, Removing func(entry Slot)
	// LetterChanged says that a letter may be worth offering again.
	LetterChanged func(letter Slot)
	// OutcomeChanged says that there is news of the node's own mail.
	OutcomeChanged func(id *wire.ID)
	// Missing says that facts which counted as seen no longer do.
	Missing func()
}

// Config is the ledger's part of the node's configuration.
type Config struct {
	ID                    wire.NodeID
	FirstSeq              uint64
	Store                 store.Store
	Sizes                 index.Sizes
	Letters, Notes        table.Size
	Classic               bool
	Copies                uint8
	MaxFacts              int
	MaxBytes              int64
	HostSyncs, OpenAtOnce bool
	DowntimeUnknown       bool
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
	Config
	*index.Index
	Counts   Counts
	Listener Listener
	// Spare holds an observation across calls on the store.
	Spare Copy

	eras, oldEras downtime.Eras
	disputes      disputes
	marks         watermark
	// lost is the entries whose records have turned out to be gone.
	lost     table.Set
	mail     letters
	notes    notes
	trimming trimming

	nextFact, nextMail uint64
	// openKey is what lastKey was when the store had been read.
	lastKey, openKey store.Key
	// full says that the store refused a record and has not taken one since.
	full bool
	// refusedAt is the most that was held when a peer's fact was refused.
	refusedAt int
	fault     error

	loaded, saving store.Record
	idBuffer       wire.IDBuffer
}

// Copy is an observation with bytes of its own.
type Copy struct {
	Obs              wire.Observation
	topic, nextTopic [wire.MaxTopic]byte
	payload          [wire.MaxPayload]byte
	signature        [wire.MaxSignature]byte
}

// Set copies o, which may borrow from c itself, and returns the copy.
func (c *Copy) Set(o *wire.Observation) *wire.Observation {
	topicLen := copy(c.nextTopic[:], o.Topic)
	c.Obs = *o
	c.Obs.Payload = c.payload[:copy(c.payload[:], c.Obs.Payload)]
	c.Obs.Signature.Bytes = c.signature[:copy(c.signature[:], c.Obs.Signature.Bytes)]
	c.topic = c.nextTopic
	c.Obs.Topic = c.topic[:topicLen]
	return &c.Obs
}

// NextSeq returns the seq of the next broadcast.
func (l *Ledger) NextSeq() uint64 { return l.nextFact }

// LastKey returns the key of the last record stored.
func (l *Ledger) LastKey() store.Key { return l.lastKey }

// Full reports whether the store is refusing records.
func (l *Ledger) Full() bool { return l.full }

// RetryFull forgets a refusal, since room can appear without the node's doing.
func (l *Ledger) RetryFull() {
	l.full = l.full && l.Store.Cap() > 0 && l.Len() >= l.Store.Cap()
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
	key, err := l.Store.Put(&l.saving)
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
	if err := l.Store.Delete(key); !isLost(err) {
		l.check(err)
	}
}

// remove deletes an entry and its record.
func (l *Ledger) remove(s Slot) {
	e := l.At(s)
	l.Listener.Removing(s)
	if e.Letter != 0 {
		l.removeLetter(e.Letter)
	}
	l.discard(e.Key)
	l.Remove(s)
	l.lost.Remove(s)
	l.full = false
}
