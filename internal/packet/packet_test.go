package packet_test

import (
	"encoding/hex"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tines/tines/wire"

	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Seeded(m) }

// items is one of each kind, with the bytes that docs/protocol.md calls for.
func items() (all [][2]string) {
	add := func(item []byte, want string) {
		all = append(all, [2]string{hex.EncodeToString(item), strings.ReplaceAll(want, " ", "")})
	}
	head := packet.Head{Source: 0x0a0b0c0d, End: 2<<32 + 301, Sum: 0x01020304}
	add(packet.Hello{Nonce: 0x0102, Unanswered: true, Oldest: 1, Version: 1}.Append(nil), "11 0201 01 00")
	add(packet.Hello{Oldest: 2, Version: 3, Capabilities: 300}.Append(nil), "41 0000 03 02 ac02")
	add(packet.Check{Root: 1, Count: 300}.Append(nil), "02 0100000000000000 ac02")
	add((&packet.Groups{Span: packet.Span{Hi: 0xffff}, Sums: [8]uint32{7: 9}}).Append(nil), "23 ffff0000"+strings.Repeat("00", 28)+"09000000")
	add(head.Append((&packet.Tops{Span: packet.AllSources(), Invite: true, Count: 1}).Append(nil)), "44 01 0d0c0b0a 04ac02 04030201")
	add(packet.Top{Head: head}.Append(nil), "05 0d0c0b0a 04ac02 04030201")
	add(packet.Top{Head: packet.Head{Source: 5, End: 2<<32 + 0x11223345, Sum: 0x0102, Brief: true}}.Append(nil), "85 05000000 0544332211 02")
	add(packet.Top{Head: packet.Head{Source: 5}, Invite: true}.Append(nil), "35 05000000")
	sums := packet.Sums{Source: 5, Lo: 10, Count: 1}
	add(sums.AppendPart(sums.Append(nil), 20, 6), "06 05000000 000a 01 09 06000000")
	runs := packet.Runs{Source: 5, Invite: true, Lo: 1, First: 4}
	for _, n := range []uint64{1, 2, 6} {
		runs.Lengths.Add(n, 10)
	}
	add(runs.Append(nil), "17 05000000 0001 0003 02 bafe")
	add(packet.Piece{Number: 3, Index: 1, Count: 2}.Append(nil), "09 03 01 02")
	add(packet.Offer{Prefix: 1, AgeMS: 2, Last: true, Recipient: 3, MetS: packet.NeverMet}.Append(nil), "4a 0100000000000000 02 03000000 00")
	add(packet.Reply{Prefix: 1, Verdict: packet.Took}.Append(nil), "1b 0100000000000000")
	zero := strings.Repeat("00", 16)
	add((&packet.Mail{Obs: wire.Observation{Addressed: true, LifetimeMS: 9}, Copies: 16}).Append(nil), "0c 10"+zero+"0000000000 01"+zero+"09 00")
	add((&packet.Mail{Obs: wire.Observation{Addressed: true, LifetimeMS: 9}, Doubt: 300, After: 7}).Append(nil),
		"3c 00 ac02 0700000000000000"+zero+"0000000000 01"+zero+"09 00")
	add(packet.Offer{Prefix: 1, AgeMS: 2, Doubt: packet.Unbounded}.Append(nil), "1a 0100000000000000 02 00")
	add(packet.Answer{Held: true, Prefix: 1, AgeMS: 2, Doubt: 5}.Append(nil), "cf 0100000000000000 02 05")
	add(packet.Met{Recipient: 3}.Append(nil), "0d 03000000")
	add(packet.Ask{Number: 1, Source: 5, Pos: 6}.Append(nil), "1e 05000000 0006")
	add(packet.Answer{Number: 1, Held: true, Prefix: 1, AgeMS: 2}.Append(nil), "5f 0100000000000000 02")
	return all
}

func valid(b []byte) bool { return packet.ValidItems(b, new(packet.Item), new(packet.Unpacker)) }

func TestItemBytes(t *testing.T) {
	for _, item := range items() {
		equal(t, item[0], item[1])
		b, _ := hex.DecodeString(item[0])
		equal(t, valid(b), true)
		for n := 1; n < len(b); n++ {
			if valid(b[:n]) {
				t.Errorf("the first %d bytes of %x decode", n, b)
			}
		}
	}
}

func TestRunsRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.SliceOfN(rapid.Uint64Range(1, 1<<43), 0, 20).Draw(t, "lengths")
		var runs packet.Runs
		for _, n := range want {
			runs.Lengths.Add(n, packet.MaxRunsBytes)
		}
		var it packet.Item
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

// FuzzPacket checks that a header that decodes encodes again, to its predicted length,
// and decodes to the same.
func FuzzPacket(f *testing.F) {
	for _, item := range items() {
		b, _ := hex.DecodeString(item[0])
		f.Add(append((&packet.Header{Numbered: true, Acks: packet.Acks{Got: 5}}).Append(nil), b...))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var header, again packet.Header
		r := wire.NewReader(data)
		header.Read(&r)
		if !r.OK() {
			return
		}
		valid(r.Rest())
		encoded := header.Append(nil)
		equal(t, len(encoded), header.Len())
		r = wire.NewReader(encoded)
		again.Read(&r)
		equal(t, r.Finish(), nil)
		equal(t, again, header)
	})
}

func TestAcksRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		mask := rapid.Uint64().Draw(t, "mask")
		for _, got := range []uint64{mask | 1, ^mask | 1, ^mask>>(mask%64) | 1} {
			sent := packet.Header{Acks: packet.Acks{Got: got}}
			var heard packet.Header
			r := wire.NewReader(sent.Append(nil))
			heard.Read(&r)
			if heard != sent || r.Finish() != nil {
				t.Fatalf("%x came as %x", got, heard.Acks.Got)
			}
		}
	})
	equal(t, hex.EncodeToString((&packet.Header{Acks: packet.Acks{Last: 9, Got: 1<<40 - 1}}).Append(nil)), "0409004f")
	equal(t, hex.EncodeToString((&packet.Header{Acks: packet.Acks{Last: 9, Got: 0b101}}).Append(nil)), "04090004")
}

func TestAStampEndsTheHeader(t *testing.T) {
	sent := packet.Header{Stamped: true, Stamp: packet.StampOf(packet.StampWrap + 0x54321*64)}
	b := packet.Met{Recipient: 3}.Append(sent.Append(nil))
	equal(t, hex.EncodeToString(b), "001032540d03000000")
	var got packet.Header
	r := wire.NewReader(b)
	got.Read(&r)
	equal(t, got.Stamp, 0x54321)
	equal(t, r.Len(), 5)
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %v, want %v", got, want)
	}
}
