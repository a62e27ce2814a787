package wire_test

import (
	"bytes"
	"encoding/hex"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tines/tines/wire"

	"github.com/tines/tines/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Seeded(m) }

func TestKnownID(t *testing.T) {
	o := wire.Observation{Observer: wire.NodeID(bytes.Repeat([]byte{1}, 16)), Seq: 7, Topic: []byte("t"), Payload: []byte("p")}
	equal(t, o.ID().String(), "4a330992f161bec9197b6e96116fa4a2")
}

// items is one of each kind, with the bytes that docs/protocol.md calls for.
func items() (all [][2]string) {
	add := func(item []byte, want string) {
		all = append(all, [2]string{hex.EncodeToString(item), strings.ReplaceAll(want, " ", "")})
	}
	head := wire.Head{Source: 0x0a0b0c0d, End: 2<<32 + 301, Sum: 0x01020304}
	add(wire.Hello{Nonce: 0x0102, Unanswered: true}.Append(nil), "11 0201")
	add(wire.Check{Root: 1, Count: 300}.Append(nil), "02 0100000000000000 ac02")
	add((&wire.Groups{Span: wire.Span{Hi: 0xffff}, Sums: [8]uint32{7: 9}}).Append(nil), "23 ffff0000"+strings.Repeat("00", 28)+"09000000")
	add(head.Append((&wire.Tops{Span: wire.AllSources(), Invite: true, Count: 1}).Append(nil)), "44 01 0d0c0b0a 02ac02 04030201")
	add(wire.Top{Head: head}.Append(nil), "05 0d0c0b0a 02ac02 04030201")
	add(wire.Top{Head: wire.Head{Source: 5}, Invite: true}.Append(nil), "35 05000000")
	sums := wire.Sums{Source: 5, Lo: 10, Count: 1}
	add(sums.AppendPart(sums.Append(nil), 20, 6), "06 05000000 000a 01 09 06000000")
	runs := wire.Runs{Source: 5, Invite: true, Lo: 1, First: 4}
	for _, n := range []uint64{1, 2, 6} {
		runs.Lengths.Add(n, 10)
	}
	add(runs.Append(nil), "17 05000000 0001 0003 02 bafe")
	add(wire.Piece{Stream: 3, Index: 1, Count: 2}.Append(nil), "09 03 01 02")
	add(wire.Offer{Prefix: 1, AgeMS: 2, Last: true, Recipient: 3, MetS: wire.NeverMet}.Append(nil), "4a 0100000000000000 02 03000000 00")
	add(wire.Reply{Prefix: 1, Verdict: wire.Took}.Append(nil), "1b 0100000000000000")
	zero := strings.Repeat("00", 16)
	add((&wire.Mail{Obs: wire.Observation{Addressed: true, LifetimeMS: 9}, Copies: 16}).Append(nil), "0c 10"+zero+"0000000000 01"+zero+"09 00")
	add((&wire.Mail{Obs: wire.Observation{Addressed: true, LifetimeMS: 9}, Doubt: 300, After: 7}).Append(nil),
		"3c 00 ac02 0700000000000000"+zero+"0000000000 01"+zero+"09 00")
	add(wire.Offer{Prefix: 1, AgeMS: 2, Doubt: wire.Unbounded}.Append(nil), "1a 0100000000000000 02 00")
	add(wire.Answer{Held: true, Prefix: 1, AgeMS: 2, Doubt: 5}.Append(nil), "cf 0100000000000000 02 05")
	add(wire.Met{Recipient: 3}.Append(nil), "0d 03000000")
	add(wire.Ask{Number: 1, Source: 5, Pos: 6}.Append(nil), "1e 05000000 0006")
	add(wire.Answer{Number: 1, Held: true, Prefix: 1, AgeMS: 2}.Append(nil), "5f 0100000000000000 02")
	return all
}

func checkItems(b []byte) error { return wire.CheckItems(b, new(wire.Item), new(wire.Unpacker)) }

func TestItemBytes(t *testing.T) {
	for _, item := range items() {
		equal(t, item[0], item[1])
		b, _ := hex.DecodeString(item[0])
		equal(t, checkItems(b), nil)
		for n := 1; n < len(b); n++ {
			if checkItems(b[:n]) == nil {
				t.Errorf("the first %d bytes of %x decode", n, b)
			}
		}
	}
}

func TestFactsBytes(t *testing.T) {
	var p wire.Packer
	o := wire.Observation{Observer: wire.NodeID{1}, Seq: 2<<48 | 1<<32 | 9, AgeMS: 5, Topic: []byte("ab"), Payload: []byte{0xee}}
	b, _ := p.Append(nil, 100, &o, wire.Packing{FullName: true})
	o.Seq, o.AgeMS, o.Topic = o.Seq-1, 7, []byte("ac")
	b, _ = p.Append(b, 100, &o, wire.Packing{})
	equal(t, hex.EncodeToString(b), "08"+"6f08"+"01"+strings.Repeat("00", 15)+"0200"+"0109"+"0a"+"00026162"+"01ee"+"010463ee")
	equal(t, wire.NameOf(&o.Observer, 2), wire.Name(wire.Mix(1^wire.Mix(wire.Mix(3)))>>16))
}

func TestFactsRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var p wire.Packer
		var b []byte
		var packed []wire.Observation
		coarse := rapid.Bool().Draw(t, "coarse")
		for range rapid.IntRange(1, 20).Draw(t, "facts") {
			o := wire.Observation{
				Observer: wire.NodeID{rapid.ByteMax(1).Draw(t, "observer")}, Seq: rapid.Uint64().Draw(t, "seq"), AgeMS: rapid.Uint64().Draw(t, "age"),
				Topic:   rapid.OneOf(rapid.SliceOfN(rapid.ByteMax(1), 0, 12), rapid.SliceOfN(rapid.ByteMax(3), 9, 9), rapid.SliceOfN(rapid.ByteMax(1), 64, 64)).Draw(t, "topic"),
				Payload: make([]byte, rapid.IntRange(0, wire.MaxPayload).Draw(t, "payload")),
			}
			o.HasObservedAt = rapid.Bool().Draw(t, "timed")
			if o.HasObservedAt {
				o.ObservedAt = rapid.Uint64().Draw(t, "observed")
			}
			if rapid.Bool().Draw(t, "signed") {
				o.Signature = wire.Signature{Version: 1, Algo: 1, Bytes: make([]byte, 64)}
			}
			var fits bool
			if b, fits = p.Append(b, wire.MaxItem, &o, wire.Packing{FullName: true, Coarse: coarse}); fits {
				packed = append(packed, o)
			}
		}
		if len(b) > wire.MaxItem || len(packed) == 0 {
			t.Fatalf("%d facts in %d bytes", len(packed), len(b))
		}
		var u wire.Unpacker
		u.Reset(b[1:])
		for _, want := range packed {
			if !u.Next() || u.Obs.AgeMS > want.AgeMS || want.AgeMS-u.Obs.AgeMS > 999 || !coarse && u.Obs.AgeMS != want.AgeMS {
				t.Fatalf("age %d, want %d", u.Obs.AgeMS, want.AgeMS)
			}
			want.AgeMS = u.Obs.AgeMS
			if !bytes.Equal(u.Obs.Append(nil), want.Append(nil)) {
				t.Fatalf("got %+v, want %+v", u.Obs, want)
			}
		}
	})
}

func TestRunsRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.SliceOfN(rapid.Uint64Range(1, 1<<43), 0, 20).Draw(t, "lengths")
		var runs wire.Runs
		for _, n := range want {
			runs.Lengths.Add(n, wire.MaxRunsBytes)
		}
		var it wire.Item
		r := wire.NewReader(runs.Append(nil))
		it.Read(&r)
		var got []uint64
		for part, seen, ok := it.Runs.Next(); ok && seen == (len(got)%2 == 0); part, seen, ok = it.Runs.Next() {
			got = append(got, part.End-part.Lo)
		}
		if r.Finish() != nil || !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

// FuzzFrame checks that whatever decodes encodes again, to its predicted length,
// and decodes to the same.
func FuzzFrame(f *testing.F) {
	for _, item := range items() {
		b, _ := hex.DecodeString(item[0])
		f.Add((&wire.Frame{Tag: wire.TagPacket, Packet: wire.Packet{Numbered: true, Receipts: wire.Receipts{Got: 5}, Items: b}}).Append(nil))
	}
	for tag := range wire.TagAck + 1 {
		f.Add((&wire.Frame{Tag: tag}).Append(nil))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var frame, again wire.Frame
		if frame.Parse(data) != nil {
			return
		}
		encoded := frame.Append(nil)
		equal(t, again.Parse(encoded), nil)
		equal(t, string(again.Append(nil)), string(encoded))
		switch frame.Tag {
		case wire.TagObs:
			equal(t, len(encoded), wire.HeaderLen+frame.Obs.Len())
		case wire.TagPacket:
			equal(t, len(encoded), wire.HeaderLen+frame.Packet.Len())
			_ = checkItems(frame.Packet.Items)
		}
	})
}

func TestAStampEndsTheHeader(t *testing.T) {
	sent := wire.Frame{Tag: wire.TagPacket, Packet: wire.Packet{Stamped: true, Stamp: wire.StampOf(wire.StampWrap + 0x54321*64), Items: []byte{0x0d, 3, 0, 0, 0}}}
	frame := sent.Append(nil)
	equal(t, hex.EncodeToString(frame[wire.HeaderLen:]), "001032540d03000000")
	var got wire.Frame
	equal(t, got.Parse(frame), nil)
	equal(t, got.Packet.Stamp, 0x54321)
	equal(t, got.Packet.Len(), len(frame)-wire.HeaderLen)
}
