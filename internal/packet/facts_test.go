package packet_test

import (
	"bytes"
	"encoding/hex"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tines/tines/internal/delta"
	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/wire"
)

func newPacker() *packet.Packer {
	p := &packet.Packer{Coder: new(delta.Coder)}
	p.Reset()
	return p
}

func unpackerOf(b []byte) *packet.Unpacker {
	var item packet.Item
	r := wire.NewReader(b)
	item.Read(&r)
	u := &packet.Unpacker{Coder: new(delta.Coder)}
	u.Reset(item.Facts)
	return u
}

func unspaced(s ...string) string { return strings.ReplaceAll(strings.Join(s, ""), " ", "") }

func TestFactsBytes(t *testing.T) {
	p := newPacker()
	o := wire.Observation{Observer: wire.NodeID{1}, Seq: 2<<48 | 1<<32 | 9, AgeMS: 5, Topic: []byte("ab"), Payload: []byte{0xee}}
	b, _ := p.Append(nil, 100, &o, &packet.Packing{FullName: true})
	o.Seq, o.AgeMS, o.Topic = o.Seq-1, 7, []byte("ac")
	b, _ = p.Append(b, 100, &o, &packet.Packing{})
	equal(t, hex.EncodeToString(b), unspaced("08", "1c 08 2e 01", strings.Repeat("00", 15), "0200 0209 026162 0a 02ee", "01 63 04 ee"))
	equal(t, packet.NameOf(&o.Observer, 2), packet.Name(wire.Mix(1^wire.Mix(wire.Mix(3)))>>16))
}

func TestLinkedFactsBytes(t *testing.T) {
	p := newPacker()
	o := wire.Observation{Seq: 9, AgeMS: 5, Topic: []byte("ab"), Payload: []byte("x is 17 m")}
	p.Rebase(o.Topic, []byte("x is 25 m"))
	b, _ := p.Append(nil, 100, &o, &packet.Packing{Code: true, Link: packet.Link{Kind: packet.Anchor, Prefix: 7<<32 | 0x0a0b0c0d, Pos: 10}})
	o.Seq, o.Topic = 8, []byte("cd")
	p.Rebase(o.Topic, o.Payload)
	b, _ = p.Append(b, 100, &o, &packet.Packing{Code: true, Link: packet.Link{Kind: packet.Near, Prefix: 1 << 32, Pos: 7}})
	equal(t, uint32(packet.LinkCheck(0).With(7<<32).With(1<<32)), 0x538453d8)
	equal(t, hex.EncodeToString(b), unspaced("18", "38 0d0c0b0a 02 0a d8538453 00 05 b2 71", "04 00 22 10"))
}

var (
	someTopic = rapid.OneOf(
		rapid.SliceOfN(rapid.ByteMax(1), 0, 12), rapid.SliceOfN(rapid.ByteMax(3), 9, 9), rapid.SliceOfN(rapid.ByteMax(1), 64, 64),
	)
	somePayload = rapid.OneOf(
		rapid.SliceOfN(rapid.ByteMax(2), 0, 40), rapid.SliceOfN(rapid.Byte(), 8, 8), rapid.SliceOfN(rapid.Byte(), wire.MaxPayload, wire.MaxPayload),
	)
)

func someFact(t *rapid.T, before uint64) wire.Observation {
	o := wire.Observation{
		Observer: wire.NodeID{rapid.ByteMax(1).Draw(t, "observer")}, Seq: rapid.OneOf(rapid.Just(before-1), rapid.Uint64()).Draw(t, "seq"),
		AgeMS: rapid.Uint64().Draw(t, "age"), Topic: someTopic.Draw(t, "topic"), Payload: somePayload.Draw(t, "payload"),
	}
	o.HasObservedAt = rapid.Bool().Draw(t, "timed")
	if o.HasObservedAt {
		o.ObservedAt = rapid.Uint64().Draw(t, "observed")
	}
	if rapid.Bool().Draw(t, "signed") {
		o.Signature = wire.Signature{Version: 1, Algo: 1, Bytes: make([]byte, 64)}
	}
	return o
}

func TestFactsRoundTrip(t *testing.T) {
	type packed struct {
		wire.Observation
		link                   packet.Link
		baseTopic, basePayload []byte
	}
	rapid.Check(t, func(t *rapid.T) {
		p, coarse := newPacker(), rapid.Bool().Draw(t, "coarse")
		var b []byte
		var all []packed
		var check packet.LinkCheck
		for f, fits := (packed{}), true; fits && len(all) < 20; {
			f = packed{Observation: someFact(t, f.Seq), basePayload: somePayload.Draw(t, "base")}
			f.link = packet.Link{
				Kind: packet.LinkKind(rapid.IntRange(0, int(packet.Anchor)).Draw(t, "link")), Prefix: rapid.Uint64().Draw(t, "prefix"),
				Pos: rapid.Uint64Max(wire.MaxPos).Draw(t, "pos"), Back: rapid.Uint8Range(1, packet.MaxBack).Draw(t, "back"),
			}
			f.baseTopic = f.Topic
			if f.link.Kind == packet.Anchor {
				f.baseTopic = someTopic.Draw(t, "anchor")
			}
			if f.link.Kind != packet.Unlinked {
				p.Rebase(f.baseTopic, f.basePayload)
			}
			b, fits = p.Append(b, packet.MaxItem, &f.Observation, &packet.Packing{Link: f.link, FullName: true, Coarse: coarse, Code: rapid.Bool().Draw(t, "code")})
			if fits {
				all = append(all, f)
			}
			if fits && f.link.Held() {
				check = check.With(f.link.Prefix)
			}
		}
		if len(b) > packet.MaxItem || len(all) == 0 || !valid(b) {
			t.Fatalf("%d facts in %x", len(all), b)
		}

		u := unpackerOf(b)
		for _, want := range all {
			if !u.Next() || u.Link.Kind != want.link.Kind || u.Link.Kind == packet.Near && u.Link.Pos != want.link.Pos {
				t.Fatalf("link %+v, want %+v", u.Link, want.link)
			}
			if u.Naming == packet.Anchored {
				u.SetSource(&want.Observer, wire.Lane(want.Seq), want.link.Pos)
			}
			if u.Link.Kind != packet.Unlinked {
				u.Rebase(want.baseTopic, want.basePayload)
			}
			if !u.Expand() || u.Obs.AgeMS > want.AgeMS || want.AgeMS-u.Obs.AgeMS > 999 || !coarse && u.Obs.AgeMS != want.AgeMS {
				t.Fatalf("age %d, want %d", u.Obs.AgeMS, want.AgeMS)
			}
			want.AgeMS = u.Obs.AgeMS
			if !bytes.Equal(u.Obs.Append(nil), want.Append(nil)) {
				t.Fatalf("got %+v, want %+v", u.Obs, want)
			}
		}
		if u.Next() || u.Check() != check {
			t.Fatalf("check %x, want %x", u.Check(), check)
		}
	})
}

// FuzzFacts checks that whatever an item expands to is within an observation's limits.
func FuzzFacts(f *testing.F) {
	seed, _ := hex.DecodeString(unspaced("18", "38 0d0c0b0a 02 0a d8538453 00 05 b2 71", "04 00 22 10"))
	f.Add(seed[1:], []byte("x is 25 m"))
	f.Fuzz(func(t *testing.T, facts, base []byte) {
		for u := unpackerOf(append([]byte{byte(packet.KindFacts)}, facts...)); u.Next(); {
			if u.Link.Kind != packet.Unlinked {
				u.Rebase([]byte("ab"), base)
			}
			if !u.Expand() {
				return
			}
			if len(u.Obs.Topic) > wire.MaxTopic || len(u.Obs.Payload) > wire.MaxPayload {
				t.Fatalf("expanded to %+v", u.Obs)
			}
		}
	})
}
