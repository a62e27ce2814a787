package service

import (
	"bytes"
	"context"

	"github.com/tines/tines"
	"github.com/tines/tines/client"
)

const (
	// scanLength is how many facts are read before others get a turn.
	scanLength = 512
	// batchBytes of topics and payloads, as hex and with the other fields, fit one response.
	batchBytes = 128 << 10
)

var mailStates = map[tines.MailState]client.State{
	tines.MailReady: client.Ready, tines.MailHeldBack: client.HeldBack, tines.MailExpired: client.Expired,
	tines.MailCarried: client.Carried, tines.MailWaiting: client.Waiting, tines.MailHandedOn: client.HandedOn,
	tines.MailDelivered: client.Delivered, tines.MailUnconfirmed: client.Unconfirmed,
	tines.MailCancelling: client.Cancelling, tines.MailCancelled: client.Cancelled, tines.MailTooLate: client.TooLate,
}

// stepper is Node.Next or Node.NextMail.
type stepper func(tines.Tick, tines.Cursor) (tines.Fact, bool)

// scanSlice visits a few facts, or until visit says to stop. It needs the lock.
func (s *Service) scanSlice(now tines.Tick, after tines.Cursor, next stepper, visit func(*tines.Fact) bool) (_ tines.Cursor, more bool) {
	var f tines.Fact
	for range scanLength {
		if f, more = next(now, after); !more {
			return after, false
		}
		if after = f.Cursor; !visit(&f) {
			break
		}
	}
	return after, true
}

// scan visits all that is stored now, and takes the lock a slice at a time.
func (s *Service) scan(ctx context.Context, next stepper, visit func(*tines.Fact)) {
	var after, end tines.Cursor
	s.withNode(func(tines.Tick) { end = s.node.LastCursor() })
	for more := true; more && after < end && ctx.Err() == nil; {
		s.withSlice(func(now tines.Tick) {
			after, more = s.scanSlice(now, after, next, func(f *tines.Fact) bool { visit(f); return true })
		})
	}
}

// present copies a fact out of the node. It needs the lock, and readCards first.
func (s *Service) present(f *tines.Fact) client.Fact {
	data := append(append(make([]byte, 0, len(f.Topic)+len(f.Payload)), f.Topic...), f.Payload...)
	out := client.Fact{
		ID: f.ID, Observer: f.Observer, Name: s.roster.label(f.Observer), Seq: f.Seq,
		Topic: data[:len(f.Topic)], Payload: data[len(f.Topic):], AgeMS: f.AgeMS, Uncertain: f.Uncertain,
		ObservedAt: f.ObservedAt, Latest: f.Latest, Verified: s.trust.signers(f.Topic) != nil, Cursor: client.Cursor(f.Cursor),
	}
	if f.Addressed {
		out.To, out.ToName, out.LifetimeMS, out.State = new(f.To), s.roster.label(f.To), f.LifetimeMS, mailStates[f.Mail]
	}
	return out
}

// stream is one reader's place in the facts, and its filter.
type stream struct {
	client.Filter
	topic    []byte
	observer tines.NodeID
	after    tines.Cursor
	end      tines.Cursor
	// handsOver says that the reader acts on the mail that it is given.
	handsOver bool
}

func (s *Service) openStream(q client.Query, once bool) (st *stream, err error) {
	switch q.Select {
	case client.Facts, client.Broadcasts, client.Inbox, client.Mail, client.Archive, client.Everything:
	default:
		return nil, badRequest(`select: must be "broadcasts", "inbox", "mail", "archive" or "everything"`)
	}
	st = &stream{Filter: q.Filter, topic: q.Topic, end: ^tines.Cursor(0), handsOver: q.Select == client.Facts || q.Select == client.Inbox}
	s.withNode(func(now tines.Tick) {
		if s.log.Issued(tines.Cursor(q.After)) {
			st.after = tines.Cursor(q.After)
		}
		if q.FromNow {
			st.after = s.node.LastCursor()
		}
		if once {
			st.end = s.node.LastCursor()
		}
		if q.Observer != "" {
			st.observer, err = s.resolve(now, q.Observer)
		}
	})
	return st, err
}

func (st *stream) passes(f *tines.Fact) bool {
	switch {
	case !bytes.HasPrefix(f.Topic, st.topic), st.Exact && len(f.Topic) != len(st.topic),
		st.Observer != "" && f.Observer != st.observer, st.Latest && !f.Latest, f.Mail == tines.MailNotice:
		return false
	case st.Select == client.Everything:
		return true
	case isOwn(f.Topic) && !isOwn(st.topic):
		return false
	case st.Select == client.Mail || st.Select == client.Archive:
		return f.Addressed || st.Select == client.Archive
	case f.Addressed:
		return f.Mail == tines.MailReady && st.Select != client.Broadcasts
	}
	return st.Select != client.Inbox
}

// nextBatch reads on. At the end of the stream it also gives a channel to wait on.
func (s *Service) nextBatch(st *stream, facts []client.Fact) (batch client.Batch, changed <-chan struct{}, err error) {
	next := stepper(s.node.Next)
	if st.Select == client.Inbox || st.Select == client.Mail {
		next = s.node.NextMail
	}
	var opened tines.Cursor
	s.withSlice(func(now tines.Tick) {
		s.readCards(now)
		size := 0
		after, more := s.scanSlice(now, st.after, next, func(f *tines.Fact) bool {
			if f.Cursor <= st.end && st.passes(f) {
				facts, size = append(facts, s.present(f)), size+len(f.Topic)+len(f.Payload)
			}
			return size < batchBytes
		})
		st.after = max(st.after, min(after, st.end))
		if batch.CaughtUp = !more || after >= st.end; batch.CaughtUp {
			changed = s.nextChange()
		}
		for i := range facts {
			if facts[i].State == client.Ready && st.handsOver {
				opened = tines.Cursor(facts[i].Cursor)
				s.noteFault(s.node.Opened(facts[i].ID))
			}
		}
	})
	// Were a power cut to lose an order that had been handed over, it would come again.
	// Mail that is on disk is handed over even if the note of that cannot be.
	if opened != 0 && s.log.Stats().Unsynced > 0 {
		if err = s.sync(); s.log.Durable(opened) {
			err = nil
		}
	}
	batch.Facts, batch.Cursor = facts, client.Cursor(st.after)
	return batch, changed, err
}

func (c *session) watch(req *client.Request) error {
	st, err := c.openStream(client.Query{Topic: req.Topic, Filter: req.Filter, After: req.After, FromNow: req.FromNow}, req.Once)
	if err != nil {
		return err
	}
	ctx := c.ctx
	if !req.Once {
		var stop func()
		ctx, stop = c.untilHangup()
		defer stop()
	}
	var facts []client.Fact
	for first, behind := true, true; ctx.Err() == nil; first = false {
		batch, changed, err := c.nextBatch(st, facts[:0])
		if err != nil {
			return err
		}
		if facts = batch.Facts; first || len(facts) > 0 || behind && batch.CaughtUp {
			if err := reply(c, client.KindWatch, batch); err != nil {
				return err
			}
			if err := c.flush(); err != nil {
				return err
			}
			behind = !batch.CaughtUp
		}
		if batch.CaughtUp && req.Once {
			return nil
		} else if batch.CaughtUp {
			select {
			case <-changed:
			case <-ctx.Done():
			}
		}
	}
	return c.socket.Close()
}
