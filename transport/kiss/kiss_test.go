package kiss

import (
	"bytes"
	"slices"
	"testing"
)

func decode(stream []byte, limit int) (packets []string) {
	d := NewDecoder(make([]byte, limit))
	for _, b := range stream {
		if packet, ok := d.Feed(b); ok {
			packets = append(packets, string(packet))
		}
	}
	return packets
}

func TestAppendEscapes(t *testing.T) {
	got := Append(nil, []byte{1, 0xC0, 0xDB, 0xDC})
	if want := []byte{0xC0, 0, 1, 0xDB, 0xDC, 0xDB, 0xDD, 0xDC, 0xC0}; !bytes.Equal(got, want) {
		t.Fatalf("got % x, want % x", got, want)
	}
}

func TestDecoderSkipsWhatIsNotAPacket(t *testing.T) {
	for name, bad := range map[string]string{
		"empty":      "\xC0\x00\xC0\xC0",
		"command":    "\xC0\x01\x32\xC0",
		"other port": "\xC0\x10ab\xC0",
		"bad escape": "\xC0\x00a\xDBb\xC0",
		"cut escape": "\xC0\x00a\xDB\xC0",
		"too long":   "\xC0\x00abcde\xC0",
		"banner":     "modem ready\r\n",
	} {
		if got := decode(Append([]byte(bad), []byte("good")), 4); !slices.Equal(got, []string{"good"}) {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func FuzzResynchronise(f *testing.F) {
	f.Add([]byte{0xC0, 0, 0xDB}, []byte{0xC0, 0xDB, 0})
	f.Fuzz(func(t *testing.T, noise, packet []byte) {
		if len(packet) == 0 {
			return
		}
		stream := Append(slices.Clone(noise), packet)
		if len(stream)-len(noise) > MaxEncodedLen(len(packet)) {
			t.Fatal("longer than MaxEncodedLen")
		}
		if got := decode(stream, len(packet)); len(got) == 0 || got[len(got)-1] != string(packet) {
			t.Fatalf("got %q, want %q last", got, packet)
		}
	})
}
