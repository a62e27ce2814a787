package service

import (
	"bytes"
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"golang.org/x/text/encoding/unicode"
)

const sampleConfig = `{
  "name": "r7",
  "log_path": "a/log", "socket_path": "a/sock", "key_path": "fleet.key",
  "links": [{"kind": "udp", "listen": "127.0.0.1:7001", "peers": ["127.0.0.1:7002"]}],
  "priorities": [{"prefix": "alarm/", "level": 9}],
  "retention": [{"prefix": "pose/", "keep_per_observer": 1}]
}`

func TestConfigAsPeopleSaveIt(t *testing.T) {
	want, err := ReadConfig(strings.NewReader(sampleConfig))
	if err != nil || want.Links[0].UDP.Peers[0] != "127.0.0.1:7002" || want.Priorities[0].Level != 9 {
		t.Fatalf("%+v, %v", want, err)
	}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sampleConfig)
	for name, text := range map[string]string{
		"BOM and CRLF": "\ufeff" + strings.ReplaceAll(sampleConfig, "\n", "\r\n\r\n"), "UTF-16": utf16,
		"comments": "// Robot 7\n" + sampleConfig + " // end", "trailing commas": strings.ReplaceAll(sampleConfig, "}]", "},]"),
	} {
		if got, err := ReadConfig(strings.NewReader(text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %+v, %v", name, got, err)
		}
	}
}

func TestOriginalConfig(t *testing.T) {
	c, err := ReadConfig(strings.NewReader(`{"node_id": "000102030405060708090A0B0C0D0E0F", "log_path": "l", "socket_path": "s", "key_path": "k",
		"peer": "ff0102030405060708090a0b0c0d0e0f", "poll_interval_ms": 0, "trusted_clock": "system", "bus_socket": null,
		"peer_time_window_ms": 10000, "unknown_downtime_age_ms": 86400000}`))
	if err == nil {
		c, err = c.withDefaults()
	}
	if err != nil || c.NodeID[15] != 15 || len(c.Links) != 1 || c.Links[0].BLE.Peer[0] != 0xff || c.Links[0].Open {
		t.Errorf("%+v, %v", c, err)
	}
}

func TestConfigFaultsAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"":                               "empty",
		"[]":                             "must be an object",
		"{\n\n\"log_pth\": 1}":           "line 3: log_pth: unknown key",
		"{\n\"name\": \"a\"\n\"b\": 1}":  "line 3",
		`{"name": "a", "name": "b"}`:     "name: duplicate",
		`{"first_seq": 1}`:               "first_seq: unknown key",
		`{"max_bytes": 1000}`:            "max_bytes: must be at least 65536",
		`{"max_facts": "many"}`:          "max_facts: must be a whole number",
		`{"copies": 300}`:                "copies: the number is out of range",
		`{"node_id": "12"}`:              "node_id: ",
		`{"name": "a\u001b[2J"}`:         "name: a name is",
		`{"transport": "bus"}`:           "local bus is not supported",
		`{"trusted_clock": "gps"}`:       "trusted_clock: ",
		`{"links": [{"kind": "can"}]}`:   "links[0].kind",
		`{"links": {"kind": "udp"}}`:     "links: must be a list",
		`{"retention": [{"prefix":""}]}`: "retention[0]: needs",
		`{"retention": [{"keep": 1}]}`:   "retention[0].prefix: missing",
		`{"signers": [{"prefix":"t"}]}`:  "signers[0]: lists no keys",
		`{"metrics_listen": ":99999"}`:   "metrics_listen: must be like",
		strings.Repeat("[", 1<<20):       "over",
	} {
		if _, err := ReadConfig(strings.NewReader(text)); !errors.Is(err, ErrConfig) || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzConfig(f *testing.F) {
	f.Add([]byte(sampleConfig))
	f.Fuzz(func(t *testing.T, text []byte) {
		c, err := ReadConfig(bytes.NewReader(text))
		if err != nil {
			if !errors.Is(err, ErrConfig) {
				t.Fatal(err)
			}
			return
		}
		saved, err := json.Marshal(c)
		if err == nil {
			_, err = ReadConfig(bytes.NewReader(saved))
		}
		if err != nil {
			t.Fatalf("a valid config does not survive saving: %v", err)
		}
	})
}
