package jsonfile

import (
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tailscale/hujson"

	"github.com/tines/tines/internal/must"
)

// Edit puts a value at a JSON pointer, as "add" does in RFC 6902.
type Edit struct {
	Pointer string
	Value   jsontext.Value
}

// Set returns the edit that puts v, which must marshal, at a pointer.
func Set[T any](pointer string, v T) Edit { return Edit{pointer, must.Get(json.Marshal(v))} }

// Apply edits a file's text. It keeps the comments and the order of the keys.
func (e Edit) Apply(text []byte) ([]byte, error) {
	file, err := hujson.Parse(append(UTF8(text), '\n'))
	if err != nil {
		return nil, err
	}
	if err := file.Patch(fmt.Appendf(nil, "[{\"op\": \"add\", \"path\": %q, \"value\": %s}]", e.Pointer, e.Value)); err != nil {
		return nil, err
	}
	file.Format()
	return file.Pack(), nil
}
