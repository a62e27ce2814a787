package wire_test

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"testing"

	"github.com/tines/tines/internal/classic"
	"github.com/tines/tines/internal/fragment"
	"github.com/tines/tines/internal/testenv"
	"github.com/tines/tines/wire"
)

type hexBytes []byte

func (h *hexBytes) UnmarshalText(text []byte) (err error) {
	*h, err = hex.AppendDecode(nil, text)
	return err
}

type vectorObs struct {
	Observer       wire.NodeID
	Seq            uint64  `json:"seq,string"`
	AgeMS          uint64  `json:"age_ms,string"`
	ObservedAt     *uint64 `json:"observed_at,string"`
	Topic, Payload hexBytes
	Dest           *struct {
		To         wire.NodeID
		LifetimeMS uint64 `json:"lifetime_ms,string"`
	}
	Sig *struct {
		Version, Algo uint8
		Bytes         hexBytes
	}
}

func (v *vectorObs) observation() *wire.Observation {
	o := &wire.Observation{Observer: v.Observer, Seq: v.Seq, AgeMS: v.AgeMS, Topic: v.Topic, Payload: v.Payload}
	if v.ObservedAt != nil {
		o.HasObservedAt, o.ObservedAt = true, *v.ObservedAt
	}
	if v.Dest != nil {
		o.Addressed, o.To, o.LifetimeMS = true, v.Dest.To, v.Dest.LifetimeMS
	}
	if v.Sig != nil {
		o.Signature = wire.Signature{Version: v.Sig.Version, Algo: v.Sig.Algo, Bytes: v.Sig.Bytes}
	}
	return o
}

type vectorFrame struct {
	Kind         string
	From         wire.NodeID
	Salt         uint32
	Bits, Data   hexBytes
	Obs          vectorObs
	ID           wire.ID
	Index, Count uint8
	IDs          []hexBytes
}

func (v *vectorFrame) frame() *wire.Frame {
	f := &wire.Frame{
		Tag: wire.Tag(slices.Index([]string{"Summary", "Obs", "Frag", "Ack"}, v.Kind)), From: v.From,
		Summary: wire.Summary{Salt: v.Salt, Bits: v.Bits}, Obs: *v.Obs.observation(),
		Frag: wire.Frag{ID: v.ID, Index: v.Index, Count: v.Count, Data: v.Data},
	}
	for _, id := range v.IDs {
		f.Ack.IDs = append(f.Ack.IDs, id...)
	}
	return f
}

type vector struct {
	Name, Reason string
	Hex          hexBytes
	Canonical    hexBytes `json:"canonical_hex"`
	Frame        vectorFrame
	Obs          *vectorObs
	ID           wire.ID
	IDs          []wire.ID
	Sender       *wire.NodeID
	From         wire.NodeID
	Frames       []hexBytes
	Salt         uint32
	Bits         json.RawMessage
	FilterBytes  int `json:"filter_bytes"`
	Unsendable   int `json:"unsendable_at_mtu"`
	Sendable     int `json:"sendable_at_mtu"`

	Len, MTU, Chunk, Count int
}

var vectorChecks = map[string]func(*testing.T, *vector){
	"ids": func(t *testing.T, v *vector) { equal(t, v.Obs.observation().ID(), v.ID) },
	"frames": func(t *testing.T, v *vector) {
		checkFrame(t, v, v.Hex)
		for n := range v.Hex {
			if new(wire.Frame).Parse(v.Hex[:n]) == nil {
				t.Fatalf("the first %d bytes decode", n)
			}
		}
	},
	"accepted_noncanonical": func(t *testing.T, v *vector) { checkFrame(t, v, v.Canonical) },
	"decodes_but_ignored": func(t *testing.T, v *vector) {
		f := checkFrame(t, v, v.Hex)
		_, joined := new(fragment.Joiner).Add(&f.Frag)
		used := (*classic.Filter)(&f.Summary).Valid() || joined || f.Tag == wire.TagObs && !f.Obs.Expired()
		equal(t, used, false)
	},
	"rejects": func(t *testing.T, v *vector) {
		want := map[string]error{"Malformed": wire.ErrMalformed, "VersionMismatch": wire.ErrVersion}[v.Reason]
		if err := new(wire.Frame).Parse(v.Hex); err == nil || !errors.Is(err, want) {
			t.Fatalf("got %v, want %v", err, want)
		}
	},
	"frame_sender": func(t *testing.T, v *vector) {
		sender, ok := wire.Sender(v.Hex)
		equal(t, ok, v.Sender != nil)
		if ok {
			equal(t, sender, *v.Sender)
		}
	},
	"sizes": func(t *testing.T, v *vector) {
		if v.Obs == nil {
			equal(t, fragment.Count(v.Len, v.MTU-wire.FragOverhead), v.Count)
			return
		}
		equal(t, string(v.Obs.observation().Append(nil)), string(v.Hex))
		equal(t, v.Obs.observation().Len(), wire.MaxObservation)
		equal(t, fragment.Count(v.Len, v.Unsendable-wire.FragOverhead), 0)
		equal(t, fragment.Count(v.Len, v.Sendable-wire.FragOverhead) > 0, true)
	},
	"bloom_positions": func(t *testing.T, v *vector) {
		filter := classic.Filter{Salt: v.Salt, Bits: make([]byte, v.FilterBytes)}
		var want [3]uint
		equal(t, json.Unmarshal(v.Bits, &want), nil)
		equal(t, filter.Positions(&v.ID), want)
	},
	"bloom_filters": func(t *testing.T, v *vector) {
		filter := classic.Filter{Salt: v.Salt, Bits: make([]byte, v.FilterBytes)}
		for _, id := range v.IDs {
			filter.Add(&id)
			equal(t, filter.Has(&id), true)
		}
		equal(t, `"`+hex.EncodeToString(filter.Bits)+`"`, string(v.Bits))
	},
	"summary_sizes": func(t *testing.T, v *vector) { equal(t, classic.FilterLen(v.MTU), v.FilterBytes) },
	"fragment_streams": func(t *testing.T, v *vector) {
		data, chunk := v.Obs.observation().Append(nil), v.MTU-wire.FragOverhead
		equal(t, fragment.Count(len(data), chunk), v.Count)
		cutter := fragment.Cutter{Buffer: new(fragment.Buffer)}
		cutter.Fill(append(cutter.Space(), data...))
		equal(t, cutter.Cut(chunk), true)
		var partial fragment.Joiner
		for i, want := range slices.Backward(v.Frames) {
			f := wire.Frame{Tag: wire.TagFrag, From: v.From, Frag: wire.Frag{
				ID: v.ID, Index: uint8(i), Count: uint8(v.Count), Data: cutter.Fragment(i),
			}}
			equal(t, string(f.Append(nil)), string(want))
			whole, done := partial.Add(&f.Frag)
			equal(t, done && bytes.Equal(whole, data), i == 0)
		}
	},
}

func checkFrame(t *testing.T, v *vector, canonical []byte) *wire.Frame {
	var f wire.Frame
	equal(t, f.Parse(v.Hex), nil)
	equal(t, string(f.Append(nil)), string(canonical))
	equal(t, string(v.Frame.frame().Append(nil)), string(canonical))
	return &f
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %v, want %v", got, want)
	}
}

// TestVectors runs every vector of the Rust original's wire format.
func TestVectors(t *testing.T) {
	data, err := os.ReadFile(testenv.Shared(t, "classic/vectors.json"))
	equal(t, err, nil)
	runVectors(t, data)
}

func runVectors(t *testing.T, data []byte) {
	var groups map[string]json.RawMessage
	equal(t, json.Unmarshal(data, &groups), nil)
	delete(groups, "about")
	for name, group := range groups {
		t.Run(name, func(t *testing.T) {
			if name == "derived" {
				runVectors(t, group)
				return
			}
			var vectors []vector
			equal(t, json.Unmarshal(group, &vectors), nil)
			equal(t, len(vectors) > 0 && vectorChecks[name] != nil, true)
			for _, v := range vectors {
				t.Run(v.Name, func(t *testing.T) { vectorChecks[name](t, &v) })
			}
		})
	}
}
