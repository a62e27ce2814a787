package packet

import "github.com/tines/tines/wire"

// Kind says what an item of a packet is. An item starts with one byte: its kind
// in the low four bits and its own flags in the high four.
type Kind uint8

// The kinds of item.
const (
	// kindStamp marks the stamp that goes before the items of a packet, or of its pieces.
	kindStamp Kind = iota
	KindHello
	KindCheck
	KindGroups
	KindTops
	KindTop
	KindSums
	KindRuns
	KindFacts
	KindPiece
	KindOffer
	KindReply
	KindMail
	KindMet
	KindAsk
	KindAnswer
)

const (
	flagA = 0x10 << iota
	flagB
	flagC
	flagD
)

// Item is one part of a packet. Only the field that Kind selects is meaningful.
type Item struct {
	Kind   Kind
	Hello  Hello
	Check  Check
	Groups Groups
	Tops   Tops
	Top    Top
	Sums   Sums
	Runs   Runs
	Facts  Facts
	Piece  Piece
	Offer  Offer
	Reply  Reply
	Mail   Mail
	Met    Met
	Ask    Ask
	Answer Answer
}

// Read sets it from the next item in r, and reports whether there was one.
func (it *Item) Read(r *wire.Reader) bool {
	if r.Len() == 0 {
		return false
	}
	first := r.Byte()
	it.Kind = Kind(first & 0xf)
	switch it.Kind {
	case KindHello:
		it.Hello.read(r, first)
	case KindCheck:
		it.Check.read(r)
	case KindGroups:
		it.Groups.read(r, first)
	case KindTops:
		it.Tops.read(r, first)
	case KindTop:
		it.Top.read(r, first)
	case KindSums:
		it.Sums.read(r)
	case KindRuns:
		it.Runs.read(r, first)
	case KindFacts:
		it.Facts = Facts{Checked: first&flagA != 0, Bytes: r.Take(r.Len())}
	case KindPiece:
		it.Piece.read(r, first)
	case KindOffer:
		it.Offer.read(r, first)
	case KindReply:
		it.Reply.read(r, first)
	case KindMail:
		it.Mail.read(r, first)
	case KindMet:
		it.Met.read(r)
	case KindAsk:
		it.Ask.read(r, first)
	case KindAnswer:
		it.Answer.read(r, first)
	default:
		r.Require(false)
	}
	return r.OK()
}

// HasAge reports whether the item holds an age, and so needs its packet's stamp.
func (it *Item) HasAge() bool {
	return it.Kind == KindFacts || it.Kind == KindMail || it.Kind == KindOffer || it.Kind == KindAnswer && it.Answer.Held
}

// ValidItems reports whether b is a sequence of whole items. A node calls it first,
// so that a bad packet changes nothing. it and u are overwritten.
func ValidItems(b []byte, it *Item, u *Unpacker) bool {
	r := wire.NewReader(b)
	for it.Read(&r) {
		if it.Kind == KindFacts {
			for u.Reset(it.Facts); u.Next(); {
			}
			r.Require(u.r.OK() && u.checked == it.Facts.Checked)
		}
	}
	return r.OK()
}
