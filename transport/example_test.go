package transport_test

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"log"

	"github.com/tines/tines"
	"github.com/tines/tines/transport"
)

// radio reaches one peer, at address 0, and has room for one frame on its way.
type radio struct {
	in, out chan []byte
	inRange bool
}

func (r *radio) MTU(transport.Addr) int { return 100 }

func (r *radio) Send(to transport.Addr, frame []byte) error {
	switch {
	case to != 0:
		return transport.ErrUnreachable
	case len(frame) > r.MTU(to):
		return transport.ErrTooLarge
	}
	select {
	case r.out <- bytes.Clone(frame): // the node reuses its buffer
		return nil
	default:
		return transport.ErrBusy
	}
}

func (r *radio) Poll() (transport.Event, bool) {
	if !r.inRange {
		r.inRange = true
		return transport.Event{Kind: transport.Contact}, true
	}
	select {
	case frame := <-r.in:
		return transport.Event{Kind: transport.Frame, Frame: frame}, true
	default:
		return transport.Event{}, false
	}
}

// A transport only moves frames. The node cuts a large fact to fit them.
func ExampleTransport() {
	up, down := make(chan []byte, 1), make(chan []byte, 1)
	var nodes []*tines.Node
	for i, r := range []*radio{{in: up, out: down}, {in: down, out: up}} {
		node, err := tines.NewNode(tines.Config{ID: tines.NodeID{byte(i + 1)}, Store: tines.NewMemStore(), Transport: r})
		if err != nil {
			log.Fatal(err)
		}
		nodes = append(nodes, node)
	}
	tile := make([]byte, 1000)
	rand.Read(tile)
	if _, err := nodes[0].Observe(0, []byte("map/tile"), tile); err != nil {
		log.Fatal(err)
	}
	for now := range tines.Tick(100) {
		for _, node := range nodes {
			if _, err := node.Poll(now); err != nil {
				log.Fatal(err)
			}
		}
	}
	fact, _ := nodes[1].Belief(100, []byte("map/"), tines.LatestWins)
	fmt.Printf("%s: %d bytes\n", fact.Topic, len(fact.Payload))
	// Output: map/tile: 1000 bytes
}
