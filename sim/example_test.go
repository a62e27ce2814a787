package sim_test

import (
	"fmt"
	"log"
	"time"

	"github.com/tines/tines"
	"github.com/tines/tines/sim"
	"github.com/tines/tines/sim/trace"
)

// Robots 0 and 2 never meet, but robot 1 carries the fact across.
func ExampleWorld() {
	w, err := sim.NewWorld(sim.Config{Robots: 3, Radio: sim.BLE, Seed: 42, Contacts: []trace.Contact{
		{Start: 0, End: 5 * time.Second, A: 0, B: 1},
		{Start: 10 * time.Second, End: 15 * time.Second, A: 1, B: 2},
	}})
	if err != nil {
		log.Fatal(err)
	}
	if _, err := w.Observe(0, []byte("door/3"), []byte("open")); err != nil {
		log.Fatal(err)
	}
	if err := w.RunUntil(time.Minute); err != nil {
		log.Fatal(err)
	}
	belief, _ := w.Node(2).Belief(w.Tick(2), []byte("door/3"), tines.LatestWins)
	fmt.Printf("%s\n", belief.Payload)
	// Output: open
}
