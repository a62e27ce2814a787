package service

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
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
	maxConfig  = 1 << 20
	maxNesting = 10_000
)

// LoadConfig reads and validates a config file.
func LoadConfig(path string) (Config, error) {
	f, err := os.Open(path)
	if err != nil {
		return Config{}, fmt.Errorf("%w: %w", ErrConfig, err)
	}
	defer f.Close()
	c, err := ReadConfig(f)
	if err != nil {
		return Config{}, fmt.Errorf("%s: %w", path, err)
	}
	return c, nil
}

// ReadConfig reads and validates a config: JSON, perhaps with comments and trailing commas.
func ReadConfig(r io.Reader) (c Config, err error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(encoding.Nop.NewDecoder())), maxConfig+1))
	switch {
	case err != nil:
		return c, fmt.Errorf("%w: %w", ErrConfig, err)
	case len(text) > maxConfig || bytes.Count(text, []byte("["))+bytes.Count(text, []byte("{")) > maxNesting:
		return c, fmt.Errorf("%w: the file is over 1 MiB, or has over %d lists and objects", ErrConfig, maxNesting)
	case len(bytes.TrimSpace(text)) == 0:
		return c, fmt.Errorf("%w: the file is empty; the shortest config is {}", ErrConfig)
	}
	if text, err = hujson.Standardize(append(text, '\n')); err != nil {
		return c, fmt.Errorf("%w: %s", ErrConfig, strings.TrimPrefix(err.Error(), "hujson: "))
	}
	if err := json.Unmarshal(text, &c, json.RejectUnknownMembers(true)); err != nil {
		offset, cause := explainJSON(err)
		line := 1 + bytes.Count(text[:min(offset, int64(len(text)))], []byte("\n"))
		return c, fmt.Errorf("%w: line %d: %s", ErrConfig, line, cause)
	}
	return c, cmp.Or(requirePrefixes(text), c.Validate())
}

// requirePrefixes keeps a forgotten key from trimming, or refusing, every topic.
func requirePrefixes(text []byte) error {
	type rules []struct {
		Prefix *string `json:"prefix"`
	}
	var c struct {
		Retention rules `json:"retention"`
		Signers   rules `json:"signers"`
	}
	err := json.Unmarshal(text, &c)
	for key, list := range map[string]rules{"retention": c.Retention, "signers": c.Signers} {
		for i, rule := range list {
			if rule.Prefix == nil {
				return fmt.Errorf(`%w: %s[%d].prefix: missing; "" is every topic`, ErrConfig, key, i)
			}
		}
	}
	return err
}

// explainJSON words a decoding error for someone who has not seen our Go types.
func explainJSON(err error) (offset int64, cause string) {
	if e, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return e.ByteOffset, keyPath(e.JSONPointer) + e.Err.Error()
	}
	e, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return 0, err.Error()
	}
	switch key := keyPath(e.JSONPointer); {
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
