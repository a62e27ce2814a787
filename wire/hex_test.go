package wire_test

import (
	"bytes"
	"encoding/hex"
	"testing"

	"github.com/tines/tines/wire"
)

func TestIDsReadExactlyTheHexDigits(t *testing.T) {
	for c := range 256 {
		text := bytes.Repeat([]byte{byte(c)}, 32)
		var got wire.ID
		err := got.UnmarshalText(text)
		want, wantErr := hex.AppendDecode(nil, text)
		if (err == nil) != (wantErr == nil) || err == nil && !bytes.Equal(got[:], want) {
			t.Errorf("%q gave %v, %v", text, got, err)
		}
	}
}
