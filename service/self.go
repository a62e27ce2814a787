package service

import (
	"bytes"
	"crypto/rand"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/tines/tines"
	"github.com/tines/tines/client"
	"github.com/tines/tines/wire"
)

// The topics of the facts that a service writes about itself.
const (
	ownPrefix = "$tines/"
	// topicBoot has one fact a boot. Peers tell its age, and so the downtime since.
	topicBoot = ownPrefix + "boot"
	// topicNode holds a card.
	topicNode = ownPrefix + "node"
	// topicKey holds a public key.
	topicKey = ownPrefix + "key"
)

const (
	// A card is renewed as a sign of life, and not so often that a flapping fault fills a radio.
	cardRenewal = 60 * 60_000 // ticks
	cardSpacing = 60_000
	maxReplaced = 8
	// twinMargin allows for ages, which leave out time in transit.
	twinMargin = 30_000
)

func isOwn(topic []byte) bool { return hasPrefix(topic, ownPrefix) }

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
func (s *Service) introduce(now tines.Tick) {
	me := &s.self
	if me.nonce == nil {
		me.nonce = make([]byte, 4)
		rand.Read(me.nonce)
		if s.writeOwn(now, topicBoot, me.nonce) != nil {
			me.nonce = nil
		}
	}
	if key := publicKey(s.trust.key); !me.keySpread {
		s.node.FoldExact(now, []byte(topicKey), foldFunc(func(f *tines.Fact) {
			me.keySpread = me.keySpread || f.Observer == s.id && bytes.Equal(f.Payload, key)
		}))
		me.keySpread = me.keySpread || s.writeOwn(now, topicKey, key) == nil
	}
	faults := s.health.faults()
	changed := !slices.Equal(faults, me.card.Faults)
	if !me.written.within(now, cardRenewal) || changed && !me.written.within(now, cardSpacing) {
		_ = s.writeCard(now, me.card)
	}
}

func (s *Service) writeCard(now tines.Tick, c card) error {
	c.About = client.About{Name: s.cfg.Name, Version: s.opts.Version, Boots: s.log.Report().Boots, Faults: s.health.faults()}
	payload, err := json.Marshal(c)
	if err == nil {
		err = s.writeOwn(now, topicNode, payload)
	}
	if err == nil {
		s.self.card = c
		s.self.written.note(now)
	}
	return err
}

func (s *Service) writeOwn(now tines.Tick, topic string, payload []byte) error {
	_, err := s.node.Write(now, tines.Draft{Topic: []byte(topic), Payload: payload, ObservedAt: s.observedAt()})
	return err
}

// observedAt is the date for a new fact, or 0 without a trusted clock.
func (s *Service) observedAt() uint64 {
	if t, trusted := s.opts.Clock.Wall(); trusted && t.After(time.Unix(0, 0)) {
		return uint64(t.UnixMilli())
	}
	return 0
}

// takeName makes this node the one that its name stands for.
func (s *Service) takeName(now tines.Tick) ([]tines.NodeID, error) {
	c := s.self.card
	c.Replaces = nil
	for _, r := range s.namesakes(now, s.cfg.Name) {
		if r.id != s.id {
			c.Replaces, c.Claim = append(c.Replaces, r.id), max(c.Claim, r.card.Claim+1)
		}
	}
	if len(c.Replaces) == 0 {
		return nil, refusal(client.NotFound, "no other robot that this one has heard of is named %q; let it meet the fleet first", s.cfg.Name)
	}
	if len(c.Replaces) > maxReplaced {
		return nil, refusal(client.Ambiguous, "%d robots are named %q; give each a name of its own", len(c.Replaces), s.cfg.Name)
	}
	return c.Replaces, s.writeCard(now, c)
}

// noteArrival sees the service facts of every node, this one too, before they are stored.
func (s *Service) noteArrival(o *tines.Observation) {
	s.roster.stale = s.roster.stale || string(o.Topic) == topicNode
	// A clone of this node's log has counted the same boot, and drawn another nonce.
	if o.Observer == s.id && string(o.Topic) == topicBoot && s.ofThisBoot(o.Seq) && !bytes.Equal(o.Payload, s.self.nonce) {
		s.health.twin.note(s.log.Now())
	}
}

// fromTwin reports whether another node wrote f under our id while we were running.
func (s *Service) fromTwin(now tines.Tick, f *tines.Fact) bool {
	return f.Observer == s.id && !s.ofThisBoot(f.Seq) && !f.Uncertain && f.AgeMS < uint64(max(now, twinMargin)-twinMargin)
}

func (s *Service) ofThisBoot(seq uint64) bool {
	boot := func(seq uint64) uint64 { return seq &^ wire.MailRange >> wire.BootShift }
	return boot(s.log.FirstSeq()) <= boot(seq) && boot(seq) <= boot(s.node.NextSeq())
}
