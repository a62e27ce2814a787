package robot

import (
	"cmp"
	"crypto/ed25519"
	"math"
	"time"

	"golang.org/x/crypto/blake2s"

	"github.com/tines/tines"
	"github.com/tines/tines/client"
)

// Config is a robot's settings, as docs/configuration.md describes them. Only Key is needed.
type Config struct {
	Key ed25519.PrivateKey
	// ID defaults to the one that Key proves.
	ID            tines.NodeID
	Name, Version string
	// Robots names the fleet's machines, until each is heard of and names itself.
	Robots map[tines.NodeID]string

	Signers []SignerRule
	// Sign lists prefixes to sign, beyond those for which Signers lists this robot.
	Sign []string
	// Identities pins the public keys of robots whose ids are configured.
	Identities map[tines.NodeID]client.Hex

	Priorities []PriorityRule
	Retention  []RetentionRule
	// Defaults are further rules. One above with the same prefix wins.
	Defaults Rules

	MaxFacts int
	// MaxBytes defaults to a fifth of the log's disk.
	MaxBytes int64
	Copies   uint8

	SyncInterval, UnknownDowntimeAge time.Duration
}

// SignerRule says that topics under Prefix are believed only from these public keys.
type SignerRule struct {
	Prefix string       `json:"prefix"`
	Keys   []client.Hex `json:"keys"`
}

// PriorityRule sends topics under Prefix before those of a lower level.
type PriorityRule struct {
	Prefix string `json:"prefix"`
	Level  int8   `json:"level"`
}

// RetentionRule says how much history to keep of each topic under Prefix.
type RetentionRule struct {
	Prefix          string `json:"prefix"`
	Keep            int    `json:"keep,omitzero"`
	KeepPerObserver int    `json:"keep_per_observer,omitzero"`
	MaxAgeMS        uint64 `json:"max_age_ms,omitzero"`
	KeepAll         bool   `json:"keep_all,omitzero"`
}

func (c Config) withDefaults() Config {
	c.ID = cmp.Or(c.ID, IDOfKey(PublicKey(c.Key)))
	c.MaxFacts = cmp.Or(c.MaxFacts, 2_000_000)
	c.SyncInterval = cmp.Or(c.SyncInterval, 5*time.Second)
	return c
}

// PublicKey returns what other robots list under "signers".
func PublicKey(key ed25519.PrivateKey) []byte { return key[ed25519.SeedSize:] }

// IDOfKey gives a robot its id, which then proves whose public key it is.
func IDOfKey(public []byte) tines.NodeID {
	sum := blake2s.Sum256(public)
	return tines.NodeID(sum[:16])
}

// Milliseconds converts a config's or a fact's time, and saturates.
func Milliseconds(ms uint64) time.Duration {
	return time.Duration(min(ms, math.MaxInt64/uint64(time.Millisecond))) * time.Millisecond
}
