package robot

import (
	"encoding/binary"
	"slices"

	"github.com/tines/tines"
	"github.com/tines/tines/client"
	"github.com/tines/tines/store"
	"github.com/tines/tines/wire"
)

// An order that was ready can be held back after a reboot, and then be ready again. Readers
// that had it must not get it twice, and those that passed it meanwhile must still get it.
// So a reader's cursor can name a bookmark, which lists its pending orders. Such a
// cursor has its top bit set, and the bookmark's tag in place of the log's incarnation.

const (
	bookmarked   = 1 << 15
	maxBookmarks = 256
	// maxSpans fit one meta record.
	maxSpans = 48
)

// span is the stream from one order to another. Every order in it that has been ready
// is pending: the reader has passed it, and must still get it.
type span struct{ first, last tines.Cursor }

type bookmark struct {
	key     store.Key
	tag     uint16
	pending []span
}

// position is where a reader stands.
type position struct {
	after   tines.Cursor
	pending []span
}

// addPending adds an order. It joins the last span if adjacent, which says that none was given since.
func (p *position) addPending(order tines.Cursor, adjacent bool) {
	// Past the limit, an order comes twice rather than never.
	if n := len(p.pending); n > 0 && adjacent || n == maxSpans {
		p.pending[n-1].last = order
		return
	}
	p.pending = append(p.pending, span{order, order})
}

func (p *position) isPending(order tines.Cursor) bool {
	return slices.ContainsFunc(p.pending, func(s span) bool { return s.first <= order && order <= s.last })
}

func withTag(tag uint16, key uint64) uint64 {
	return uint64(tag)<<wire.LaneShift | wire.Pos(key)
}

// positionOf returns where a cursor resumes.
func (r *Robot) positionOf(c client.Cursor) position {
	tag, incarnation := wire.Lane(uint64(c)), wire.Lane(uint64(r.log.LastKey()))
	after := tines.Cursor(withTag(incarnation, uint64(c)))
	i := slices.IndexFunc(r.bookmarks, func(b bookmark) bool { return b.tag == tag })
	switch {
	case c == 0 || tag != incarnation && tag&bookmarked == 0:
		return position{}
	case r.issued(after) && i >= 0:
		return position{after, r.bookmarks[i].pending}
	case r.issued(after):
		return position{after: after}
	case tag == incarnation:
		r.runs.copied = true
		return position{after: r.forkPoint(after)}
	}
	return position{}
}

// cursorOf returns the cursor of a position. It may be given out once the key that it needs is durable.
func (r *Robot) cursorOf(p position) (c client.Cursor, needs store.Key, err error) {
	if len(p.pending) == 0 {
		return client.Cursor(p.after), 0, nil
	}
	i := slices.IndexFunc(r.bookmarks, func(b bookmark) bool { return slices.Equal(b.pending, p.pending) })
	if i < 0 {
		if err := r.addBookmark(p.pending); err != nil {
			return 0, 0, err
		}
		i = len(r.bookmarks) - 1
	}
	return client.Cursor(withTag(r.bookmarks[i].tag, uint64(p.after))), r.bookmarks[i].key, nil
}

func (r *Robot) addBookmark(pending []span) (err error) {
	b := bookmark{tag: uint16(wire.Mix(uint64(r.log.LastKey()))) | bookmarked, pending: slices.Clone(pending)}
	for slices.ContainsFunc(r.bookmarks, func(other bookmark) bool { return other.tag == b.tag }) {
		b.tag = (b.tag + 1) | bookmarked
	}
	payload := binary.LittleEndian.AppendUint16(nil, b.tag)
	for _, s := range pending {
		payload = binary.AppendUvarint(binary.AppendUvarint(payload, uint64(s.first)), uint64(s.last-s.first))
	}
	if b.key, err = r.putMetaRecord(metaBookmark, payload); err != nil {
		return err
	}
	if len(r.bookmarks) == maxBookmarks {
		r.dropMetaRecord(r.bookmarks[0].key)
		r.bookmarks = r.bookmarks[1:]
	}
	r.bookmarks = append(r.bookmarks, b)
	return nil
}

func parseBookmark(key store.Key, payload []byte) bookmark {
	r := wire.NewReader(payload)
	b := bookmark{key: key, tag: uint16(r.Fixed(2))}
	for r.Len() > 0 {
		first := tines.Cursor(r.Uvarint())
		b.pending = append(b.pending, span{first, first + tines.Cursor(r.Uvarint())})
	}
	return b
}

// dropLapsedBookmark looks at the oldest, and drops it if it lists no live order.
func (r *Robot) dropLapsedBookmark(now tines.Tick) {
	if len(r.bookmarks) == 0 {
		return
	}
	live := false
	err := r.eachOrder(now, r.bookmarks[0].pending, func(*tines.Fact, bool) bool {
		live = true
		return false
	})
	if err == nil && !live {
		r.dropMetaRecord(r.bookmarks[0].key)
		r.bookmarks = r.bookmarks[1:]
	}
}

// eachOrder visits the orders in some spans that have been ready and are still live, until
// visit says to stop. It tells which is the first in each span.
func (r *Robot) eachOrder(now tines.Tick, spans []span, visit func(f *tines.Fact, first bool) bool) error {
	for _, s := range spans {
		first := true
		for f, ok := r.node.NextMail(now, s.first-1); ok && f.Cursor <= s.last; f, ok = r.node.NextMail(now, f.Cursor) {
			if !f.Opened || f.Mail != tines.MailReady && f.Mail != tines.MailHeldBack {
				continue
			}
			if !visit(&f, first) {
				return nil
			}
			first = false
		}
		if err := r.readFault(now); err != nil {
			return err
		}
	}
	return nil
}
