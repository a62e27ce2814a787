package msg

import (
	"bytes"
	"encoding/hex"
	"strings"
	"testing"
)

func unhex(s string) []byte {
	b, _ := hex.DecodeString(strings.ReplaceAll(s, " ", ""))
	return b
}

func TestLayouts(t *testing.T) {
	if got := String("hi"); !bytes.Equal(got, unhex("00010000 03000000 686900")) {
		t.Errorf("String is %x", got)
	}
	if got, err := ParseString(unhex("00000000 00000003 686900 00")); got != "hi" || err != nil {
		t.Errorf("a padded big-endian String is %q, %v", got, err)
	}
	withLayout := unhex("00010000 01000000 02000000 7800 0000 02000000 02000000 00000000 02000000 abcd")
	if got, err := ParseBytes(withLayout); !bytes.Equal(got, unhex("abcd")) || err != nil {
		t.Errorf("the data is %x, %v", got, err)
	}
	for n := range withLayout {
		if _, err := ParseBytes(withLayout[:n]); err == nil {
			t.Errorf("%d bytes were enough", n)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(Bytes([]byte("open")))
	f.Add(unhex("00010000 ffffffff"))
	f.Fuzz(func(t *testing.T, b []byte) {
		_, _ = ParseBytes(b)
		_, _ = ParseString(b)
		data, _ := ParseBytes(Bytes(b))
		if text, _ := ParseString(String(string(b))); text != string(b) || !bytes.Equal(data, b) {
			t.Errorf("%x came back as %x and %x", b, text, data)
		}
	})
}
