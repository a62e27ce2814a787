package delta

import (
	"bytes"
	"encoding/hex"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tines/tines/internal/telemetry"
	"github.com/tines/tines/internal/testenv"
	"github.com/tines/tines/wire"
)

func TestMain(m *testing.M) { testenv.Seeded(m) }

func coderOn(base []byte) *Coder {
	c := new(Coder)
	c.SetBase(base)
	return c
}

func fromHex(s string) []byte {
	b, _ := hex.DecodeString(strings.ReplaceAll(s, " ", ""))
	return b
}

type fataler interface{ Fatalf(string, ...any) }

// roundTrip returns a payload's tokens, after checking all that is promised of them.
func roundTrip(t fataler, base, payload []byte) []byte {
	tokens, fits := coderOn(base).Append(nil, 4*wire.MaxPayload, payload)
	r := wire.NewReader(append(slices.Clone(tokens), 0xff))
	got, ok := coderOn(base).Decode(Take(&r))
	if !fits || !ok || !bytes.Equal(got, payload) || r.Len() != 1 {
		t.Fatalf("%q against %q went as %x, and came back as %q", payload, base, tokens, got)
	}
	if short, fits := coderOn(base).Append(nil, len(tokens)-1, payload); fits || len(short) > 0 {
		t.Fatalf("%x fitted in less", tokens)
	}
	return tokens
}

// These are the bytes that docs/protocol.md calls for.
func TestTokenBytes(t *testing.T) {
	for _, c := range []struct{ base, payload, want string }{
		{"", "", "00"},
		{"the same", "the same", "10"},
		{"door: open", "door: shut", "06 48 73687574"},
		{`{"x":1.25,"y":7}`, `{"x":-10.5,"y":7}`, "05 d7 28 1ca0 00"},
		{"", "ab" + strings.Repeat("z", 40), "47 3e 14 61627a 00"},
	} {
		if got := roundTrip(t, []byte(c.base), []byte(c.payload)); !bytes.Equal(got, fromHex(c.want)) {
			t.Errorf("%q against %q: got % x, want %s", c.payload, c.base, got, c.want)
		}
	}
}

func TestNumeralsHaveTheirPlaces(t *testing.T) {
	for c := range 256 {
		place, ok := numeralOf(byte(c))
		if want := strings.IndexByte(numerals, byte(c)); ok != (want >= 0) || ok && int(place) != want {
			t.Errorf("%q is at %d, not %d", byte(c), want, place)
		}
	}
}

func TestEditedPayloadsRoundTrip(t *testing.T) {
	piece := rapid.OneOf(
		rapid.SliceOfN(rapid.Byte(), 0, 30), rapid.SliceOfN(rapid.ByteRange('0', '9'), 0, 30), rapid.SliceOfN(rapid.ByteMax(0), 0, 400),
	)
	rapid.Check(t, func(t *rapid.T) {
		pieces := rapid.SliceOfN(piece, 1, 12).Draw(t, "pieces")
		some := func(label string) []byte {
			b := slices.Concat(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 20).Draw(t, label)...)
			return b[:min(len(b), wire.MaxPayload)]
		}
		roundTrip(t, some("base"), some("payload"))
	})
}

func TestWhatReachesOutsideIsRefused(t *testing.T) {
	for name, tokens := range map[string]string{
		"one byte too many":        "23 3e ed07 7a 00",
		"literals beyond the last": "23 3e ec07 7a 12 7a",
		"a copy before the base":   "11 20 00",
		"a copy from ahead":        "11 7f 00",
		"no last token":            "01",
		"an unknown code":          "fc",
	} {
		if payload, ok := coderOn(nil).Decode(fromHex(tokens)); ok {
			t.Errorf("%s gave %d bytes", name, len(payload))
		}
	}
	if payload, _ := coderOn(nil).Decode(fromHex("23 3e ec07 7a 00")); len(payload) != wire.MaxPayload {
		t.Errorf("the longest payload gave %d bytes", len(payload))
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte(`{"x":1.25,"y":7}`), fromHex("05 d7 28 1ca0 00"))
	f.Add([]byte{}, fromHex("23 3e ec07 7a 00"))
	f.Fuzz(func(t *testing.T, base, tokens []byte) {
		if payload, ok := coderOn(base).Decode(tokens); ok {
			if len(payload) > wire.MaxPayload {
				t.Fatalf("%d bytes", len(payload))
			}
			roundTrip(t, base, payload)
		}
		roundTrip(t, base, tokens[:min(len(tokens), wire.MaxPayload)])
	})
}

// BenchmarkCode codes each payload against the one a second before, and gives the bytes
// that it has plain, coded, and coded with no base.
func BenchmarkCode(b *testing.B) {
	for _, kind := range slices.Concat(telemetry.Tuned, telemetry.Untuned, []telemetry.Kind{telemetry.Random(64), telemetry.Random(1024)}) {
		b.Run(kind.Name, func(b *testing.B) {
			const count = 1000
			next, payloads := kind.Stream(1, time.Second), make([][]byte, count+1)
			for i := range payloads {
				payloads[i] = next()
			}
			var plain, coded, alone float64
			for i, payload := range payloads[1:] {
				plain += float64(len(payload)) / count
				coded += float64(len(roundTrip(b, payloads[i], payload))) / count
				alone += float64(len(roundTrip(b, nil, payload))) / count
			}
			c, buffer := new(Coder), make([]byte, 0, wire.MaxFrame)
			for i := 0; b.Loop(); i++ {
				c.SetBase(payloads[i%count])
				c.Append(buffer, cap(buffer), payloads[i%count+1])
			}
			b.ReportMetric(plain, "plain")
			b.ReportMetric(coded, "coded")
			b.ReportMetric(alone, "alone")
		})
	}
}
