package main

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"time"

	"github.com/tines/tines"
	"github.com/tines/tines/sim"
	"github.com/tines/tines/store"
	"github.com/tines/tines/wire"
)

// pipe is a perfect link to one peer, so that timings hold little but the node.
type pipe struct {
	inbox []tines.LinkEvent
	peer  *pipe
}

func (p *pipe) MTU(tines.Addr) int { return wire.MaxFrame }

func (p *pipe) Send(_ tines.Addr, frame []byte) error {
	p.peer.inbox = append(p.peer.inbox, tines.LinkEvent{Kind: tines.LinkFrame, Addr: 1, Frame: bytes.Clone(frame)})
	return nil
}

func (p *pipe) Poll() (e tines.LinkEvent, ok bool) {
	if ok = len(p.inbox) > 0; ok {
		e, p.inbox = p.inbox[0], p.inbox[1:]
	}
	return e, ok
}

// settledPair is two connected nodes that hold the same facts.
type settledPair struct {
	nodes  [2]*tines.Node
	pipes  [2]pipe
	now    tines.Tick
	topics [][]byte
}

func newSettledPair(facts int) (*settledPair, error) {
	p, rng := &settledPair{}, rand.New(rand.NewPCG(1, 103))
	var observers [10]tines.NodeID
	for i := range observers {
		observers[i] = sim.RandomID(rng)
	}
	history := make([]wire.Observation, facts)
	for n := range history {
		i := n % len(observers)
		history[n] = wire.Observation{
			Observer: observers[i], Seq: wire.FirstSeq(7, 1) + uint64(n/len(observers)), AgeMS: 1000 * uint64(facts-n),
			Topic: []byte(sim.VariedTopic(i, rng.IntN(20))), Payload: sim.RandomBytes(rng, 16),
		}
	}
	for i := range p.nodes {
		s := tines.NewMemStore()
		for _, o := range history {
			if _, err := s.Put(&store.Record{Obs: o}); err != nil {
				return nil, err
			}
		}
		p.pipes[i] = pipe{[]tines.LinkEvent{{Kind: tines.LinkContact, Addr: 1}}, &p.pipes[1-i]}
		var err error
		p.nodes[i], err = tines.NewNode(tines.Config{ID: sim.RandomID(rng), FirstSeq: wire.FirstSeq(7, 1), Store: s, Transport: &p.pipes[i]})
		if err != nil {
			return nil, err
		}
	}
	for n := range 200 {
		p.topics = append(p.topics, []byte(sim.VariedTopic(n/20, n%20)))
	}
	return p, p.drain()
}

// drain polls both nodes until neither has anything to do now.
func (p *settledPair) drain() error {
	for busy := true; busy; {
		busy = false
		for i, node := range p.nodes {
			if len(p.pipes[i].inbox) > 0 || node.NextPoll(p.now) <= p.now {
				if _, err := node.Poll(p.now); err != nil {
					return err
				}
				busy = true
			}
		}
	}
	return nil
}

var operations = [...]string{"Poll, idle", "BeliefExact", "Observe", "Polls that carry one new fact"}

// round times a batch of each operation, and returns the nanoseconds for one.
func (p *settledPair) round() (ns [len(operations)]float64, err error) {
	const batch = 40
	node, payload := p.nodes[0], make([]byte, 16)
	timed := func(operation int, do func()) {
		began := time.Now()
		do()
		ns[operation] += float64(time.Since(began)) / batch
	}
	timed(0, func() {
		for i := 0; i < batch && err == nil; i++ {
			_, err = node.Poll(p.now)
		}
	})
	timed(1, func() {
		for i := range batch {
			if _, ok := node.BeliefExact(p.now, p.topics[i*5], tines.LatestWins); !ok {
				err = errors.New("a topic has no belief")
			}
		}
	})
	for i := 0; i < batch && err == nil; i++ {
		var id tines.ID
		p.now += 10
		timed(2, func() { id, err = node.Observe(p.now, p.topics[i%20], payload) })
		timed(3, func() { err = errors.Join(err, p.drain()) })
		if err == nil && !p.nodes[1].Has(id) {
			err = errors.New("a new fact was not pushed at once")
		}
	}
	return ns, err
}

func scale(o *options) (*table, error) {
	const rounds = 51
	sizes := [2]int{10_000, 1_000_000}
	if o.quick {
		sizes[1] = 200_000
	}
	var pairs [2]*settledPair
	for i, facts := range sizes {
		var err error
		if pairs[i], err = newSettledPair(facts); err != nil {
			return nil, err
		}
	}
	runtime.GC()
	var times [len(operations)][2][]float64
	for range rounds {
		for size, p := range pairs { // In turn, so that both see the same machine.
			ns, err := p.round()
			if err != nil {
				return nil, err
			}
			for operation := range ns {
				times[operation][size] = append(times[operation][size], ns[operation])
			}
		}
	}
	t := newTable("Cost as the store grows",
		"The library's own calls, with no robot around them and no encryption. Real time on a node with one settled peer, in memory: the median of 51 batches of 40. The limit is twice the cost.",
		"", count(sizes[0])+" facts", count(sizes[1])+" facts", "Ratio", "")
	for operation, name := range operations {
		median := func(size int) float64 { return slices.Sorted(slices.Values(times[operation][size]))[rounds/2] }
		ratio := median(1) / median(0)
		t.add(name, count(median(0))+" ns", count(median(1))+" ns", fmt.Sprintf("%.2f", ratio), verdict(ratio <= 2))
	}
	return t, nil
}
