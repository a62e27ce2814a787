package robot

import (
	"encoding/binary"
	"encoding/hex"
	"maps"
	"slices"

	"github.com/tines/tines"
	"github.com/tines/tines/client"
)

// scanLength is how many facts are read before others get a turn.
const scanLength = 512

var mailStates = map[tines.MailState]client.State{
	tines.MailReady: client.Ready, tines.MailHeldBack: client.HeldBack, tines.MailExpired: client.Expired,
	tines.MailCarried: client.Carried, tines.MailWaiting: client.Waiting, tines.MailHandedOn: client.HandedOn,
	tines.MailDelivered: client.Delivered, tines.MailUnconfirmed: client.Unconfirmed,
	tines.MailCancelling: client.Cancelling, tines.MailCancelled: client.Cancelled, tines.MailTooLate: client.TooLate,
}

// MailStates returns every state that a message can be in.
func MailStates() []client.State { return slices.Collect(maps.Values(mailStates)) }

// stepper is Node.Next or Node.NextMail.
type stepper func(tines.Tick, tines.Cursor) (tines.Fact, bool)

// scanSlice visits a few facts, or until visit says to stop. It stops before a fact
// that cannot be read.
func (r *Robot) scanSlice(now tines.Tick, after tines.Cursor, next stepper, visit func(*tines.Fact) bool) (_ tines.Cursor, more bool, err error) {
	_ = r.readFault(now) // an earlier one says nothing of this read
	var f tines.Fact
	for range scanLength {
		f, more = next(now, after)
		if !more {
			return after, false, r.readFault(now)
		}
		after = f.Cursor
		if !visit(&f) {
			break
		}
	}
	return after, true, nil
}

// Scan visits all that is stored now.
func (r *Robot) Scan(now tines.Tick, pause Pause, visit func(*tines.Fact)) error {
	return r.scan(now, pause, r.node.Next, visit)
}

func (r *Robot) scan(now tines.Tick, pause Pause, next stepper, visit func(*tines.Fact)) error {
	end := r.node.LastCursor()
	for after := tines.Cursor(0); ; now = pause() {
		var more bool
		var err error
		after, more, err = r.scanSlice(now, after, next, func(f *tines.Fact) bool { visit(f); return true })
		if !more || after >= end {
			return err
		}
	}
}

// present copies a fact out of the node. It needs readNodeInfos first.
func (r *Robot) present(f *tines.Fact) client.Fact {
	data := append(append(make([]byte, 0, len(f.Topic)+len(f.Payload)), f.Topic...), f.Payload...)
	var seq [8]byte
	binary.BigEndian.PutUint64(seq[:], f.Seq)
	out := client.Fact{
		ID: f.ID, Observer: f.Observer, Name: r.roster.label(f.Observer), Seq: f.Seq, SeqHex: hex.EncodeToString(seq[:]),
		Topic: data[:len(f.Topic)], Payload: data[len(f.Topic):], AgeMS: f.AgeMS, Uncertain: f.Uncertain,
		ObservedAt: f.ObservedAt, Latest: f.Latest, Verified: r.trust.signers(f.Topic) != nil, Cursor: client.Cursor(f.Cursor),
	}
	if f.Addressed {
		out.To, out.ToName, out.LifetimeMS, out.State = new(f.To), r.roster.label(f.To), f.LifetimeMS, mailStates[f.Mail]
		out.Late = f.Late
	}
	return out
}
