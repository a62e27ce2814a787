package client

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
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

// Take moves past a batch, and returns its facts less the orders already given.
func (p *Place) Take(b Batch) []Fact {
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
	p.Cursor = b.Cursor
	p.orders = orders[max(0, len(orders)-RememberedOrders):]
	return fresh
}

// MarshalText writes the cursor, then 16 hex digits for each order, with spaces between.
func (p Place) MarshalText() ([]byte, error) { return p.text(), nil }

func (p Place) text() []byte {
	text := []byte(p.Cursor.String())
	var start [8]byte
	for _, id := range p.orders {
		binary.BigEndian.PutUint64(start[:], id)
		text = hex.AppendEncode(append(text, ' '), start[:])
	}
	return text
}

// UnmarshalText also reads a bare cursor, and takes blank text as the beginning.
func (p *Place) UnmarshalText(text []byte) error {
	words := bytes.Fields(bytes.TrimPrefix(text, []byte("\ufeff")))
	if len(words) == 0 {
		*p = Place{}
		return nil
	}
	var read Place
	if err := read.Cursor.UnmarshalText(words[0]); err != nil {
		return err
	}
	for _, word := range words[1:] {
		id, err := strconv.ParseUint(string(word), 16, 64)
		if err != nil || len(word) != 16 {
			return fmt.Errorf("%.40q, after the cursor, is not the start of an order's id", word)
		}
		read.orders = append(read.orders, id)
	}
	*p = read
	return nil
}
