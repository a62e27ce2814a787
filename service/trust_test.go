package service_test

import (
	"errors"
	"testing"
	"time"

	"github.com/tines/tines/client"
	"github.com/tines/tines/internal/must"
	rules "github.com/tines/tines/robot"
)

func TestStrangersAreKeptOutAndNamed(t *testing.T) {
	for problem, disguise := range map[string]func(*robot){
		"wrong_key": func(r *robot) { r.cfg.KeyPath += "2" },
		"open_peer": func(r *robot) { r.open = true },
	} {
		t.Run(problem, func(t *testing.T) {
			w := newWorld(t)
			a, stranger := w.robot("a").start(), w.robot("stranger")
			disguise(stranger)
			stranger.start().observe("door", "forged")
			a.observe("secret", "plans")
			order := a.send(stranger, time.Hour, "go")
			stranger.start(a)
			w.eventually(problem, func() bool { return a.has(problem) })
			w.robot("friend").meet(a)
			same(t, "read", stranger.believes("secret"), "")
			same(t, "stored", a.believes("door"), "")
			same(t, "custody", stranger.state(order), "")
			same(t, "robots known", len(a.status().Robots), 1)
		})
	}
}

func signedBy(r *robot) []rules.SignerRule {
	return []rules.SignerRule{{Prefix: "task", Keys: []client.Hex{r.status().PublicKey}}}
}

func TestOnlyListedSignersAreBelieved(t *testing.T) {
	w := newWorld(t)
	base, relay, rogue, r := w.robot("base").start(), w.robot("relay"), w.robot("rogue"), w.robot("r")
	base.cfg.Signers = signedBy(base)
	r.cfg.Signers = base.cfg.Signers
	base.start().observe("task/all", "real")
	order := base.send(r.start(), time.Hour, "real")
	relay.meet(base) // which has no rule of its own
	relay.reaches(order, client.Carried)
	relay.stop()

	rogue.start().observe("task/all", "unsigned")
	rogue.cfg.Sign = []string{"task"}
	rogue.start().observe("task/all", "signed by another")
	forged := rogue.send(r, time.Hour, "forged")
	rogue.start(r)
	w.eventually("a refusal", func() bool { return r.has("bad_signature") })
	rogue.stop()
	if drops := must.Get(r.Events(t.Context())).Drops; len(drops) != 1 || drops[0].Peer == nil || *drops[0].Peer != rogue.id {
		t.Errorf("the drops do not name the rogue: %+v", drops)
	}
	relay.meet(r)
	r.reaches(order, client.Ready)
	relay.reaches(order, "") // on r's signed receipt
	sameList(t, "believed", r.payloads(client.Query{Topic: []byte("task/")}), "real")
	same(t, "verified", r.belief("task/all").Verified, true)
	same(t, "forged mail", r.state(forged), "")
	relay.meet(base)
	base.reaches(order, client.Delivered)

	if _, err := r.Observe(t.Context(), []byte("task/all"), nil); !errors.Is(err, client.NotAllowed) {
		t.Errorf("writing without the key: %v", err)
	}
}

func TestANewRuleHidesWhatWasStoredUnsigned(t *testing.T) {
	w := newWorld(t)
	base, r := w.robot("base").start(), w.robot("r").start()
	r.observe("task/all", "unsigned")
	r.cfg.Signers = signedBy(base)
	same(t, "under the rule", r.start().believes("task/all"), "")
	same(t, "status", r.has("unsigned_facts"), true)
	r.cfg.Signers = nil
	same(t, "with the rule gone", r.start().believes("task/all"), "unsigned")
}
