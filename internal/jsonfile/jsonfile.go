// Package jsonfile reads the JSON that people write, and says plainly what is wrong with it.
package jsonfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tailscale/hujson"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxSize    = 1 << 20
	maxNesting = 10_000
)

// Read decodes a config, which may have comments and trailing commas but no unknown
// key. It also returns the text as standard JSON.
func Read[T any](r io.Reader) (v T, text []byte, err error) {
	text, err = io.ReadAll(io.LimitReader(transform.NewReader(r, decoder()), maxSize+1))
	switch {
	case err != nil:
		return v, nil, err
	case len(text) > maxSize || bytes.Count(text, []byte("["))+bytes.Count(text, []byte("{")) > maxNesting:
		return v, nil, fmt.Errorf("the file is over the limit of 1 MiB, or has over %d lists and objects", maxNesting)
	case len(bytes.TrimSpace(text)) == 0:
		return v, nil, errors.New("the file is empty; the shortest config is {}")
	}
	if text, err = hujson.Standardize(append(text, '\n')); err != nil {
		return v, nil, errors.New(strings.TrimPrefix(err.Error(), "hujson: "))
	}
	if err := json.Unmarshal(text, &v, json.RejectUnknownMembers(true)); err != nil {
		offset, cause := Explain(err)
		line := 1 + bytes.Count(text[:min(offset, int64(len(text)))], []byte("\n"))
		return v, nil, fmt.Errorf("line %d: %s", line, cause)
	}
	return v, text, nil
}

// UTF8 returns a copy of a file's text as Read sees it, whatever its byte order mark.
func UTF8(text []byte) []byte {
	text, _, _ = transform.Bytes(decoder(), text) // bad characters are replaced, so it cannot fail
	return text
}

func decoder() transform.Transformer { return unicode.BOMOverride(encoding.Nop.NewDecoder()) }

// Explain words a decoding error for someone who has not seen our Go types.
func Explain(err error) (offset int64, cause string) {
	if e, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return e.ByteOffset, keyPath(e.JSONPointer) + e.Err.Error()
	}
	e, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return 0, err.Error()
	}
	key := keyPath(e.JSONPointer)
	switch {
	case errors.Is(e.Err, json.ErrUnknownName):
		return e.ByteOffset, key + "unknown key"
	case errors.Is(e.Err, strconv.ErrRange):
		return e.ByteOffset, key + "the number is out of range"
	case e.Err != nil && e.JSONKind == '"':
		return e.ByteOffset, key + e.Err.Error()
	default:
		return e.ByteOffset, key + "must be " + jsonType(e.GoType)
	}
}

// keyPath turns /links/0/kind into "links[0].kind: ".
func keyPath(p jsontext.Pointer) string {
	var path string
	for token := range p.Tokens() {
		if _, err := strconv.ParseUint(token, 10, 31); err == nil {
			path += "[" + token + "]"
		} else {
			path += "." + strings.Trim(fmt.Sprintf("%.64q", token), `"`)
		}
	}
	if path == "" {
		return ""
	}
	return strings.TrimPrefix(path, ".") + ": "
}

func jsonType(t reflect.Type) string {
	if t == nil {
		return "of another type"
	}
	_, isText := reflect.PointerTo(t).MethodByName("UnmarshalText")
	switch zero := reflect.Zero(t); {
	case isText || t.Kind() == reflect.String:
		return "a string"
	case t.Kind() == reflect.Bool:
		return "true or false"
	case t.Kind() == reflect.Slice:
		return "a list"
	case zero.CanInt():
		return "a whole number"
	case zero.CanUint():
		return "a whole number, not negative"
	case zero.CanFloat():
		return "a number"
	}
	return "an object"
}
