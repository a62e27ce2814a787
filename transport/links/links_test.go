package links

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/tines/tines/transport/transporttest"
	"github.com/tines/tines/wire"
)

func TestBadLinksNameTheKey(t *testing.T) {
	const good = `{"kind": "udp", "listen": "127.0.0.1:0", "open": true}`
	for link, want := range map[string]string{
		`{}`:                                       `kind: ""`,
		`{"kind": "lora"}`:                         `kind: "lora"`,
		`{"kind": "udp", "baud": 9600}`:            "baud: belongs to a serial link",
		`{"kind": "ble", "peers": ["a"]}`:          "peers: belongs to a udp link",
		`{"kind": "ble", "adapter": "0"}`:          `adapter: "0"`,
		`{"kind": "ble", "max_payload": -1}`:       "max_payload: -1",
		`{"kind": "udp", "listen": "127.0.0.1:0"}`: "a keyed link needs 1 to 8 fleet keys",
	} {
		var configs []Config
		if err := json.Unmarshal([]byte("["+good+","+link+"]"), &configs); err != nil {
			t.Fatal(err)
		}
		host := transporttest.NewDriver(t).Add(wire.NodeID{1}).Host
		if _, err := Open(host, nil, configs); err == nil || !strings.HasPrefix(err.Error(), "links[1]: "+want) {
			t.Errorf("%s: got %v, want %s", link, err, want)
		}
	}
}
