package tines_test

import (
	"bytes"
	"fmt"
	"time"

	"github.com/tines/tines"
)

func Example() {
	node, err := tines.NewNode(tines.Config{ID: tines.NodeID{7}, Store: tines.NewMemStore()})
	if err != nil {
		panic(err)
	}
	for now, state := range []string{"open", "closed"} {
		if _, err := node.Observe(tines.Tick(now), []byte("door/3"), []byte(state)); err != nil {
			panic(err)
		}
	}
	belief, _ := node.Belief(500, []byte("door/"), tines.LatestWins)
	fmt.Printf("%s is %s, as of %d ms ago\n", belief.Topic, belief.Payload, belief.AgeMS)
	// Output: door/3 is closed, as of 499 ms ago
}

// cable is the least Transport: one peer, always in range.
type cable struct {
	far    *cable
	events []tines.LinkEvent
}

func (c *cable) MTU(tines.Addr) int { return 222 }

func (c *cable) Send(_ tines.Addr, frame []byte) error {
	c.far.events = append(c.far.events, tines.LinkEvent{Kind: tines.LinkFrame, Frame: bytes.Clone(frame)})
	return nil
}

func (c *cable) Poll() (event tines.LinkEvent, ok bool) {
	if ok = len(c.events) > 0; ok {
		event, c.events = c.events[0], c.events[1:]
	}
	return event, ok
}

func ExampleNode_ObserveTo() {
	near := &cable{events: []tines.LinkEvent{{Kind: tines.LinkContact}}}
	near.far = &cable{far: near}
	base, _ := tines.NewNode(tines.Config{ID: tines.NodeID{1}, Store: tines.NewMemStore(), Transport: near})
	rover, _ := tines.NewNode(tines.Config{ID: tines.NodeID{2}, Store: tines.NewMemStore(), Transport: near.far})

	id, _ := base.ObserveTo(0, rover.ID(), time.Minute, []byte("task"), []byte("inspect door 3"))
	now := tines.Tick(0)
	for ; now < 10; now++ {
		_, _ = base.Poll(now)
		_, _ = rover.Poll(now)
	}

	for f, ok := rover.NextMail(now, 0); ok; f, ok = rover.NextMail(now, f.Cursor) {
		if f.Mail == tines.MailReady {
			fmt.Printf("rover: %s\n", f.Payload)
		}
	}
	order, _ := base.Get(now, id)
	fmt.Println("base:", order.Mail)
	// Output:
	// rover: inspect door 3
	// base: delivered
}

// tally counts each payload.
type tally map[string]int

func (t tally) Step(f *tines.Fact) { t[string(f.Payload)]++ }

func ExampleNode_FoldLatest() {
	node, _ := tines.NewNode(tines.Config{Store: tines.NewMemStore()})
	for door, state := range map[string]string{"door/1": "open", "door/2": "closed", "door/3": "open"} {
		_, _ = node.Observe(0, []byte(door), []byte(state))
	}
	doors := tally{}
	node.FoldLatest(0, []byte("door/"), doors)
	fmt.Println(doors)
	// Output: map[closed:1 open:2]
}
