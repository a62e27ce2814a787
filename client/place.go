package client

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/crc32"
	"iter"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// RememberedOrders is how many of its latest orders a Place will not give again.
const RememberedOrders = 4096

// Place is what a reader saves so as to get each order once. A cursor alone is not
// enough: after the log is wiped or restored, an order can arrive again. The zero
// value is the beginning, and a copy is independent of its original.
type Place struct {
	// Cursor is where to resume, as Query.After.
	Cursor Cursor
	// orders has the first 8 bytes of each id, oldest first.
	orders []uint64
}

// Take moves past a batch at once. It returns the batch's All, less the orders already given.
func (p *Place) Take(b Batch) iter.Seq2[int, Fact] {
	p.Cursor = b.Cursor
	if !slices.ContainsFunc(b.Facts, func(f Fact) bool { return f.State == Ready }) {
		return b.All()
	}
	orders := slices.Clip(p.orders) // so that append leaves any copy of p alone
	fresh := make([]Fact, 0, len(b.Facts))
	for _, f := range b.Facts {
		if f.State == Ready {
			id := binary.BigEndian.Uint64(f.ID[:])
			if slices.Contains(orders, id) {
				continue
			}
			orders = append(orders, id)
		}
		fresh = append(fresh, f)
	}
	p.orders = orders[max(0, len(orders)-RememberedOrders):]
	b.Facts = fresh
	return b.All()
}

// MarshalText writes the cursor, a checksum and the orders, as docs/socket.md describes.
func (p Place) MarshalText() ([]byte, error) { return slices.Concat(p.text()), nil }

// text returns the cursor with the checksum, and then the orders. The leading
// zero tells the start of such a text from a bare cursor.
func (p Place) text() (head, orders []byte) {
	var start [8]byte
	for _, id := range p.orders {
		binary.BigEndian.PutUint64(start[:], id)
		orders = hex.AppendEncode(append(orders, ' '), start[:])
	}
	cursor := []byte("0" + p.Cursor.String())
	return fmt.Appendf(cursor, " %08x", crc32.ChecksumIEEE(slices.Concat(cursor, orders))), orders
}

// bareCursor matches a cursor alone, or nothing. A 0 with no line end may be all that is left of a Place.
var bareCursor = regexp.MustCompile(`^\s*([1-9][0-9]*|0\r?\n)?\s*$`)

var errDamagedPlace = errors.New("the saved place is damaged or cut short; delete it to start from the beginning")

// UnmarshalText also reads a bare cursor, and takes blank text as the beginning.
func (p *Place) UnmarshalText(text []byte) error {
	saved := strings.TrimPrefix(string(text), "\ufeff")
	words := strings.Fields(saved)
	if len(words) == 0 {
		*p = Place{}
		return nil
	}
	var read Place
	if read.Cursor.UnmarshalText([]byte(words[0])) != nil {
		return errDamagedPlace
	}
	for _, word := range words[min(2, len(words)):] {
		id, err := strconv.ParseUint(word, 16, 64)
		if err != nil {
			return errDamagedPlace
		}
		read.orders = append(read.orders, id)
	}
	whole := string(slices.Concat(read.text()))
	if !strings.EqualFold(strings.Join(words, " "), whole) && !bareCursor.MatchString(saved) {
		return errDamagedPlace
	}
	*p = read
	return nil
}
