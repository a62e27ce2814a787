package service

import (
	"cmp"
	"fmt"
	"io"

	"github.com/go-json-experiment/json"

	"github.com/tines/tines/internal/jsonfile"
	"github.com/tines/tines/internal/smallfile"
)

// LoadConfig reads and validates a config file.
func LoadConfig(path string) (Config, error) {
	f, err := smallfile.Open(path)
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
func ReadConfig(r io.Reader) (Config, error) {
	c, text, err := jsonfile.Read[Config](r)
	if err != nil {
		return c, fmt.Errorf("%w: %w", ErrConfig, err)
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
