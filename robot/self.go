package robot

import (
	"bytes"
	"crypto/rand"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/tines/tines"
	"github.com/tines/tines/client"
	"github.com/tines/tines/store"
	"github.com/tines/tines/wire"
)

// The topics of the facts that a robot writes about itself.
const (
	OwnPrefix = "$tines/"
	// topicBoot has one fact a boot. Peers tell its age, and so the downtime since.
	topicBoot = OwnPrefix + "boot"
	// topicNode holds a card.
	topicNode = OwnPrefix + "node"
	// topicKey holds a public key.
	topicKey = OwnPrefix + "key"
)

const (
	// A card is renewed as a sign of life, and not so often that a flapping fault fills a radio.
	cardRenewal = 60 * 60_000 // ticks
	cardSpacing = 60_000
	maxReplaced = 8
	// twinMargin allows for ages, which leave out time in transit.
	twinMargin = 30_000
)

// IsOwn reports whether a topic is one of those on which robots tell of themselves.
func IsOwn(topic []byte) bool { return hasPrefix(topic, OwnPrefix) }

// card is what a node tells the fleet of itself, as JSON.
type card struct {
	client.About
	// Replaces takes the name from these robots, unless their Claim is as high.
	Replaces []tines.NodeID `json:"replaces,omitzero"`
	Claim    uint32         `json:"claim,omitzero"`
}

// self is what this node has said of itself in this run.
type self struct {
	nonce     []byte // the payload of the boot fact, once that is written
	keySpread bool
	card      card
	written   sighting // of the card
}

// introduce writes those of the node's own facts that are due. A write that
// fails, on a full store, is tried again next time.
func (r *Robot) introduce(now tines.Tick) {
	me := &r.self
	if me.nonce == nil {
		me.nonce = make([]byte, 4)
		rand.Read(me.nonce)
		if r.writeOwn(now, topicBoot, me.nonce) != nil {
			me.nonce = nil
		}
	}
	if key := PublicKey(r.trust.key); !me.keySpread {
		r.node.FoldExact(now, []byte(topicKey), foldFunc(func(f *tines.Fact) {
			me.keySpread = me.keySpread || f.Observer == r.cfg.ID && bytes.Equal(f.Payload, key)
		}))
		me.keySpread = me.keySpread || r.writeOwn(now, topicKey, key) == nil
	}
	faults := r.health.faults()
	changed := !slices.Equal(faults, me.card.Faults)
	if !me.written.within(now, cardRenewal) || changed && !me.written.within(now, cardSpacing) {
		_ = r.writeCard(now, me.card)
	}
}

func (r *Robot) writeCard(now tines.Tick, c card) error {
	c.About = client.About{Name: r.cfg.Name, Version: r.cfg.Version, Boots: r.log.Report().Boots, Faults: r.health.faults()}
	payload, err := json.Marshal(c)
	if err == nil {
		err = r.writeOwn(now, topicNode, payload)
	}
	if err == nil {
		r.self.card = c
		r.self.written.note(now)
	}
	return err
}

func (r *Robot) writeOwn(now tines.Tick, topic string, payload []byte) error {
	_, err := r.node.Write(now, tines.Draft{Topic: []byte(topic), Payload: payload, ObservedAt: r.date()})
	return err
}

// TakeName makes this node the one that its name stands for.
func (r *Robot) TakeName(now tines.Tick) ([]tines.NodeID, error) {
	c := r.self.card
	c.Replaces = nil
	for _, m := range r.namesakes(now, r.cfg.Name) {
		if m.id != r.cfg.ID {
			c.Replaces, c.Claim = append(c.Replaces, m.id), max(c.Claim, m.card.Claim+1)
		}
	}
	if len(c.Replaces) == 0 {
		return nil, refusal(client.NotFound, "no other robot that this one has heard of is named %q; let it meet the fleet first", r.cfg.Name)
	}
	if len(c.Replaces) > maxReplaced {
		return nil, refusal(client.Ambiguous, "%d robots are named %q; give each a name of its own", len(c.Replaces), r.cfg.Name)
	}
	return c.Replaces, r.writeCard(now, c)
}

// noteArrival sees the own facts of every node, this one too, before they are stored.
func (r *Robot) noteArrival(o *tines.Observation) {
	r.roster.stale = r.roster.stale || string(o.Topic) == topicNode
	// A clone of this node's log has counted the same boot, and drawn another nonce.
	if o.Observer == r.cfg.ID && string(o.Topic) == topicBoot && r.ofThisBoot(o.Seq) && !bytes.Equal(o.Payload, r.self.nonce) {
		r.health.twin.note(r.health.now)
	}
}

// fromTwin reports whether another node wrote f under our id while we were running.
func (r *Robot) fromTwin(now tines.Tick, f *tines.Fact) bool {
	return f.Observer == r.cfg.ID && !r.ofThisBoot(f.Seq) && !f.Uncertain && f.AgeMS < uint64(max(now, twinMargin)-twinMargin)
}

func (r *Robot) ofThisBoot(seq uint64) bool {
	boot := func(seq uint64) uint64 { return seq &^ wire.MailRange >> wire.BootShift }
	return boot(r.log.FirstSeq()) <= boot(seq) && boot(seq) <= boot(r.node.NextSeq())
}

// ownerOf finds a boot fact that was stored in the very boot that its seq names.
func ownerOf(log Log) tines.NodeID {
	var r store.Record
	for key, ok := log.Next(0); ok; key, ok = log.Next(key) {
		if log.Get(key, &r) == nil && string(r.Obs.Topic) == topicBoot && r.Obs.Seq>>wire.BootShift == uint64(key)>>wire.BootShift {
			return r.Obs.Observer
		}
	}
	return tines.NodeID{}
}
