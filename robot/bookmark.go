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
// So a reader's cursor can name a bookmark, which lists the orders that it is owed. Such a
// cursor has its top bit set, and the bookmark's tag in place of the log's incarnation.

const (
	bookmarked   = 1 << 15
	maxBookmarks = 256
	// maxSpans fit one memo.
	maxSpans = 48
)

// span is the stream from one order to another. A reader is owed every order in it that
// has been ready.
type span struct{ first, last tines.Cursor }

type bookmark struct {
	memo store.Key
	tag  uint16
	owed []span
}

// place is where a reader stands.
type place struct {
	after tines.Cursor
	owed  []span
}

// owe adds an order. It joins the last span if adjacent, which says that none was given since.
func (p *place) owe(order tines.Cursor, adjacent bool) {
	// Past the limit, an order comes twice rather than never.
	if n := len(p.owed); n > 0 && adjacent || n == maxSpans {
		p.owed[n-1].last = order
		return
	}
	p.owed = append(p.owed, span{order, order})
}

func (p *place) owes(order tines.Cursor) bool {
	return slices.ContainsFunc(p.owed, func(s span) bool { return s.first <= order && order <= s.last })
}

func withTag(tag uint16, position uint64) uint64 {
	return uint64(tag)<<wire.LaneShift | wire.Pos(position)
}

// placeOf returns where a cursor resumes.
func (r *Robot) placeOf(c client.Cursor) place {
	tag, incarnation := wire.Lane(uint64(c)), wire.Lane(uint64(r.log.LastKey()))
	after := tines.Cursor(withTag(incarnation, uint64(c)))
	i := slices.IndexFunc(r.bookmarks, func(b bookmark) bool { return b.tag == tag })
	switch {
	case c == 0 || tag != incarnation && tag&bookmarked == 0:
		return place{}
	case r.issued(after) && i >= 0:
		return place{after, r.bookmarks[i].owed}
	case r.issued(after):
		return place{after: after}
	case tag == incarnation:
		r.runs.copied = true
		return place{after: r.parted(after)}
	}
	return place{}
}

// cursorOf returns the cursor of a place. It may be given out once the key that it needs is durable.
func (r *Robot) cursorOf(p place) (c client.Cursor, needs store.Key, err error) {
	if len(p.owed) == 0 {
		return client.Cursor(p.after), 0, nil
	}
	i := slices.IndexFunc(r.bookmarks, func(b bookmark) bool { return slices.Equal(b.owed, p.owed) })
	if i < 0 {
		if err := r.addBookmark(p.owed); err != nil {
			return 0, 0, err
		}
		i = len(r.bookmarks) - 1
	}
	return client.Cursor(withTag(r.bookmarks[i].tag, uint64(p.after))), r.bookmarks[i].memo, nil
}

func (r *Robot) addBookmark(owed []span) (err error) {
	b := bookmark{tag: uint16(wire.Mix(uint64(r.log.LastKey()))) | bookmarked, owed: slices.Clone(owed)}
	for slices.ContainsFunc(r.bookmarks, func(other bookmark) bool { return other.tag == b.tag }) {
		b.tag = (b.tag + 1) | bookmarked
	}
	payload := binary.LittleEndian.AppendUint16(nil, b.tag)
	for _, s := range owed {
		payload = binary.AppendUvarint(binary.AppendUvarint(payload, uint64(s.first)), uint64(s.last-s.first))
	}
	if b.memo, err = r.putMemo(memoBookmark, payload); err != nil {
		return err
	}
	if len(r.bookmarks) == maxBookmarks {
		r.dropMemo(r.bookmarks[0].memo)
		r.bookmarks = r.bookmarks[1:]
	}
	r.bookmarks = append(r.bookmarks, b)
	return nil
}

func parseBookmark(memo store.Key, payload []byte) bookmark {
	r := wire.NewReader(payload)
	b := bookmark{memo: memo, tag: uint16(r.Fixed(2))}
	for r.Len() > 0 {
		first := tines.Cursor(r.Uvarint())
		b.owed = append(b.owed, span{first, first + tines.Cursor(r.Uvarint())})
	}
	return b
}

// dropLapsedBookmark looks at the oldest, and drops it if it lists no live order.
func (r *Robot) dropLapsedBookmark(now tines.Tick) {
	if len(r.bookmarks) == 0 {
		return
	}
	live := false
	err := r.eachOrder(now, r.bookmarks[0].owed, func(*tines.Fact, bool) bool {
		live = true
		return false
	})
	if err == nil && !live {
		r.dropMemo(r.bookmarks[0].memo)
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
