package tines_test

import (
	"fmt"
	"strings"

	"github.com/tines/tines/internal/delta"
	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/wire"
)

// describe puts a frame in words, with the given names for sources.
func describe(frame []byte, name map[uint32]string) string {
	var f wire.Frame
	if err := f.Parse(frame); err != nil {
		return err.Error()
	}
	switch f.Tag {
	case wire.TagSummary:
		return "summary"
	case wire.TagObs:
		return fmt.Sprintf("obs %q", f.Obs.Topic)
	case wire.TagFrag:
		return fmt.Sprintf("frag %d/%d", f.Frag.Index+1, f.Frag.Count)
	case wire.TagAck:
		return fmt.Sprintf("ack ×%d", f.Ack.Len())
	}
	var words []string
	var p packet.Header
	r := wire.NewReader(f.Packet)
	p.Read(&r)
	if p.Numbered {
		words = append(words, fmt.Sprintf("#%d%s", uint8(p.Number), when(p.AckNow, "!")))
	}
	if acks := p.Acks; acks.Got != 0 {
		words = append(words, fmt.Sprintf("ack %d/%b%s", uint8(acks.Last), acks.Got, when(acks.Refused != 0, " refused")))
	}
	if p.Full {
		words = append(words, "full")
	}
	var it packet.Item
	for it.Read(&r) {
		words = append(words, describeItem(&it, name))
	}
	return strings.Join(words, ", ")
}

func when(ok bool, text string) string {
	if ok {
		return text
	}
	return ""
}

func describeItem(it *packet.Item, name map[uint32]string) string {
	switch it.Kind {
	case packet.KindTops:
		return fmt.Sprintf("tops ×%d%s", it.Tops.Count, when(it.Tops.Invite, " invite"))
	case packet.KindTop:
		return fmt.Sprintf("top %s %d%s", name[it.Top.Head.Source], uint32(it.Top.Head.End), when(it.Top.Invite, " invite"))
	case packet.KindSums:
		return fmt.Sprintf("sums %s ×%d", name[it.Sums.Source], it.Sums.Count)
	case packet.KindRuns:
		return fmt.Sprintf("runs %s%s%s", name[it.Runs.Source], when(it.Runs.Invite, " invite"), when(it.Runs.Tell, " tell"))
	case packet.KindFacts:
		u := packet.Unpacker{Coder: new(delta.Coder)}
		u.Reset(it.Facts)
		u.Next()
		first, count := "by a link", 1
		if !u.Link.Held() && u.Expand() {
			first = fmt.Sprintf("from %q", u.Obs.Topic)
		}
		for u.Next() {
			count++
		}
		return fmt.Sprintf("facts ×%d %s", count, first)
	case packet.KindPiece:
		return fmt.Sprintf("piece %d/%d", it.Piece.Index+1, it.Piece.Count)
	case packet.KindOffer:
		return "offer" + when(it.Offer.Last, " last")
	case packet.KindReply:
		return [...]string{"want", "took", "have", "pass", "no room", "early"}[it.Reply.Verdict]
	case packet.KindMail:
		return fmt.Sprintf("mail %q copies %d", it.Mail.Obs.Topic, it.Mail.Copies)
	}
	return map[packet.Kind]string{
		packet.KindHello: "hello", packet.KindCheck: "check", packet.KindGroups: "groups",
		packet.KindMet: "met", packet.KindAsk: "ask", packet.KindAnswer: "answer",
	}[it.Kind]
}
