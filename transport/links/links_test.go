package links

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/tines/tines/internal/jsonfile"
	"github.com/tines/tines/internal/must"
	"github.com/tines/tines/transport/ble"
	"github.com/tines/tines/transport/transporttest"
	"github.com/tines/tines/transport/udp"
	"github.com/tines/tines/wire"
)

func TestBadLinksNameTheKey(t *testing.T) {
	const good = `{"kind": "udp", "listen": "127.0.0.1:0", "open": true}`
	for link, want := range map[string]string{
		`{}`:                              `line 2: [1].kind: missing; give "udp"`,
		`{"kind": "tcp", "listen": ":0"}`: `links[1]: listen: ":0" has no port`,
		`{"kind": "tcp", "peers": ["0.0.0.0:7148"]}`: `links[1]: peers: "0.0.0.0:7148" names no machine`,
		`{"kind": "tcp", "peers": ["::"]}`:           `links[1]: peers: "::" names no machine`,
		`{"kind": "udp", "peers": ["0.0.0.0"]}`:      `links[1]: peers: "0.0.0.0" names no machine`,
		`"udp"`:                                      `line 2: [1]: must be an object`,
		"{\n\"kind\": \"lora\"}":                     `line 3: [1].kind: "lora" is not`,
		"{\"kind\": \"udp\",\n\n\"baud\": 9600\n}":   "line 4: [1].baud: unknown key for a udp link",
		"{\"peers\": [\"a\"],\n\"kind\": \"ble\"}":   "line 2: [1].peers: unknown key for a ble link",
		`{"kind": "udp", "discovr": false}`:          "line 2: [1].discovr: unknown key",
		`{"kind": "udp", "UDP": {}}`:                 "line 2: [1].UDP: unknown key",
		"{\"kind\": \"udp\",\n\"peers\": \"a\"}":     "line 3: [1].peers: must be a list",
		`{"kind": "ble", "adapter": "0"}`:            `links[1]: adapter: "0"`,
		`{"kind": "ble", "max_payload": -1}`:         "links[1]: max_payload: -1",
		`{"kind": "udp", "listen": "127.0.0.1:0"}`:   "links[1]: a keyed link needs 1 to 8 fleet keys",
	} {
		configs, _, err := jsonfile.Read[[]Config](strings.NewReader("[" + good + ",\n" + link + "]"))
		if err == nil {
			_, err = Open(transporttest.NewDriver(t).Add(wire.NodeID{1}).Host, nil, configs)
		}
		if err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", link, err, want)
		}
	}
}

func TestLinksCannotShareAPort(t *testing.T) {
	for listens, clash := range map[[2]string]bool{
		{"", ""}:                       true,
		{"10.0.0.1:7146", ""}:          true,
		{"localhost:1", "127.0.0.1:1"}: true,
		{"10.0.0.1:1", "10.0.0.2:1"}:   false,
		{":1", ":2"}:                   false,
		{":0", ":0"}:                   false,
	} {
		err := Validate([]Config{{UDP: &udp.Config{Listen: listens[0]}}, {UDP: &udp.Config{Listen: listens[1]}}})
		if (err != nil) != clash {
			t.Errorf("%q: got %v", listens, err)
		}
	}
}

func TestALinkCannotListenAtAnothersDiscoveryPort(t *testing.T) {
	const discovering = `{"kind": "udp"}`
	for pair, clash := range map[[2]string]bool{
		{discovering, `{"kind": "udp", "listen": ":7147", "peers": ["a"]}`}:                   true,
		{discovering, `{"kind": "udp", "listen": "[::]:7147", "peers": ["a"]}`}:               true,
		{discovering, `{"kind": "udp", "listen": "127.0.0.1:7147"}`}:                          true,
		{discovering, `{"kind": "udp", "listen": ":9", "discovery_port": 7146}`}:              true,
		{discovering, `{"kind": "udp", "listen": "[::1]:7147"}`}:                              false,
		{discovering, `{"kind": "udp", "listen": ":9"}`}:                                      false,
		{discovering, `{"kind": "tcp", "listen": ":7147"}`}:                                   false,
		{`{"kind": "udp", "discover": false}`, `{"kind": "udp", "listen": "127.0.0.1:7147"}`}: false,
	} {
		var a, b Config
		must.Do(json.Unmarshal([]byte(pair[0]), &a))
		must.Do(json.Unmarshal([]byte(pair[1]), &b))
		for _, configs := range [][]Config{{a, b}, {b, a}} {
			if err := Validate(configs); (err != nil) != clash {
				t.Errorf("%s: got %v", pair, err)
			}
		}
	}
}

func TestALinkHasOneKind(t *testing.T) {
	for _, c := range []Config{{}, {UDP: &udp.Config{}, BLE: &ble.Config{}}} {
		if c.Validate() == nil {
			t.Errorf("%+v is taken", c)
		}
	}
}

func TestALinkIsSavedWithTheKeysThatAreSet(t *testing.T) {
	const released = `"open":false,"max_payload":0,"latest_only":false,"discovery_port":0,"beacon_ms":0,` +
		`"baud":0,"air_rate":0,"max_packet":0,"latency_ms":0,"duty_cycle_percent":0,"full_duplex":false`
	const radio = `{"kind":"serial","name":"lora","topics":["alarm/"],"device":"/dev/x","air_rate":680,"air_overhead":0}`
	for text, want := range map[string]string{
		radio:                             radio,
		`{"discover":false,"kind":"udp"}`: `{"kind":"udp","discover":false}`,
		`{"kind":"ble",` + released + `}`: `{"kind":"ble"}`,
	} {
		var c Config
		must.Do(json.Unmarshal([]byte(text), &c))
		if got := string(must.Get(json.Marshal(c))); got != want {
			t.Errorf("%s is saved as %s", text, got)
		}
	}
}
