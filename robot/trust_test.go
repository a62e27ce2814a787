package robot

import (
	"crypto/ed25519"
	"testing"

	"github.com/tines/tines"
	"github.com/tines/tines/client"
)

func testTrust(rules ...SignerRule) (*trust, tines.NodeID) {
	_, key, _ := ed25519.GenerateKey(nil)
	id := IDOfKey(PublicKey(key))
	return newTrust(&Config{ID: id, Key: key, Signers: rules}), id
}

func TestSignatureCoversAllButTheAge(t *testing.T) {
	base, id := testTrust()
	r, to := testTrust(SignerRule{Prefix: "task", Keys: []client.Hex{PublicKey(base.key)}})
	order := tines.Observation{Observer: id, Seq: 1, Topic: []byte("task"), Payload: []byte("go"), Addressed: true, To: to, LifetimeMS: 5}
	base.Sign(&order, true)
	order.AgeMS += 3
	if !r.Verify(&order) {
		t.Error("refused the real order")
	}
	for name, alter := range map[string]func(*tines.Observation){
		"stripped":  func(o *tines.Observation) { o.Signature = tines.Signature{} },
		"version":   func(o *tines.Observation) { o.Signature.Version = 1 },
		"observer":  func(o *tines.Observation) { o.Observer[0]++ },
		"seq":       func(o *tines.Observation) { o.Seq++ },
		"topic":     func(o *tines.Observation) { o.Topic = []byte("task2") },
		"payload":   func(o *tines.Observation) { o.Payload = nil },
		"recipient": func(o *tines.Observation) { o.To[0]++ },
		"broadcast": func(o *tines.Observation) { o.Addressed = false },
		"lifetime":  func(o *tines.Observation) { o.LifetimeMS++ },
		"date":      func(o *tines.Observation) { o.HasObservedAt = true },
	} {
		forged := order
		alter(&forged)
		if r.Verify(&forged) {
			t.Errorf("accepted a copy with another %s", name)
		}
	}
}

func TestNoticesNeedTheRightKey(t *testing.T) {
	base, from := testTrust()
	recipient, to := testTrust()
	rogue, _ := testTrust()
	carrier, _ := testTrust()
	for _, announcer := range []*trust{rogue, base, recipient, rogue} {
		for _, id := range []tines.NodeID{from, to} {
			carrier.learnKey(&tines.Observation{Observer: id, Topic: []byte(topicKey), Payload: PublicKey(announcer.key)})
		}
	}
	order := tines.Observation{Observer: from, Addressed: true, To: to}
	base.Sign(&order, true)
	for author, owner := range map[tines.NodeID]*trust{from: base, to: recipient} {
		for _, signer := range []*trust{base, recipient, rogue} {
			notice := tines.Observation{Observer: author, Seq: 9}
			signer.Sign(&notice, true)
			if carrier.VerifyNotice(&notice, &order) != (signer == owner) {
				t.Errorf("wrong verdict on a notice; it was genuine: %v", signer == owner)
			}
		}
	}
}
