package robot

import (
	"bytes"
	"crypto/ed25519"
	"slices"

	"github.com/tines/tines"
	"github.com/tines/tines/client"
	"github.com/tines/tines/wire"
)

const (
	signatureVersion = 128
	signatureContext = "tines signature 128\x00"
	// A re-imaged robot with a configured id announces a new key.
	maxKeysOfRobot = 4
)

// trust signs and verifies for the node. It implements tines.Trust.
type trust struct {
	key    ed25519.PrivateKey
	rules  []SignerRule
	sign   []string
	pinned map[tines.NodeID]client.Hex
	// announced is the public keys that robots have spread, oldest first.
	announced map[tines.NodeID][]client.Hex
	// newKey says that notices which failed for want of a key deserve another look.
	newKey  bool
	message []byte
}

func newTrust(c *Config) *trust {
	t := &trust{key: c.Key, rules: c.Signers, sign: c.Sign, pinned: c.Identities,
		announced: map[tines.NodeID][]client.Hex{}}
	if c.Key != nil {
		t.announced[c.ID] = []client.Hex{PublicKey(c.Key)}
	}
	return t
}

// signers returns the keys that a topic is believed from, or nil for anyone.
func (t *trust) signers(topic []byte) (keys []client.Hex) {
	longest := -1
	for _, r := range t.rules {
		if len(r.Prefix) > longest && hasPrefix(topic, r.Prefix) && !IsOwn(topic) {
			longest, keys = len(r.Prefix), r.Keys
		}
	}
	return keys
}

func (t *trust) mayWrite(topic []byte) bool {
	keys := t.signers(topic)
	return keys == nil || hasKey(keys, PublicKey(t.key))
}

func (t *trust) Sign(o *tines.Observation, must bool) {
	asked := slices.ContainsFunc(t.sign, func(prefix string) bool { return hasPrefix(o.Topic, prefix) }) && !IsOwn(o.Topic)
	if must || asked || hasKey(t.signers(o.Topic), PublicKey(t.key)) {
		o.Signature = tines.Signature{Version: signatureVersion, Algo: wire.AlgoEd25519, Bytes: ed25519.Sign(t.key, t.signed(o))}
	}
}

func (t *trust) Verify(o *tines.Observation) bool {
	keys := t.signers(o.Topic)
	return keys == nil || t.signedBy(o, keys)
}

// VerifyNotice wants a receipt from the recipient, and a cancellation from
// whoever signed the order.
func (t *trust) VerifyNotice(notice, order *tines.Observation) bool {
	if notice.Observer == order.To {
		return t.signedBy(notice, t.keysOf(order.To))
	}
	return slices.ContainsFunc(slices.Concat(t.signers(order.Topic), t.keysOf(order.Observer)), func(key client.Hex) bool {
		return t.signedBy(notice, []client.Hex{key}) && t.signedBy(order, []client.Hex{key})
	})
}

func (t *trust) learnKey(o *tines.Observation) {
	keys := t.announced[o.Observer]
	switch {
	case string(o.Topic) != topicKey || len(o.Payload) != ed25519.PublicKeySize || hasKey(keys, o.Payload):
		return
	case IDOfKey(o.Payload) == o.Observer:
		t.announced[o.Observer] = []client.Hex{bytes.Clone(o.Payload)}
	case len(keys) == 0 || IDOfKey(keys[0]) != o.Observer: // a proven key has no rival
		t.announced[o.Observer] = append(keys[max(len(keys)+1-maxKeysOfRobot, 0):], bytes.Clone(o.Payload))
	}
	t.newKey = true
}

func (t *trust) keysOf(id tines.NodeID) []client.Hex {
	if key, ok := t.pinned[id]; ok {
		return []client.Hex{key}
	}
	return t.announced[id]
}

func (t *trust) signedBy(o *tines.Observation, keys []client.Hex) bool {
	if o.Signature.Version != signatureVersion || o.Signature.Algo != wire.AlgoEd25519 {
		return false
	}
	message := t.signed(o)
	return slices.ContainsFunc(keys, func(key client.Hex) bool { return ed25519.Verify([]byte(key), message, o.Signature.Bytes) })
}

// signed returns what a signature covers: every field but the age, which grows.
func (t *trust) signed(o *tines.Observation) []byte {
	fixed := *o
	fixed.AgeMS, fixed.Signature = 0, tines.Signature{}
	t.message = fixed.Append(append(t.message[:0], signatureContext...))
	return t.message
}

func hasKey(keys []client.Hex, key []byte) bool {
	return slices.ContainsFunc(keys, func(k client.Hex) bool { return bytes.Equal(k, key) })
}
