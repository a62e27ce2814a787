package secure

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/tines/tines/internal/must"
)

func TestKeyFilesAsPeopleSaveThem(t *testing.T) {
	want := []Key{NewKey(), NewKey()}
	first, second := string(must.Get(want[0].MarshalText())), string(must.Get(want[1].MarshalText()))
	clean := first + "\n" + second + "\n"
	for _, file := range []string{
		clean,
		"\uFEFF" + first + "\r\n" + second,
		first + "\r" + second + "\r",
		"# new\n\n  " + strings.ToUpper(first) + "\t# since May\n" + second + "\u00a0\n" + first,
		must.Get(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)),
	} {
		if got, err := ParseKeys([]byte(file)); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q: %v", file, err)
		}
	}
}

func TestBadKeyFilesNameTheLineButNotTheKey(t *testing.T) {
	key, many := strings.Repeat("ab", 32), ""
	for i := range MaxKeys + 1 {
		many += fmt.Sprintf("%064x\n", i+1)
	}
	for file, want := range map[string]string{
		"":                       "no fleet key",
		"# only\n":               "no fleet key",
		key + "\n" + key[1:]:     "line 2: a fleet key is 64 hex digits",
		key + key:                "line 1: a fleet key is 64 hex digits",
		strings.Repeat("00", 32): "all zeros",
		many:                     "line 9: more than 8 keys",
	} {
		if _, err := ParseKeys([]byte(file)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "abab") {
			t.Errorf("%q: got %v, want %q", file, err, want)
		}
	}
}
