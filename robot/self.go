package robot

import (
	"bytes"
	"encoding/binary"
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
	// topicNode holds a nodeInfo, and topicFaults one whose faults are news. The later counts.
	topicNode   = OwnPrefix + "node"
	topicFaults = topicNode + "/faults"
	// topicKey holds a public key.
	topicKey = OwnPrefix + "key"
)

const (
	// Any fact is a sign of life, so a nodeInfo is renewed only after so long without one.
	longestSilence = 2 * 60 * 60_000 // ticks
	// nodeInfoSpacing keeps a flapping fault from filling a radio.
	nodeInfoSpacing = 60_000
	maxReplaced     = 8
)

// IsOwn reports whether a topic is one of those on which robots tell of themselves.
func IsOwn(topic []byte) bool { return hasPrefix(topic, OwnPrefix) }

func isNodeInfo(topic []byte) bool { return string(topic) == topicNode || string(topic) == topicFaults }

// nodeInfo is what a node tells the fleet of itself, as JSON.
type nodeInfo struct {
	client.About
	// Replaces takes the name from these robots, unless their NameEpoch is as high.
	Replaces []tines.NodeID `json:"replaces,omitzero"`
	// NameEpoch rises each time that the name is taken over. Its JSON name is in stored facts.
	NameEpoch uint32 `json:"claim,omitzero"`
}

// self is what this node has said of itself in this run.
type self struct {
	booted    bool // the boot fact is written
	keySpread bool
	info      nodeInfo
	// reported says that a nodeInfo is written, and changed when one last was for a change in its faults.
	reported bool
	changed  lastSeen
	// wrote is when the next seq was first seen to be nextSeq.
	nextSeq uint64
	wrote   lastSeen
}

// writeOwnFacts writes those of the node's own facts that are due. A write that
// fails, on a full store, is tried again next time.
func (r *Robot) writeOwnFacts(now tines.Tick) {
	me := &r.self
	me.booted = me.booted || r.writeOwn(now, topicBoot, r.runName()) == nil
	key := PublicKey(r.trust.key)
	if !me.keySpread {
		r.node.FoldExact(now, []byte(topicKey), foldFunc(func(f *tines.Fact) {
			me.keySpread = me.keySpread || f.Observer == r.cfg.ID && bytes.Equal(f.Payload, key)
		}))
		me.keySpread = me.keySpread || r.writeOwn(now, topicKey, key) == nil
	}
	faults := r.faults(now)
	changed := !slices.Equal(faults, me.info.Faults) && !me.changed.within(now, nodeInfoSpacing)
	due := changed || !me.reported || r.silent(now)
	if due && r.writeNodeInfo(now, me.info) == nil && changed {
		me.changed.note(now)
	}
}

// silent reports whether the robot has long written no fact.
func (r *Robot) silent(now tines.Tick) bool {
	me := &r.self
	if me.nextSeq != r.node.NextSeq() {
		me.nextSeq = r.node.NextSeq()
		me.wrote.note(now)
	}
	return !me.wrote.within(now, longestSilence)
}

// runName tells this run from any other, of this log or of a copy.
func (r *Robot) runName() []byte {
	return binary.LittleEndian.AppendUint32(nil, uint32(wire.Mix(r.log.FirstSeq())))
}

func (r *Robot) writeNodeInfo(now tines.Tick, c nodeInfo) error {
	c.About = client.About{Name: r.cfg.Name, Version: r.cfg.Version, Boots: r.log.Report().Boots, Faults: r.faults(now)}
	topic := topicNode
	if !slices.Equal(c.Faults, r.self.info.Faults) {
		topic = topicFaults
	}
	payload, err := json.Marshal(c)
	if err == nil {
		err = r.writeOwn(now, topic, payload)
	}
	if err == nil {
		r.self.info, r.self.reported = c, true
	}
	return err
}

func (r *Robot) writeOwn(now tines.Tick, topic string, payload []byte) error {
	_, err := r.node.Write(now, tines.Draft{Topic: []byte(topic), Payload: payload, ObservedAt: r.date()})
	return err
}

// TakeName makes this node the one that its name stands for.
func (r *Robot) TakeName(now tines.Tick) ([]tines.NodeID, error) {
	c := r.self.info
	c.Replaces = nil
	for _, m := range r.namesakes(now, r.cfg.Name) {
		if m.id != r.cfg.ID {
			c.Replaces, c.NameEpoch = append(c.Replaces, m.id), max(c.NameEpoch, m.info.NameEpoch+1)
		}
	}
	if len(c.Replaces) == 0 {
		return nil, refusal(client.NotFound, "no other robot that this one has heard of is named %q; let it meet the fleet first", r.cfg.Name)
	}
	if len(c.Replaces) > maxReplaced {
		return nil, refusal(client.Ambiguous, "%d robots are named %q; give each a name of its own", len(c.Replaces), r.cfg.Name)
	}
	return c.Replaces, r.writeNodeInfo(now, c)
}

// noteOwnFact sees what any robot tells of itself, once that is stored.
func (r *Robot) noteOwnFact(record *store.Record) {
	r.trust.learnKey(&record.Obs)
	r.roster.stale = r.roster.stale || isNodeInfo(record.Obs.Topic)
}

// ownerOf finds a boot fact that was stored in the very run that its seq names.
func ownerOf(log Log) tines.NodeID {
	var r store.Record
	for key, ok := log.Next(0); ok; key, ok = log.Next(key) {
		if log.Get(key, &r) != nil || string(r.Obs.Topic) != topicBoot || bootOf(key) != bootOf(store.Key(r.Obs.Seq)) {
			continue
		}
		// A run's keys and seqs start at one random count, in whatever lanes.
		sameStart := uint32(r.Obs.Seq) != 0 && uint32(key)-uint32(r.Obs.Seq) < 64
		if sameStart || wire.Lane(uint64(key)) == wire.Lane(r.Obs.Seq) {
			return r.Obs.Observer
		}
	}
	return tines.NodeID{}
}
