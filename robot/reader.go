package robot

import (
	"bytes"
	"slices"

	"github.com/tines/tines"
	"github.com/tines/tines/client"
)

// A batch has at most so many bytes, in which a fact's other fields count as factOverhead.
// As hex, the largest fits one response. Batches start small, since one is kept in memory
// for as long as its reader is stuck.
const (
	firstBatchBytes = 8 << 10
	maxBatchBytes   = 128 << 10
	factOverhead    = 200
)

// Reader is one application's position in the stream of facts, and its filter.
type Reader struct {
	robot    *Robot
	query    client.Query
	observer tines.NodeID
	position
	end    tines.Cursor
	budget int
	// reviewed is the count of mail changes at which no pending order was ready.
	reviewed   uint64
	awaitsSync bool
	wake       func()
}

// NewReader starts where a query says. With once, it ends after what is stored now.
func (r *Robot) NewReader(now tines.Tick, q client.Query, once bool) (rd *Reader, err error) {
	switch q.Select {
	case client.Facts, client.Broadcasts, client.Inbox, client.Mail, client.Archive, client.Everything:
	default:
		return nil, BadRequest(`select: must be "broadcasts", "inbox", "mail", "archive" or "everything"`)
	}
	rd = &Reader{robot: r, query: q, end: ^tines.Cursor(0), budget: firstBatchBytes, reviewed: ^uint64(0), position: r.positionOf(q.After)}
	if q.FromNow {
		rd.position = position{after: r.node.LastCursor()}
	}
	r.runs.read = true
	r.noteRun()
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
	return rd.concerns(f) && (!f.Addressed || !rd.actsOnMail() || f.Mail == tines.MailReady)
}

// actsOnMail reports whether the reader acts on the mail that it is given.
func (rd *Reader) actsOnMail() bool {
	return rd.query.Select == client.Facts || rd.query.Select == client.Inbox
}

// Next reads on, and appends to facts. It stops before an order that is not yet on disk,
// which would come again after a power cut: see AwaitsSync. After an error the reader
// stands where it did.
func (rd *Reader) Next(now tines.Tick, facts []client.Fact) (client.Batch, error) {
	r := rd.robot
	r.takeEvents(now)
	r.readNodeInfos(now)
	start, _, err := r.cursorOf(rd.position)
	b := batch{Reader: rd, to: position{rd.after, slices.Clone(rd.pending)}, facts: facts, settled: true}
	rd.awaitsSync = false
	if err == nil && len(rd.pending) > 0 && rd.reviewed != r.waiting.mailChanges {
		err = b.readPending(now)
	}
	if err == nil && b.settled {
		err = b.readOn(now)
	}
	if err != nil {
		return client.Batch{}, err
	}
	end, needs, err := r.cursorOf(b.to)
	if err != nil || needs > r.saving.durable {
		rd.awaitsSync = true
		return client.Batch{Facts: facts, Cursor: start}, err
	}
	b.setCursors(len(facts), start, end)
	rd.position = b.to
	if b.settled {
		rd.reviewed = r.waiting.mailChanges
	}
	if b.full() {
		rd.budget = min(rd.budget+firstBatchBytes, maxBatchBytes)
	}
	return client.Batch{Facts: b.facts, Cursor: end, CaughtUp: b.caughtUp}, nil
}

// AwaitsSync reports whether Next can go no further until the host has synced.
func (rd *Reader) AwaitsSync() bool { return rd.awaitsSync }
