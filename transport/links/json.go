package links

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tailscale/hujson"
)

// shared is a Config without its methods, so in JSON it is the keys of every kind.
type shared Config

// blanks is what the first release's `tines fleet` wrote into every link, whatever its kind.
var blanks = map[string]string{
	"discovery_port": "0", "beacon_ms": "0",
	"baud": "0", "air_rate": "0", "max_packet": "0", "latency_ms": "0", "duty_cycle_percent": "0", "full_duplex": "false",
}

// MarshalJSON writes the kind, and the keys that are set.
func (c Config) MarshalJSON() ([]byte, error) {
	kind, err := c.kind()
	if err != nil {
		return nil, err
	}
	own, err := json.Marshal(kind.settings, json.OmitZeroStructFields(true))
	if err != nil {
		return nil, err
	}
	return json.Marshal(struct {
		Kind   string         `json:"kind"`
		Shared shared         `json:",embed"`
		Own    jsontext.Value `json:",embed"`
	}{kind.name, shared(c), own}, json.OmitZeroStructFields(true))
}

// UnmarshalJSON refuses a key that the link's kind does not have.
func (c *Config) UnmarshalJSON(text []byte) error {
	var link struct {
		Kind string `json:"kind"`
	}
	if err := json.Unmarshal(text, &link); err != nil {
		return err
	}
	*c = Config{}
	switch link.Kind {
	case "":
		return keyError(text, "kind", errors.New(`missing; give "udp", "tcp", "serial" or "ble"`))
	case "udp":
		return decode(text, c, &c.UDP)
	case "tcp":
		return decode(text, c, &c.TCP)
	case "serial":
		return decode(text, c, &c.Serial)
	case "ble":
		return decode(text, c, &c.BLE)
	}
	return keyError(text, "kind", fmt.Errorf(`%.64q is not "udp", "tcp", "serial" or "ble"`, link.Kind))
}

// decode fills in c, and then own, which is the field of c for the link's kind.
func decode[S settings](text []byte, c *Config, own **S) error {
	var link struct {
		Kind   string                    `json:"kind"`
		Shared shared                    `json:",embed"`
		Own    S                         `json:",embed"`
		Others map[string]jsontext.Value `json:",embed"`
	}
	if err := json.Unmarshal(text, &link); err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(link.Others)) {
		if string(link.Others[key]) != blanks[key] {
			return keyError(text, key, fmt.Errorf("unknown key for a %s link", link.Kind))
		}
	}
	*c = Config(link.Shared)
	*own = &link.Own
	return nil
}

// keyError says where in a link's text the fault is. The decoder adds where the link is.
func keyError(text []byte, key string, cause error) error {
	err := &json.SemanticError{JSONPointer: jsontext.Pointer("").AppendToken(key), JSONKind: '"', Err: cause}
	link, _ := hujson.Parse(text) // it has been decoded once
	if value := link.Find(string(err.JSONPointer)); value != nil {
		err.ByteOffset = int64(value.StartOffset)
	}
	return err
}
