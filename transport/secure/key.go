package secure

import (
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxKeys is the most keys that a link takes. A handshake may try each.
const MaxKeys = 8

// Key is a fleet's shared secret.
type Key [32]byte

// NewKey draws a random key.
func NewKey() (k Key) {
	rand.Read(k[:])
	return k
}

// String hides the key from logs. MarshalText reveals it.
func (Key) String() string { return "(fleet key)" }

// MarshalText returns 64 hex digits.
func (k Key) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, k[:]), nil }

// UnmarshalText reads 64 hex digits of either case. Its errors never quote them.
func (k *Key) UnmarshalText(text []byte) error {
	raw, err := hex.AppendDecode(nil, text)
	switch {
	case err != nil || len(raw) != len(k):
		return errors.New("a fleet key is 64 hex digits, as `tines keygen` writes")
	case Key(raw) == Key{}:
		return errors.New("a fleet key of all zeros is no secret; make one with `tines keygen`")
	}
	*k = Key(raw)
	return nil
}

// ParseKeys reads a key file: one key a line, the preferred one first. A #
// starts a comment.
func ParseKeys(file []byte) ([]Key, error) {
	file, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), file)
	if err != nil {
		return nil, err
	}
	var keys []Key
	number := 0
	for line := range strings.Lines(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(file))) {
		number++
		line, _, _ = strings.Cut(line, "#")
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		var key Key
		if err := key.UnmarshalText([]byte(line)); err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
		if !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
		if len(keys) > MaxKeys {
			return nil, fmt.Errorf("line %d: more than %d keys; remove those that no robot prefers", number, MaxKeys)
		}
	}
	if len(keys) == 0 {
		return nil, errors.New("no fleet key in the file; make one with `tines keygen`")
	}
	return keys, nil
}

// mac uses a key derived from k for one purpose, since Noise must be the only user of k itself.
func (k Key) mac(purpose string, message []byte) []byte {
	derived, _ := hkdf.Expand(sha256.New, k[:], purpose, sha256.Size) // fails only for a bad length
	mac := hmac.New(sha256.New, derived)
	mac.Write(message)
	return mac.Sum(nil)
}
