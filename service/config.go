package service

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"

	"github.com/tines/tines"
	"github.com/tines/tines/client"
	"github.com/tines/tines/internal/ipc"
	"github.com/tines/tines/robot"
	"github.com/tines/tines/transport/ble"
	"github.com/tines/tines/transport/links"
	"github.com/tines/tines/transport/secure"
	"github.com/tines/tines/transport/udp"
	"github.com/tines/tines/wire"
)

// Config is a service's settings, as docs/configuration.md describes them.
// Every field has a default.
type Config struct {
	Name   string        `json:"name,omitzero"`
	NodeID *tines.NodeID `json:"node_id,omitzero"`
	// Robots names the fleet's machines, until each is heard of and names itself.
	Robots map[tines.NodeID]string `json:"robots,omitzero"`

	LogPath       string `json:"log_path,omitzero"`
	SocketPath    string `json:"socket_path,omitzero"`
	SocketGroup   string `json:"socket_group,omitzero"`
	MetricsListen string `json:"metrics_listen,omitzero"`

	// FleetKeys, if any, stand in for the file at KeyPath.
	KeyPath   string       `json:"key_path,omitzero"`
	FleetKeys []secure.Key `json:"fleet_keys,omitzero"`
	// Links defaults, when nil, to UDP with discovery on the LAN.
	Links []links.Config `json:"links,omitzero"`

	// SigningKey is an Ed25519 seed. By default one is made and kept beside the log.
	SigningKey client.Hex         `json:"signing_key,omitzero"`
	Signers    []robot.SignerRule `json:"signers,omitzero"`
	// Sign lists prefixes to sign, beyond those for which Signers lists this node.
	Sign []string `json:"sign,omitzero"`
	// Identities pins the public keys of robots whose ids are configured.
	Identities map[tines.NodeID]client.Hex `json:"identities,omitzero"`

	Priorities     []robot.PriorityRule  `json:"priorities,omitzero"`
	Retention      []robot.RetentionRule `json:"retention,omitzero"`
	MaxFacts       int                   `json:"max_facts,omitzero"`
	MaxBytes       int64                 `json:"max_bytes,omitzero"`
	Copies         uint8                 `json:"copies,omitzero"`
	SyncIntervalMS uint32                `json:"sync_interval_ms,omitzero"`

	TrustedClock         string  `json:"trusted_clock,omitzero"`
	UnknownDowntimeAgeMS *uint64 `json:"unknown_downtime_age_ms,omitzero"`

	Classic
}

// Classic is the keys of the original's config that mean little or nothing here.
type Classic struct {
	// Transport "bt", or a Peer, adds a Bluetooth link.
	Transport        string        `json:"transport,omitzero"`
	Peer             *tines.NodeID `json:"peer,omitzero"`
	BusSocket        string        `json:"bus_socket,omitzero"`
	PollIntervalMS   uint64        `json:"poll_interval_ms,omitzero"`
	PeerTimeWindowMS uint64        `json:"peer_time_window_ms,omitzero"`
}

// NameRule says which names ValidName accepts.
const NameRule = robot.NameRule

// ValidName reports whether a robot may have this name.
func ValidName(name string) bool { return robot.ValidName(name) }

// ErrConfig wraps every fault in a config.
var ErrConfig = errors.New("invalid config")

const maxSocketPath = 103

// Validate reports the first fault, and names its key.
func (c *Config) Validate() error {
	var first error
	require := func(ok bool, key, cause string) {
		if !ok && first == nil {
			first = fmt.Errorf("%w: %s: %s", ErrConfig, key, cause)
		}
	}
	prefixes := map[[2]string]bool{}
	prefix := func(list string, i int, p string) string {
		key := fmt.Sprintf("%s[%d]", list, i)
		require(len(p) <= wire.MaxTopic, key, "a prefix has at most 64 bytes")
		require(!prefixes[[2]string{list, p}], key, fmt.Sprintf("a second rule for the prefix %q", p))
		require(!strings.HasPrefix(p, robot.OwnPrefix), key, "topics under "+robot.OwnPrefix+" are the service's own")
		prefixes[[2]string{list, p}] = true
		return key
	}
	require(c.Transport != "bus" && c.BusSocket == "", "transport",
		`the original's local bus is not supported; for a fleet on one machine, use udp links with "listen" and "peers" on 127.0.0.1`)
	require(c.Transport == "" || c.Transport == "bt", "transport", `must be "bt"; use "links" for the others`)
	require(c.Name == "" || ValidName(c.Name), "name", NameRule)
	require(c.TrustedClock == "" || c.TrustedClock == "system" || c.TrustedClock == "never", "trusted_clock", `must be "system" or "never"`)
	require(c.MaxFacts == 0 || c.MaxFacts >= 16, "max_facts", "must be at least 16")
	require(c.MaxBytes == 0 || c.MaxBytes >= 64<<10, "max_bytes", "must be at least 65536")
	require(c.KeyPath == "" || c.FleetKeys == nil, "fleet_keys", "cannot be given together with key_path")
	require(c.FleetKeys == nil || len(c.FleetKeys) > 0, "fleet_keys", `is empty; a link without a key needs "open": true`)
	require(len(c.FleetKeys) <= secure.MaxKeys, "fleet_keys", fmt.Sprintf("has at most %d keys", secure.MaxKeys))
	require(c.SigningKey == nil || len(c.SigningKey) == ed25519.SeedSize, "signing_key", "must be 64 hex digits")
	require(len(c.SocketPath) <= maxSocketPath, "socket_path", fmt.Sprintf("a socket's path has at most %d bytes", maxSocketPath))
	if c.MetricsListen != "" {
		_, port, err := net.SplitHostPort(c.MetricsListen)
		_, portErr := net.LookupPort("tcp", port)
		require(err == nil && portErr == nil, "metrics_listen", `must be like ":9464" or "10.0.0.7:9464"`)
	}
	if err := links.Validate(c.Links); err != nil && first == nil {
		first = fmt.Errorf("%w: %w", ErrConfig, err)
	}
	for i, r := range c.Signers {
		key := prefix("signers", i, r.Prefix)
		require(len(r.Keys) > 0, key, "lists no keys, so nothing under the prefix could be believed")
		for _, k := range r.Keys {
			require(len(k) == ed25519.PublicKeySize, key, "a key is the 64 hex digits that `tines status` shows as a robot's public key")
		}
	}
	for id, name := range c.Robots {
		require(ValidName(name), "robots."+id.String(), NameRule)
	}
	for id, k := range c.Identities {
		require(len(k) == ed25519.PublicKeySize, "identities."+id.String(), "a public key has 64 hex digits")
	}
	for i, p := range c.Sign {
		prefix("sign", i, p)
	}
	for i, r := range c.Priorities {
		prefix("priorities", i, r.Prefix)
	}
	for i, r := range c.Retention {
		key, limited := prefix("retention", i, r.Prefix), r.Keep > 0 || r.KeepPerObserver > 0 || r.MaxAgeMS > 0
		require(r.Keep >= 0 && r.KeepPerObserver >= 0, key, "a count cannot be negative")
		require(limited != r.KeepAll, key, "needs either keep_all, or some of keep, keep_per_observer and max_age_ms")
	}
	return first
}

// withDefaults returns the config with every default but the identity filled in.
func (c Config) withDefaults() (Config, error) {
	if host, _ := os.Hostname(); c.Name == "" && ValidName(host) {
		c.Name = host
	}

	all := append([]links.Config(nil), c.Links...)
	if c.Transport == "bt" || c.Peer != nil {
		all = append(all, links.Config{BLE: &ble.Config{Peer: c.Peer}})
	} else if c.Links == nil {
		all = append(all, links.Config{UDP: &udp.Config{}})
	}
	c.Links = all
	for i, l := range c.Links {
		if len(l.Topics) > 0 { // names, keys and the learning of downtime must cross every link
			c.Links[i].Topics = append([]string{robot.OwnPrefix}, l.Topics...)
		}
	}

	if run := os.Getenv("RUNTIME_DIRECTORY"); run != "" && c.SocketPath == "" {
		c.SocketPath = filepath.Join(run, ipc.SocketName)
	}
	paths := map[string]*string{"log": &c.LogPath, ipc.SocketName: &c.SocketPath}
	if c.needsKeyFile() {
		paths["fleet.key"] = &c.KeyPath
	}
	for name, path := range paths {
		var dir string
		var err error
		if *path == "" {
			dir, err = ipc.StateDir()
			*path = filepath.Join(dir, name)
		} else if rest, ok := strings.CutPrefix(*path, "~/"); ok {
			dir, err = os.UserHomeDir()
			*path = filepath.Join(dir, rest)
		}
		if err != nil {
			return c, err
		}
	}
	if len(c.SocketPath) > maxSocketPath {
		return c, fmt.Errorf("%w: socket_path: %s is too long for a socket; give a shorter one", ErrConfig, c.SocketPath)
	}
	return c, nil
}

func (c *Config) needsKeyFile() bool {
	for _, l := range c.Links {
		if !l.Open {
			return c.FleetKeys == nil
		}
	}
	return false
}

func (c *Config) forRobot(id tines.NodeID, key ed25519.PrivateKey, opts Options) robot.Config {
	rc := robot.Config{
		ID: id, Key: key, Name: c.Name, Version: opts.Version, Robots: c.Robots, Signers: c.Signers, Sign: c.Sign, Identities: c.Identities,
		Priorities: c.Priorities, Retention: c.Retention, Defaults: opts.Defaults,
		MaxFacts: c.MaxFacts, MaxBytes: c.MaxBytes, Copies: c.Copies,
		SyncInterval: robot.Milliseconds(uint64(c.SyncIntervalMS)),
	}
	if age := c.UnknownDowntimeAgeMS; age != nil {
		rc.UnknownDowntimeAge = robot.Milliseconds(max(*age, 1)) // the robot takes 0 for its default
	}
	return rc
}
