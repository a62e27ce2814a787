package main

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/tines/tines"
	"github.com/tines/tines/robot"
	"github.com/tines/tines/sim"
)

// newWorld runs tines as it ships: whole robots on a keyed link. Classic runs on bare
// nodes and an open link, as does a world that sets Node, and no robot there tells of itself.
func newWorld(c sim.Config) (*sim.World, error) {
	c.Whole = c.Protocol == sim.Tines && c.Node == nil
	if !c.Whole {
		c.History = slices.DeleteFunc(slices.Clone(c.History), func(h sim.Held) bool { return robot.IsOwn(h.Topic) })
	}
	return sim.NewWorld(c)
}

// newWriters returns robots that meet nobody, to write a history for another world.
// Their ids and names differ from that world's, where a namesake would be a fault.
func newWriters(robots int, seed uint64) (*sim.World, error) {
	return newWorld(sim.Config{
		Robots: robots, Radio: sim.LoRa, Seed: ^seed,
		Robot: func(i int, c *robot.Config) { c.Name = fmt.Sprintf("w%03d", i) },
	})
}

// written returns what the writers hold, oldest first, with their facts about themselves.
// holders says who is to hold each.
func written(w *sim.World, robots int, holders func(writer int, f *tines.Fact) []int) (history []sim.Held) {
	for writer := range robots {
		node, now := w.Node(writer), w.Tick(writer)
		for f, ok := node.Next(now, 0); ok; f, ok = node.Next(now, f.Cursor) {
			if by := holders(writer, &f); len(by) > 0 {
				f.Topic, f.Payload = bytes.Clone(f.Topic), bytes.Clone(f.Payload)
				history = append(history, sim.Held{Observation: f.Observation, By: by})
			}
		}
	}
	slices.SortStableFunc(history, func(a, b sim.Held) int { return cmp.Compare(b.AgeMS, a.AgeMS) })
	return history
}

// ownFacts lists the facts that a robot holds in which any robot tells of itself.
func ownFacts(w *sim.World, holder int) (ids []tines.ID) {
	if w.Robot(holder) == nil {
		return nil
	}
	node, now := w.Node(holder), w.Tick(holder)
	for f, ok := node.Next(now, 0); ok; f, ok = node.Next(now, f.Cursor) {
		if robot.IsOwn(f.Topic) {
			ids = append(ids, f.ID)
		}
	}
	return ids
}

// handshakeAir is the bytes of all handshakes, with the radio's overhead.
func handshakeAir(t sim.Traffic, radio sim.Radio) float64 {
	return float64(t.HandshakeBytes + t.HandshakeFrames*uint64(radio.Overhead))
}
