package robot

import (
	"bytes"

	"github.com/tines/tines"
	"github.com/tines/tines/client"
)

// A batch has at most so many bytes of topics and payloads. As hex and with the other
// fields, the largest fits one response. Batches start small, since one is kept in memory
// for as long as its reader is stuck.
const (
	firstBatchBytes = 4 << 10
	maxBatchBytes   = 128 << 10
)

// Reader is one application's place in the stream of facts, and its filter.
type Reader struct {
	robot      *Robot
	query      client.Query
	observer   tines.NodeID
	after      tines.Cursor
	end        tines.Cursor
	budget     int
	wake       func()
	awaitsSync bool
}

// NewReader starts where a query says. With once, it ends after what is stored now.
func (r *Robot) NewReader(now tines.Tick, q client.Query, once bool) (rd *Reader, err error) {
	switch q.Select {
	case client.Facts, client.Broadcasts, client.Inbox, client.Mail, client.Archive, client.Everything:
	default:
		return nil, BadRequest(`select: must be "broadcasts", "inbox", "mail", "archive" or "everything"`)
	}
	rd = &Reader{robot: r, query: q, end: ^tines.Cursor(0), budget: firstBatchBytes}
	if r.log.Issued(tines.Cursor(q.After)) {
		rd.after = tines.Cursor(q.After)
	}
	if q.FromNow {
		rd.after = r.node.LastCursor()
	}
	if once {
		rd.end = r.node.LastCursor()
	}
	if q.Observer != "" {
		rd.observer, err = r.Resolve(now, q.Observer)
	}
	return rd, err
}

// covers reports whether a query's topic stands for another.
func covers(f client.Filter, query, topic []byte) bool {
	rest, ok := bytes.CutPrefix(topic, query)
	if !ok || len(rest) == 0 {
		return ok
	}
	return !f.Exact && (f.Prefix || isFolder(query) || rest[0] == '/')
}

// isFolder reports whether everything that starts with a topic lies below it.
func isFolder(topic []byte) bool { return len(topic) == 0 || topic[len(topic)-1] == '/' }

// concerns is passes, whatever state mail is in.
func (rd *Reader) concerns(f *tines.Fact) bool {
	q := &rd.query
	switch {
	case !covers(q.Filter, q.Topic, f.Topic), q.Observer != "" && f.Observer != rd.observer, q.Latest && !f.Latest, f.Mail == tines.MailNotice:
		return false
	case q.Select == client.Everything:
		return true
	case IsOwn(f.Topic) && !IsOwn(q.Topic):
		return false
	case f.Addressed:
		return q.Select != client.Broadcasts
	}
	return q.Select != client.Inbox && q.Select != client.Mail
}

func (rd *Reader) passes(f *tines.Fact) bool {
	return rd.concerns(f) && (!f.Addressed || !rd.obeys() || f.Mail == tines.MailReady)
}

// obeys reports whether the reader acts on the mail that it is given.
func (rd *Reader) obeys() bool {
	return rd.query.Select == client.Facts || rd.query.Select == client.Inbox
}

// Next reads on, and appends to facts. It stops before an order that is not yet on disk,
// which would come again after a power cut: see AwaitsSync.
func (rd *Reader) Next(now tines.Tick, facts []client.Fact) (client.Batch, error) {
	r := rd.robot
	r.readCards(now)
	next := stepper(r.node.Next)
	if rd.query.Select == client.Inbox || rd.query.Select == client.Mail {
		next = r.node.NextMail
	}
	size, ended := 0, false
	rd.awaitsSync = false
	_, more, err := r.scanSlice(now, rd.after, next, func(f *tines.Fact) bool {
		order := f.Mail == tines.MailReady && rd.obeys() && rd.concerns(f)
		ended = f.Cursor > rd.end
		rd.awaitsSync = order && !ended && f.Cursor > r.saving.durable
		if ended || rd.awaitsSync {
			return false
		}
		rd.after = f.Cursor
		if rd.passes(f) {
			facts, size = append(facts, r.present(f)), size+len(f.Topic)+len(f.Payload)
		}
		if order {
			r.noteFault(now, r.node.Opened(f.ID))
		}
		return size < rd.budget
	})
	if err != nil {
		return client.Batch{}, err
	}
	if size >= rd.budget {
		rd.budget = min(rd.budget+firstBatchBytes, maxBatchBytes)
	}
	return client.Batch{Facts: facts, Cursor: client.Cursor(rd.after), CaughtUp: !more || ended}, nil
}

// AwaitsSync reports whether Next can go no further until the host has synced.
func (rd *Reader) AwaitsSync() bool { return rd.awaitsSync }
